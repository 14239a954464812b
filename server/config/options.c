#include "server/config/options.h"

#include <assert.h>
#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "proto/http_reply.h"
#include "proto/pattern.h"
#include "server/base/macros.h"
#include "server/config/urls.h"

#define MAX_THREADS 65536
#define MAX_QUEUE (1 << 24)
#define MAX_STREAMS 65536
#define MAX_RECORD 100000
#define MAX_NAME_BYTES 255
#define MAX_PREFIX_BYTES 200
#define COMMAND (OPTION_COMMAND | OPTION_NOT_IN_FILE | OPTION_NOT_IN_ENV)

static int check_address(const char *text, struct error *error)
{
    struct address address;
    return address_parse(&address, text, error);
}

static int check_udp_address(const char *text, struct error *error)
{
    struct address address;
    return address_parse_for(&address, LISTENER_UDP_ECHO, text, error);
}

static int check_setting(const char *text, struct error *error)
{
    return text[0] != '=' && strchr(text, '=') ? 0 : error_set(error, "expected KEY=VALUE");
}

/* For text that goes into the head of a reply, or is compared with a request's. */
static int check_word(const char *text, struct error *error)
{
    for (; *text != '\0'; text++)
        if (iscntrl((unsigned char)*text) || *text == ' ')
            return error_set(error, "it must hold no space or control character");
    return 0;
}

static int check_route(const char *text, struct error *error)
{
    struct route_line line;
    const char *flaw = route_line_parse(span_of(text), &line);
    return flaw == NULL ? 0 : error_set(error, "%s", flaw);
}

static int check_target(const char *text, struct error *error)
{
    const char *flaw = route_line_flaw_of_target(span_of(text));
    return flaw == NULL ? 0 : error_set(error, "%s", flaw);
}

/* It goes as it is into routes, pages and Location. */
static int check_prefix(const char *text, struct error *error)
{
    if (text[0] != '/' || strlen(text) > MAX_PREFIX_BYTES)
        return error_set(error,
                         "expected a path of up to %d bytes that starts with /, such as /api",
                         MAX_PREFIX_BYTES);
    for (; *text != '\0'; text++) {
        if (!isalnum((unsigned char)*text) && strchr("/-._~", *text) == NULL)
            return error_set(error, "it must hold only letters, digits and / - . _ ~");
        if (text[0] == '/' && text[1] != '\0' && strspn(text + 1, ".") == strcspn(text + 1, "/"))
            return error_set(error, "no segment may be empty, or only dots");
    }
    return 0;
}

static int check_name(const char *text, struct error *error)
{
    if (strlen(text) > MAX_NAME_BYTES)
        return error_set(error, "a name has at most %d bytes", MAX_NAME_BYTES);
    for (; *text != '\0'; text++)
        if (iscntrl((unsigned char)*text))
            return error_set(error, "it must hold no control character");
    return 0;
}

static int check_probe(const char *text, struct error *error)
{
    struct probe_url url;
    return probe_url_parse(&url, text, error);
}

static int check_shell(const char *text, struct error *error)
{
    bool is_known = strcasecmp(text, "bash") == 0 || strcasecmp(text, "zsh") == 0;
    return is_known ? 0 : error_set(error, "expected bash or zsh");
}

static int check_header_name(const char *text, struct error *error)
{
    if (strlen(text) < OPTIONS_NAME_SIZE && http_is_field_name(span_of(text)))
        return 0;
    return error_set(error, "expected a header's name of up to %d bytes, such as X-Request-Id",
                     OPTIONS_NAME_SIZE - 1);
}

#define FIELD(kind, field) .type = OPTION_##kind, offsetof(struct config, field)

/* clang-format off */
const struct option_spec options[] = {
    {"http", FIELD(LIST, listeners[LISTENER_HTTP]), "ADDR", NULL,
     "serve HTTP", .heading = "Listeners", .traits = OPTION_COMMAS, .check = check_address},
    {"https", FIELD(LIST, listeners[LISTENER_HTTPS]), "ADDR", NULL,
     "serve HTTP over TLS", .traits = OPTION_COMMAS, .check = check_address},
    {"echo", FIELD(LIST, listeners[LISTENER_ECHO]), "ADDR", NULL,
     "send back every byte received", .traits = OPTION_COMMAS, .check = check_address},
    {"udp-echo", FIELD(LIST, listeners[LISTENER_UDP_ECHO]), "ADDR", NULL,
     "send back every UDP datagram", .traits = OPTION_COMMAS, .check = check_udp_address},
    {"tcp", FIELD(LIST, listeners[LISTENER_TCP]), "ADDR", NULL,
     "serve a module's own protocol", .traits = OPTION_COMMAS, .check = check_address},
    {"admin", FIELD(LIST, listeners[LISTENER_ADMIN]), "ADDR", NULL,
     "serve the status page, /metrics and /stats", .traits = OPTION_COMMAS, .check = check_address},
    {"http2", FIELD(SWITCH, http2), NULL, "on",
     "speak HTTP/2 as well as HTTP/1 on the HTTP and HTTPS listeners"},
    {"proxy-protocol", FIELD(SWITCH, proxy_protocol), NULL, NULL,
     "require a PROXY header on every connection but admin's"},
    {"ports-file", FIELD(TEXT, ports_file), "FILE", NULL,
     "once listening, write the real addresses there as JSON"},

    {"threads", FIELD(COUNT, threads), "N", "32",
     "pool threads in each worker", .heading = "The pool", .letter = 't', .min = 1,
     .max = MAX_THREADS, .traits = OPTION_LIVE},
    {"queue", FIELD(COUNT, queue), "N", "1024",
     "requests or other work items that may wait in each worker", .letter = 'q', .max = MAX_QUEUE,
     .traits = OPTION_LIVE},
    {"when-full", FIELD(EITHER, block_when_full), "reject|block", "reject",
     "refuse work that does not fit, or stop reading until it does", .traits = OPTION_LIVE},
    {"min-threads", FIELD(COUNT, min_threads), "N", "1",
     "idle threads retire (exit) down to N, and return on demand", .min = 1, .max = MAX_THREADS},
    {"thread-idle", FIELD(DURATION, thread_idle_ns), "D", "60s",
     "how long a thread may be idle before it retires"},
    {"queue-timeout", FIELD(DURATION, queue_timeout_ns), "D", "off",
     "refuse a request that has waited this long for a thread", .traits = OPTION_LIVE},
    {"queue-target", FIELD(DURATION, queue_target_ns), "auto|off|D", "auto",
     "the longest wait under lasting overload; auto learns how long clients wait",
     .traits = OPTION_LIVE},
    {"handler-timeout", FIELD(DURATION, handler_timeout_ns), "D", "off",
     "answer 504 when a handler has run for D; at twice D, replace its worker",
     .traits = OPTION_LIVE},

    {"max-connections", FIELD(COUNT, max_connections), "N|auto", "auto",
     "connections in each worker; auto follows the descriptor limit", .heading = "Limits", .min = 1,
     .max = INT_MAX},
    {"max-streams", FIELD(COUNT, max_streams), "N|auto", "auto",
     "requests at once on an HTTP/2 connection; auto follows the pool", .min = 1,
     .max = MAX_STREAMS},
    {"max-header", FIELD(SIZE, max_header_bytes), "SIZE", "64k",
     "the limit on a request's first line and headers together", .min = 64},
    {"max-body", FIELD(SIZE, max_body_bytes), "SIZE", "64M",
     "the largest body or WebSocket message"},
    {"max-buffered", FIELD(SIZE, max_buffered_bytes), "SIZE|auto", "auto",
     "memory that clients may make a worker hold; auto is 512M, or less in a container",
     .min = 64 * 1024},
    {"header-timeout", FIELD(DURATION, header_timeout_ns), "D", "10s",
     "how long a request's headers, or a TLS handshake, may take"},
    {"io-timeout", FIELD(DURATION, io_timeout_ns), "D", "30s",
     "how long a body or a write may stall"},
    {"idle-timeout", FIELD(DURATION, idle_timeout_ns), "D", "75s",
     "how long an HTTP connection may be quiet"},
    {"echo-idle-timeout", FIELD(DURATION, echo_idle_timeout_ns), "D", "10m",
     "how long an echo or a WebSocket may be quiet"},

    {"workers", FIELD(COUNT, workers), "N|auto", "1",
     "worker processes; auto is one for each usable CPU", .heading = "Processes", .letter = 'w',
     .min = 1, .max = CONFIG_MAX_WORKERS},
    {"no-master", FIELD(SWITCH, no_master), NULL, NULL,
     "run as one process, for debuggers and profilers"},
    {"start-timeout", FIELD(DURATION, start_timeout_ns), "D", "60s",
     "how long a worker may take to become ready", .traits = OPTION_PROCESS},
    {"drain-delay", FIELD(DURATION, drain_delay_ns), "D", "0",
     "on a stop, fail /readyz but keep serving for this long"},
    {"drain-timeout", FIELD(DURATION, drain_timeout_ns), "D", "30s",
     "how long accepted work may take to finish on a stop or a reload"},
    {"daemon", FIELD(SWITCH, daemon), NULL, NULL,
     "go into the background once listening", .letter = 'd', .traits = OPTION_PROCESS},
    {"pidfile", FIELD(TEXT, pidfile), "FILE", NULL,
     "write the master's process id there, and lock it", .traits = OPTION_PROCESS},
    {"user", FIELD(TEXT, user), "USER", NULL,
     "run the workers as this user, given by name or number", .traits = OPTION_PROCESS},

    {"log-file", FIELD(TEXT, log_file), "FILE", NULL,
     "log there, instead of to stderr or, for a daemon, syslog", .heading = "Logs"},
    {"log-level", FIELD(CHOICE, log_level), "debug|info|warn|error", "info",
     "log only messages of this level or higher"},
    {"log-format", FIELD(EITHER, log_json), "text|json", "text",
     "write every log as plain text or as JSON lines"},
    {"access-log", FIELD(TEXT, access_log), "[on|off|-|FILE]", "off",
     "log each request: to the main log (on), stdout (-) or a file", .traits = OPTION_BARE},
    {"log-header", FIELD(LIST, log_headers), "NAME", NULL,
     "add this request header to the access log", .traits = OPTION_COMMAS,
     .check = check_header_name},

    {"control", FIELD(SWITCH, control), NULL, NULL,
     "accept live changes at the admin listener's /control", .heading = "Control"},
    {"record", FIELD(COUNT, record), "N", "0",
     "list the last N requests at the admin listener's /requests", .max = MAX_RECORD},
    {"record-body", FIELD(SIZE, record_body_bytes), "SIZE", "64k",
     "how much of each body --record keeps"},
    {"admin-token", FIELD(TEXT, admin_token), "TOKEN", NULL,
     "the bearer token for /control and /requests; required unless admin is local",
     .traits = OPTION_SECRET,
     .check = check_word},
    {"ready", FIELD(SWITCH, ready), NULL, "on",
     "when off, /readyz fails but requests are still served", .traits = OPTION_LIVE},

    {"handler", FIELD(LIST, handlers), "FILE|builtin", CONFIG_BUILTIN,
     "load a module; name builtin too to keep the built-in endpoints", .heading = "Handlers"},
    {"set", FIELD(LIST, settings), "KEY=VALUE", NULL,
     "a setting for modules", .traits = OPTION_SECRET, .check = check_setting},
    {"route", FIELD(LIST, routes), "ROUTE", NULL,
     "answer PATTERN as TARGET would; ROUTE is '[METHOD] PATTERN TARGET'",
     .traits = OPTION_LINES | OPTION_LIVE, .check = check_route},
    {"fallback", FIELD(TEXT, fallback), "TARGET", NULL,
     "answer unknown paths as TARGET would, instead of with 404", .traits = OPTION_LIVE,
     .check = check_target},
    {"stubs", FIELD(TEXT, stubs), "DIR", NULL,
     "serve the WireMock stubs in DIR/mappings, with bodies from DIR/__files"},
    {"stub-templates", FIELD(SWITCH, stub_templates), NULL, NULL,
     "make every stub's reply a template"},
    {"prefix", FIELD(TEXT, prefix), "PATH", NULL,
     "serve the built-in endpoints under PATH", .check = check_prefix},
    {"max-delay", FIELD(DURATION, max_delay_ns), "D", "20s",
     "the longest wait that a built-in endpoint accepts"},
    {"cors-origin", FIELD(LIST, cors_origins), "ORIGIN", NULL,
     "let web pages from this origin read replies", .traits = OPTION_COMMAS, .check = check_word,
     .normalize = cors_origin_normalize},
    {"redirect-allow", FIELD(LIST, redirect_hosts), "HOST", NULL,
     "let /redirect-to point to this host", .traits = OPTION_COMMAS, .check = check_word},
    {"name", FIELD(TEXT, name), "NAME", NULL,
     "this instance's name, for X-Served-By and /whoami", .check = check_name},

    {"tls-cert", FIELD(TEXT, tls_cert), "FILE", NULL,
     "the certificate chain, as PEM; without it, a temporary one for localhost", .heading = "TLS"},
    {"tls-key", FIELD(TEXT, tls_key), "FILE", NULL,
     "the certificate's private key"},
    {"tls-client-ca", FIELD(TEXT, tls_client_ca), "FILE", NULL,
     "require client certificates that these authorities signed"},
    {"tls-cert-out", FIELD(TEXT, tls_cert_out), "FILE", NULL,
     "save the certificate, without its key, for clients to trust"},

    {"config", FIELD(TEXT, file), "FILE", NULL,
     "read options from this INI file, and again on HUP", .heading = "General", .letter = 'c',
     .traits = OPTION_NOT_IN_FILE},
    {"check", FIELD(SWITCH, check), NULL, NULL,
     "check settings, modules and certificates, print the settings, and exit", .traits = COMMAND},
    {"reload", FIELD(COUNT, reload_pid), "PID", NULL,
     "reload the server whose master is PID, wait for the result, and exit",
     .traits = COMMAND, .min = 1,
     .max = INT_MAX},
    {"probe", FIELD(TEXT, probe), "URL", NULL,
     "ask for URL once, and exit with 0 if the status is 200", .traits = COMMAND,
     .check = check_probe},
    {"completion", FIELD(TEXT, completion), "bash|zsh", NULL,
     "print the script that completes options in that shell, and exit", .traits = COMMAND,
     .check = check_shell},
    {"help", FIELD(SWITCH, help), NULL, NULL,
     "print the options, and exit", .letter = 'h', .traits = COMMAND},
    {"version", FIELD(SWITCH, version), NULL, NULL,
     "print the version, and exit", .letter = 'V', .traits = COMMAND},
};
/* clang-format on */

const size_t options_count = ARRAY_SIZE(options);

static_assert(ARRAY_SIZE(options) <= CONFIG_MAX_OPTIONS, "every option needs an origin");

/* ---- The spellings of an option's name ---- */

static bool same_letter(char written, char proper)
{
    return (written == '_' ? '-' : tolower((unsigned char)written)) == proper;
}

/* The fewest letters to add, drop or change. `proper` is shorter than OPTIONS_NAME_SIZE. */
static size_t edit_distance(const char *written, const char *proper)
{
    size_t size = strlen(proper);
    size_t row[OPTIONS_NAME_SIZE];

    for (size_t i = 0; i <= size; i++)
        row[i] = i;
    for (; *written != '\0'; written++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= size; i++) {
            size_t change = diagonal + !same_letter(*written, proper[i - 1]);
            diagonal = row[i];
            row[i] = MIN(change, MIN(row[i], row[i - 1]) + 1);
        }
    }
    return row[size];
}

static const struct option_spec *nearest(const char *name, size_t max_distance)
{
    const struct option_spec *best = NULL;
    size_t best_distance = max_distance + 1;

    for (size_t i = 0; i < options_count; i++) {
        size_t distance = edit_distance(name, options[i].name);
        if (distance < best_distance) {
            best = &options[i];
            best_distance = distance;
        }
    }
    return best;
}

const struct option_spec *options_find(const char *name)
{
    return nearest(name, 0);
}

const struct option_spec *options_suggest(const char *name)
{
    return nearest(name, strlen(name) > 4 ? 2 : 1);
}

const char *options_variable(const struct option_spec *option, char text[OPTIONS_NAME_SIZE])
{
    (void)snprintf(text, OPTIONS_NAME_SIZE, OPTIONS_ENV_PREFIX "%s", option->name);
    for (char *at = text; *at != '\0'; at++)
        *at = *at == '-' ? '_' : (char)toupper((unsigned char)*at);
    return text;
}

void options_warn_of_methods(const struct config *config, config_warn_fn *warn)
{
    struct route_line line;
    struct error warning;

    for (size_t i = 0; i < config->routes.count; i++) {
        if (route_line_parse(span_of(config->routes.items[i]), &line) != NULL ||
            line.method.size == 0 || route_line_knows_method(line.method))
            continue;
        error_set(&warning, "the route for %.*s has the unusual method %.*s; is that a slip?",
                  (int)line.pattern.size, line.pattern.data, (int)line.method.size,
                  line.method.data);
        warn(warning.text);
    }
}
