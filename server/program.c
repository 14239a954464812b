/* The whole server as one call, for our main and for users' own. */
#include <nss.h>
#include <stdio.h>
#include <stdlib.h>
#include <tpoold.h>

#include "proto/span.h"
#include "server/config/print.h"
#include "server/process/generation.h"
#include "server/process/process.h"
#include "server/process/reload_request.h"

#define EXIT_USAGE 2

static int fail(struct error *error, int status)
{
    (void)fprintf(stderr, "tpoold: %s\n", error_line(error));
    return status;
}

static void print_warning(const char *text)
{
    (void)fprintf(stderr, "tpoold: warning: %s\n", text);
}

/* A bad --route or --fallback is a bad option like any other, though only the loaded routes can
 * reveal it, and its error may have come from another process. */
static int status_of(const struct error *error)
{
    struct span text = span_of(error->text);

    if (span_starts_with(text, SPAN("--route ")) || span_starts_with(text, SPAN("--fallback ")))
        return EXIT_USAGE;
    return EXIT_FAILURE;
}

/* A flag such as --help or --check, in place of serving. */
static int answer(const struct config *config, struct error *error)
{
    if (config->help) {
        print_help(stdout);
    } else if (config->version) {
        (void)puts("tpoold " PACKAGE_VERSION);
    } else if (config->completion != NULL) {
        print_completion(stdout, config->completion);
    } else if (config->probe != NULL) {
        return probe_ask(config, error);
    } else if (config->reload_pid != 0) {
        return reload_request_send((pid_t)config->reload_pid, error);
    } else {
        if (generation_check(config, print_warning, error) != 0)
            return -1;
        config_warn(config, print_warning);
        print_settings(stdout, config);
    }
    if (fflush(stdout) != 0 || ferror(stdout))
        return error_set(error, "cannot write to standard output: %m");
    return EXIT_SUCCESS;
}

/* Any other source in nsswitch.conf would load a library that was built for another glibc. */
static void use_built_in_name_services(void)
{
    (void)__nss_configure_lookup("hosts", "files dns");
    (void)__nss_configure_lookup("passwd", "files");
    (void)__nss_configure_lookup("group", "files");
    (void)__nss_configure_lookup("initgroups", "files");
}

int tpoold_main(int argc, char **argv, const tpoold_module_t *module)
{
    if (STATIC_LINK)
        use_built_in_name_services();

    struct error error;
    struct config *config = config_load(module, argc, argv, &error);
    if (config == NULL)
        return fail(&error, EXIT_USAGE);

    int status;
    if (config_asks_once(config) || config->check) {
        status = answer(config, &error);
        config_free(config);
    } else {
        status = launch_server(config, argc, argv, &error);
    }
    return status < 0 ? fail(&error, status_of(&error)) : status;
}
