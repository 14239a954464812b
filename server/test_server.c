/* The server behind tpoold_test.h: a worker as under --no-master, with no sockets or signals. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "server/base/report.h"
#include "server/config/value.h"
#include "server/process/worker_process.h"
#include "server/test_wire.h"

struct tpoold_test {
    struct worker_process worker;
    struct test_wire wire;
};

static struct config *load_config(const tpoold_module_t *module, const char *const *flags,
                                  struct error *error)
{
    static const char *const first[] = {"tpoold", "--no-master"};
    size_t count = 0;

    while (flags != NULL && flags[count] != NULL)
        count++;
    char **argv = calloc(ARRAY_SIZE(first) + count + 1, sizeof(*argv));
    if (argv == NULL) {
        error_set(error, "out of memory");
        return NULL;
    }
    memcpy(argv, first, sizeof(first));
    if (count > 0)
        memcpy(argv + ARRAY_SIZE(first), flags, count * sizeof(*argv));

    struct config *config = config_load(module, (int)(ARRAY_SIZE(first) + count), argv, error);
    free(argv);
    if (config != NULL && config_asks_once(config)) {
        error_set(error, "a test takes only the flags of a server");
        config_free(config);
        return NULL;
    }
    for (enum listener_kind kind = 0; config != NULL && kind < LISTENER_KINDS; kind++)
        value_clear(config, options_find(listener_kind_name(kind)));
    return config;
}

static void on_stuck(void *context)
{
    (void)context;
    report(TPOOL_LOG_ERROR, "a handler is stuck, and the test waits for it");
}

static int start(tpoold_test_t *test, const tpoold_module_t *module, const char *const *flags,
                 struct error *error)
{
    struct worker_process *worker = &test->worker;
    struct config *config = load_config(module, flags, error);

    if (config == NULL ||
        (worker->generation = generation_open(config, &(struct generation){0}, error)) == NULL)
        return -1;
    report_to(logs_own(&worker->generation->logs));
    if ((worker->stats = stats_new(1)) == NULL)
        return error_set(error, "cannot map the counters: %m");
    worker->slot = stats_claim(worker->stats);
    worker->on_stuck = on_stuck;
    if (worker_process_start(worker, error) != 0)
        return -1;
    test_wire_init(&test->wire, worker->loop);
    return 0;
}

tpoold_test_t *tpoold_test_start(const tpoold_module_t *module, const char *const *flags)
{
    struct error error = {"out of memory"};
    tpoold_test_t *test = calloc(1, sizeof(*test));

    if (test != NULL && start(test, module, flags, &error) == 0)
        return test;
    tpoold_test_stop(test);
    (void)fprintf(stderr, "tpoold: %s\n", error.text);
    return NULL;
}

void tpoold_test_stop(tpoold_test_t *test)
{
    if (test == NULL)
        return;
    worker_process_stop(&test->worker);
    generation_free(test->worker.generation);
    stats_free(test->worker.stats);
    test_wire_free(&test->wire);
    free(test);
}

const tpoold_test_reply_t *tpoold_test_send(tpoold_test_t *test,
                                            const tpoold_test_request_t *request)
{
    return test_wire_send(&test->wire, request);
}

const tpoold_test_reply_t *tpoold_test_get(tpoold_test_t *test, const char *target)
{
    return tpoold_test_send(test, &(tpoold_test_request_t){.target = target});
}
