/* The server's settings: each from its flag, else the environment, else the config file, else its
 * default. Any thread may read a loaded config; but a worker's loop rewrites the numbers and
 * switches that are OPTION_LIVE, so it alone may read those. A duration of 0 is off, and text that
 * was not given is NULL. */
#ifndef SERVER_CONFIG_CONFIG_H
#define SERVER_CONFIG_CONFIG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "server/base/error.h"
#include "server/config/address.h"

#define CONFIG_MAX_OPTIONS 80
#define CONFIG_MAX_WORKERS 256
#define CONFIG_MAX_LOG_HEADERS 16

/* Admin connections that a process accepts beyond max_connections. */
#define CONFIG_ADMIN_CONNECTIONS 32

/* Of the default echo listeners, TCP's and UDP's. */
#define CONFIG_ECHO_PORT 7007

/* A duration that was given as "auto". */
#define CONFIG_AUTO_NS UINT64_MAX

/* The entry of `handlers` that stands for the built-in endpoints. */
#define CONFIG_BUILTIN "builtin"

struct string_list {
    char **items;
    size_t count;
};

/* In rising order of precedence. */
enum config_source {
    CONFIG_DEFAULT,
    CONFIG_FILE,
    CONFIG_ENVIRONMENT,
    CONFIG_FLAG,
};

struct config_origin {
    enum config_source source;
    unsigned line; /* of the config file */
};

/* Where the config file gave a route or a fallback that is in force. */
struct config_line {
    const struct option_spec *option;
    unsigned number;
    bool may_be_cut; /* its comment looks like more of the value */
};

struct config {
    struct string_list listeners[LISTENER_KINDS]; /* addresses; see also socket activation */
    char *ports_file;
    bool proxy_protocol;
    bool http2;

    unsigned threads;
    unsigned queue;
    bool block_when_full;
    unsigned min_threads; /* 1 to `threads` */
    uint64_t thread_idle_ns;
    uint64_t queue_timeout_ns;
    uint64_t queue_target_ns; /* or CONFIG_AUTO_NS */
    uint64_t handler_timeout_ns;

    unsigned max_connections; /* never 0 */
    unsigned max_streams;     /* 0: auto, which follows the pool */
    size_t max_header_bytes;
    size_t max_body_bytes;
    size_t max_buffered_bytes; /* never 0 */
    uint64_t header_timeout_ns;
    uint64_t io_timeout_ns;
    uint64_t idle_timeout_ns;
    uint64_t echo_idle_timeout_ns;

    unsigned workers; /* never 0; 1 with no_master */
    bool no_master;
    uint64_t start_timeout_ns;
    uint64_t drain_delay_ns;
    uint64_t drain_timeout_ns;
    bool daemon;
    char *pidfile;
    char *user;

    char *log_file;
    unsigned log_level; /* TPOOL_LOG_DEBUG and so on */
    bool log_json;
    char *access_log; /* "off", "on" (the main log), "-" (standard output) or a file */
    struct string_list log_headers;

    bool control;
    unsigned record; /* 0: off */
    size_t record_body_bytes;
    char *admin_token;
    bool ready;

    const struct tpoold_module *linked_module; /* the program's own; or NULL */
    void *context;                             /* given to tpoold_start */
    bool is_embedded; /* the process is a program's, and not the server's to change */

    struct string_list handlers; /* module files and CONFIG_BUILTIN */
    struct string_list settings; /* KEY=VALUE; of two with one key, the later counts */
    struct string_list routes;   /* [METHOD] PATTERN TARGET */
    char *stubs;                 /* a folder */
    bool stub_templates;
    char *fallback; /* starts with a slash */
    char *prefix;   /* plain segments, each after a slash; may end with one */
    uint64_t max_delay_ns;
    struct string_list cors_origins; /* as browsers send them, or "*" */
    struct string_list redirect_hosts;
    char *name; /* holds no control character */

    char *tls_cert; /* given together with tls_key */
    char *tls_key;
    char *tls_client_ca;
    char *tls_cert_out;

    char *file; /* --config */
    bool check;
    unsigned reload_pid; /* 0: not given */
    char *probe;
    char *completion;
    bool help;
    bool version;

    struct config_origin origins[CONFIG_MAX_OPTIONS]; /* by place in the table of options */
    struct config_line *lines;                        /* in the file's order */
    size_t line_count;
    struct config *overridden; /* the file's values that a higher source beat; NULL if none */
};

typedef void config_warn_fn(const char *text);

/* Reads the flags (argv[0] is skipped), the environment and the config file, and raises the
 * process's limit on descriptors, which the default --max-connections follows. Where
 * config_asks_once, it reads only the flags. NULL on failure, with an error that names the option,
 * its value and where that came from. `linked_module`, a program's own, counts as a first
 * --handler, and may be NULL. */
struct config *config_load(const struct tpoold_module *linked_module, int argc, char *const *argv,
                           struct error *error);

/* The same for a server inside a program, which has no master. It reads no environment, and raises
 * no limit. `flags` ends with NULL, and may be NULL. A flag such as --help is an error. */
struct config *config_load_embedded(const struct tpoold_module *linked_module,
                                    const char *const *flags, struct error *error);

/* Fails if an option is set that needs a process of the server's own. */
int config_check_embedded(const struct config *config, struct error *error);

void config_free(struct config *config);

/* The line of the config file that gave "fallback", or that "route"; 0 if none did. */
unsigned config_line_of(const struct config *config, const char *option, size_t index);

/* Whether a flag such as --help asks for one answer, so that no other setting was read. */
bool config_asks_once(const struct config *config);

/* Calls `warn` for each setting that is valid, but unlikely to do what was meant. */
void config_warn(const struct config *config, config_warn_fn *warn);

/* Calls `warn` for each value that has changed in the file since `previous` was loaded, to no
 * effect, as a flag or a variable overrides it. */
void config_warn_of_overrides(const struct config *config, const struct config *previous,
                              config_warn_fn *warn);

/* Fails if an admin listener at `address` would open /control or /requests to other machines. */
int config_check_admin(const struct config *config, const struct address *address,
                       struct error *error);

/* --max-buffered auto, for this many workers under a limit on their memory together. */
size_t config_buffered_that_fits(uint64_t memory_bytes, unsigned workers);

/* Whether a listener option was given, as opposed to the default listeners standing. */
bool config_names_listeners(const struct config *config);

#endif
