/* Handler modules for tpoold: C or C++ functions that answer HTTP requests on its pool threads.
 *
 *     static void hello(tpoold_request_t *request)
 *     {
 *         tpoold_print(request, "hello\n");
 *     }
 *
 *     static const tpoold_route_t routes[] = {
 *         {.method = "GET", .path = "/hello", .handler = hello},
 *         TPOOLD_ROUTES_END,
 *     };
 *
 *     TPOOLD_MODULE(.routes = routes);
 *
 * Build with `cc -shared -fPIC $(pkg-config --cflags tpoold)`; serve with `tpoold --handler FILE`.
 *
 * A handler may block, and many run at once. A request may be used only by its handler or step,
 * until that returns. No call here waits for the client. */
#ifndef TPOOLD_H
#define TPOOLD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* The server loads only modules that were built with its own value. New fields do not change it:
 * they go at the end of a struct, whose size the module records, and zero is their default. */
#define TPOOLD_ABI 2

/* A route names the fields that it sets. C does not warn of the others, today's or later ones; C++
 * does unless they have a default. */
#if defined(__cplusplus) && __cplusplus >= 201402L
#define TPOOLD_OPTIONAL = {}
#else
#define TPOOLD_OPTIONAL
#endif

#define TPOOLD_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

typedef struct tpoold_request tpoold_request_t;
typedef struct tpoold_server tpoold_server_t; /* as one module sees it; valid until `stop` ends */

enum tpoold_level {
    TPOOLD_DEBUG,
    TPOOLD_INFO,
    TPOOLD_WARN,
    TPOOLD_ERROR,
};

/* ---- Declaring a module ---- */

enum {
    /* Also every path below: "/kv" takes /kv, /kv/ and /kv/a/b, but not /kvetch. */
    TPOOLD_PREFIX = 1 << 0,
    /* The handler never blocks and takes microseconds. Requests that arrive together may then run
     * in turn on one thread, and pipelined ones share one place in the queue. It has no effect once
     * any module has a `before` hook, which may block. */
    TPOOLD_QUICK = 1 << 1,
    /* Every reply is as after tpoold_sandbox. */
    TPOOLD_SANDBOX = 1 << 2,
    /* The handler starts when the head has arrived, and takes the body with tpoold_read. */
    TPOOLD_STREAM_BODY = 1 << 3,
    /* The handler may be asked for a WebSocket: see tpoold_accept_websocket. */
    TPOOLD_WEBSOCKET = 1 << 4,
};

/* A path may be a pattern: {name} takes any one segment that is not empty, or what the text around
 * it leaves of one, for tpoold_arg, and a last segment of "*" takes the rest, for tpoold_subpath.
 * Letter case matters. A GET route also takes HEAD. The server answers 404, 405 and OPTIONS where
 * no route does.
 *
 * Of the routes that have the request's method, the first segment where they differ decides: a
 * literal beats {name}.json, then {name}, then the rest. On the same path an exact route beats a
 * prefix, and then a named method beats NULL.
 *
 * A pattern splits the request's path before decoding it, so "%2F" stays inside its segment. A
 * plain path is compared with the whole decoded path, where it is a slash. A request gets 404 if a
 * better route would take it with its slashes plain: beside the prefix "/private", the prefix "/"
 * does not get /private%2Fa.
 *
 * Two routes clash, and the server does not start, if they have the same method and path, whatever
 * the names in braces, and both or neither is a prefix. Routes of different modules also clash if
 * they have the same path and any method in common. */
typedef struct tpoold_route {
    const char *method TPOOLD_OPTIONAL; /* in upper case; NULL: any */
    const char *path TPOOLD_OPTIONAL; /* starts with '/'; not percent-encoded; 255 bytes at most */
    void (*handler)(tpoold_request_t *request) TPOOLD_OPTIONAL;
    unsigned flags TPOOLD_OPTIONAL;
    const char *summary TPOOLD_OPTIONAL; /* one line for /help, or NULL */
    uint64_t max_body TPOOLD_OPTIONAL;   /* in bytes, or TPOOLD_UNLIMITED; 0: --max-body */

    /* In each worker, at most `max_running` of its steps are in the pool at once; 0: no limit.
     * `max_waiting` more requests wait outside the pool, and the rest get 503. A request that has
     * begun waits its turn, and is not refused. */
    unsigned max_running TPOOLD_OPTIONAL;
    unsigned max_waiting TPOOLD_OPTIONAL;

    const void *data TPOOLD_OPTIONAL; /* the module's own, for whoever asks tpoold_route */
} tpoold_route_t;

#define TPOOLD_UNLIMITED UINT64_MAX
#define TPOOLD_REFUSAL_BYTES 256
#define TPOOLD_ERROR_BYTES 4096

/* clang-format off */
#ifdef __cplusplus
#define TPOOLD_ROUTES_END {}
#else
#define TPOOLD_ROUTES_END {0}
#endif
/* clang-format on */

/* What `format_error` is told. Each string is under 256 bytes of printable ASCII, with no quote,
 * backslash, '<', '>' or '&', so it can stand as it is in JSON or HTML.
 *
 * `reason` is a refusal's, as in the log and the metrics; not_found or wrong_method, from the
 * router; not_found, forbidden, condition_failed, bad_range or unavailable, for a file;
 * bad_request, for a NUL or a broken form; or handler_failed, for a mistake. */
typedef struct tpoold_problem {
    int status;
    const char *reason;  /* one word for programs, such as "not_found" or "queue_full" */
    const char *message; /* one line for people */
    const char *path;    /* the request's, percent-encoded; "" if its head was not read */
} tpoold_problem_t;

/* Every hook is optional. A start hook returns 0, or tpoold_fail(...); the matching stop hook runs
 * only if it succeeded. A process that crashes or is stopped at once runs no stop hook. Modules
 * start, and their `before` hooks run, in the order of --handler; they stop in reverse. */
typedef struct tpoold_module {
    unsigned abi; /* TPOOLD_MODULE sets this and the two sizes */
    size_t size;
    size_t route_size;

    const tpoold_route_t *routes; /* ends with TPOOLD_ROUTES_END */

    /* In each worker process, before its first pool thread and after its last, with the rights of
     * --user. A failure fails the server's start, or the reload, which leaves the old workers
     * serving. */
    int (*start)(tpoold_server_t *server);
    void (*stop)(tpoold_server_t *server);

    /* On each pool thread, as it starts and as it retires; several threads may be in them at once.
     * `*state` becomes tpoold_thread_state. A thread whose hook fails runs no handler. While the
     * worker starts, that is like a failure of `start`; later the other threads do the work. */
    int (*thread_start)(tpoold_server_t *server, void **state);
    void (*thread_stop)(tpoold_server_t *server, void *state);

    /* On a pool thread, for every request but the probes, whoever's route it has. It sees the head,
     * before the body is read or asked for. True lets the request go on; false means that the hook
     * has made the reply. True after a status or a write, and false without one, are mistakes.
     *
     * Headers that it adds stay on any later reply, errors and refusals too, but those leave out
     * its Content-Type, Content-Encoding and Date. A refusal that comes before it has returned has
     * none. In it, tpoold_server and tpoold_thread_state are its own module's. If the body has yet
     * to arrive, the hook and the handler each take a place in the pool. */
    bool (*before)(tpoold_request_t *request);

    /* A protocol of its own, on --tcp. Each message is a request with a body and no head, which
     * `before` does not see. What `tcp_handler` writes is sent as it is, and may be nothing. Steps
     * work as on HTTP; headers are not sent, and a status shows only in the log and the counters.
     * Exactly one module must have a `tcp_handler`.
     *
     * `tcp_length` gives the length of the message that starts at `data`, which may be more than
     * `size`; 0 if it cannot tell yet; or -1 for bad input. It gave 0 for the first `seen` bytes.
     * `tcp_refusal`, if set, makes the last bytes of a connection whose message is not served, and
     * returns how many, up to TPOOLD_REFUSAL_BYTES. These two run on the worker's one I/O thread:
     * they must be quick, never block, and depend only on their arguments. */
    int64_t (*tcp_length)(const char *data, size_t size, size_t seen);
    void (*tcp_handler)(tpoold_request_t *request);
    size_t (*tcp_refusal)(const char *reason, char *out);

    /* Words an error that the server makes itself over HTTP, such as a 404, a mistake's 500 or a
     * full pool's 503. It writes a string of up to `size` bytes, which is TPOOLD_ERROR_BYTES, to
     * `body`, and returns a static Content-Type; or NULL, to keep the server's text. That of the
     * route's module is asked if it has one, and otherwise the first. The status and the other
     * headers stay the server's. It is not asked about tpoold_error, probes, admin pages or gRPC
     * calls.
     *
     * It may run on any thread, the worker's one I/O thread too, and most often when the server is
     * overloaded: it must be quick, never block, and depend only on its arguments. */
    const char *(*format_error)(const tpoold_problem_t *problem, char *body, size_t size);

    /* For tpoold_start's module alone: takes the log in place of stderr, unless --log-file is
     * given. One thread calls it, for each line in turn. `line` has no time, level or line end, or
     * is a whole object under --log-format json. A slow hook holds up no request: lines that do not
     * fit are dropped and counted.
     *
     * Its last call comes after `stop`, so that must not free what it uses. After tpoold_stop's
     * EBUSY it comes first, and later lines are lost. */
    void (*log)(void *context, enum tpoold_level level, const char *line);
} tpoold_module_t;

extern const tpoold_module_t tpoold_module;

/* Once in a module, at file scope, with designators: in C++, in the order of the fields. */
/* clang-format off */
#define TPOOLD_MODULE(...)                                                       \
    _Pragma("GCC diagnostic push")                                               \
    _Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"")           \
    const tpoold_module_t tpoold_module = {.abi = TPOOLD_ABI,                    \
                                           .size = sizeof(tpoold_module_t),      \
                                           .route_size = sizeof(tpoold_route_t), \
                                           __VA_ARGS__};                         \
    _Pragma("GCC diagnostic pop")                                                \
    struct tpoold_module /* takes the caller's semicolon */
/* clang-format on */

/* Runs the server in a program of your own, with tpoold's options, and returns main's exit status.
 * `module`, as &tpoold_module, counts as a first --handler; NULL serves the built-in endpoints. It
 * forks, and takes over signals: call it once, before any thread starts. Link with libtpoold. */
int tpoold_main(int argc, char **argv, const tpoold_module_t *module);

/* Runs a server on threads of this process, and returns once it listens. It never forks, exits,
 * takes a signal, changes a limit or the allocator, or reads the environment. `module` is as for
 * tpoold_main, and must last as long as the server; its `start` runs on the calling thread, and
 * gets the same tpoold_server_t. `flags` ends with NULL, and may be NULL. On failure: NULL, with
 * nothing left over, and one line in `error`, which may be NULL. Link with libtpoold.
 *
 * There is no master, so --workers above 1, --daemon, --pidfile, --user, --start-timeout and
 * commands such as --help are errors, and --log-file is never reopened. The pool starts with
 * --min-threads. --max-connections auto is what fits in half of the limit on descriptors. A stuck
 * handler is logged, and the server serves on. A client that leaves raises no SIGPIPE. A forked
 * child must not use the server. */
tpoold_server_t *tpoold_start(const tpoold_module_t *module, const char *const flags[],
                              void *context, char *error, size_t size);

/* Drains a server that tpoold_start made, runs its stop hooks, frees it, and returns 0. NULL is
 * allowed. Or it returns -1, with errno:
 *   ETIMEDOUT  Work was cut, at --drain-timeout or as its handler was stuck. The server is freed.
 *   EBUSY      Likewise, but a handler still runs 250 ms later. The server takes no more clients,
 *              and frees itself once that returns, so do not use it again. Until `stop`, its last
 *              call of the module, has run, keep all that handlers and hooks use, and their code.
 *              A UDP port stays bound while its last datagrams wait for a thread.
 *   EDEADLK    The caller is one of its handlers or hooks. The drain begins, and nothing is freed:
 *              another thread must call this again.
 *   EINVAL     tpoold_start did not make it.
 * No memory, descriptor or thread is left, but for a log that takes no more, such as a full pipe:
 * its thread and descriptor stay until that write returns. */
int tpoold_stop(tpoold_server_t *server);

/* ---- The server: any thread may call these ---- */

/* What tpoold_start was given; else NULL. */
void *tpoold_context(tpoold_server_t *server);

/* The port of the first listener of that kind that has one: "http", "https", "admin", "tcp", "echo"
 * or "udp-echo". -1 if there is none. */
int tpoold_port(tpoold_server_t *server, const char *listener);

/* Writes one line to the server's log, with control characters escaped. With several servers in a
 * process, it is that of the calling handler or hook; on any other thread, the oldest's. */
void tpoold_log(enum tpoold_level level, const char *format, ...) TPOOLD_PRINTF(2, 3);

/* Says why the start hook that calls it fails, and returns -1 for the hook to return. */
int tpoold_fail(const char *format, ...) TPOOLD_PRINTF(1, 2);

/* The value of the last `--set key=value`, or NULL. It lasts as long as `server`. The log warns of
 * a key that no start hook has asked for. */
const char *tpoold_setting(const tpoold_server_t *server, const char *key);

/* Wakes the requests that wait on `topic`, in every worker. It carries no data: store that first,
 * where they will look. */
void tpoold_notify(tpoold_server_t *server, const char *topic);

/* True once this worker is stopping or being replaced: streams should end. */
bool tpoold_draining(tpoold_server_t *server);

/* A module starts ready. While any is not, this process's /readyz fails, and it serves on. */
void tpoold_set_ready(tpoold_server_t *server, bool ready);

/* A line of /metrics, summed over workers, that lasts as long as `server`. The same name gives the
 * same one. It may have labels, as in `jobs_total{kind="a"}`; their values hold no quote or
 * backslash. A counter's name ends in "_total", no gauge's does, and none starts with "tpoold_".
 * NULL, which is logged and which the other calls ignore, for a bad name or once there are 1024. */
typedef struct tpoold_counter tpoold_counter_t; /* survives reloads and crashes */
typedef struct tpoold_gauge tpoold_gauge_t;     /* this worker's share, which ends with it */

tpoold_counter_t *tpoold_counter(tpoold_server_t *server, const char *name, const char *help);
tpoold_gauge_t *tpoold_gauge(tpoold_server_t *server, const char *name, const char *help);
void tpoold_counter_add(tpoold_counter_t *counter, uint64_t amount);
void tpoold_gauge_add(tpoold_gauge_t *gauge, int64_t amount);
void tpoold_gauge_set(tpoold_gauge_t *gauge, int64_t value);

/* ---- Reading a request ----
 *
 * A string ends with a NUL and lasts until the request's last step returns. If there is no memory
 * for it (503), or decoding gives it a NUL of its own (400), the call returns "" and the request
 * has failed: the server makes the reply, and tpoold_cancelled is true. So it is too for a NULL
 * where a name or a result's place belongs, which is a mistake (500).
 *
 * Where the route is the target of a --route or --fallback, tpoold_subpath, tpoold_arg and
 * tpoold_param read that target. tpoold_path and tpoold_query give what the client sent. */

const char *tpoold_method(tpoold_request_t *request);

/* Percent-decoded, and not otherwise cleaned: it may hold "..". */
const char *tpoold_path(tpoold_request_t *request);

/* What follows a prefix route's path and its slash, or what "*" takes, decoded: "a/b" for /kv/a/b.
 * Else "". */
const char *tpoold_subpath(tpoold_request_t *request);

/* The segment at {name} in the route's pattern, decoded; NULL if the pattern has no such name. It
 * is not cleaned: it may be "..", and "%2F" gives it a slash. */
const char *tpoold_arg(tpoold_request_t *request, const char *name);

/* The server's copy of the route that matched, whichever module's it is; NULL for a built-in
 * endpoint, or if none did. A `before` hook should decide by this, and not read the path again. It
 * is told the route even if a stub or a `pass` script in front of that may answer instead. */
const tpoold_route_t *tpoold_route(tpoold_request_t *request);

/* As it was sent, without the '?'; "" if there is none. */
const char *tpoold_query(tpoold_request_t *request);

/* The decoded value of the first query parameter of that name, or NULL. */
const char *tpoold_param(tpoold_request_t *request, const char *name);

/* The value of the first header of that name, in any letter case, or NULL. */
const char *tpoold_header(tpoold_request_t *request, const char *name);

/* Gives each header in turn, as it was sent, and then false. `*cursor` starts as 0. */
bool tpoold_next_header(tpoold_request_t *request, size_t *cursor, const char **name,
                        const char **value);

/* The whole body, in place and so with no NUL after it. Never NULL. Under TPOOLD_STREAM_BODY it is
 * the next piece in a step that tpoold_read scheduled, and empty in any other; that lasts until the
 * step returns. */
const void *tpoold_body(tpoold_request_t *request, size_t *size);

/* A copy of the body as a string. */
const char *tpoold_body_text(tpoold_request_t *request);

/* The value of the first cookie of that name, or NULL. */
const char *tpoold_cookie(tpoold_request_t *request, const char *name);

/* The value of the first field of that name that is not a file, or NULL. The body is a form,
 * URL-encoded or multipart, and is not streamed. */
const char *tpoold_form(tpoold_request_t *request, const char *name);

/* A field or file of a form. In a streamed body, one may come as several stretches. */
typedef struct tpoold_part {
    const char *name;
    const char *filename; /* NULL unless it is a file; not cleaned, so it may hold ".." */
    const char *type;     /* NULL if it states none */
    const void *data;     /* with no NUL after it */
    size_t size;
    bool is_first; /* of its stretches */
    bool is_last;
} tpoold_part_t;

/* The next one, which lasts until the next call or the step's end; NULL when this step's body has
 * no more. Each step that tpoold_read schedules must take them all. A broken form, or a part with
 * over 8 KiB of headers, fails the request with 400; a body that is no form, is compressed, or is
 * streamed and not multipart, with 415. */
const tpoold_part_t *tpoold_next_part(tpoold_request_t *request);

/* The value of the first trailer of that name, or NULL. Trailers are fields that follow the body,
 * so a streamed one has them once tpoold_read has returned false. */
const char *tpoold_trailer(tpoold_request_t *request, const char *name);

/* The client's IP address, from the PROXY header if there is one; or "unix", with port 0. */
const char *tpoold_peer(tpoold_request_t *request);
unsigned tpoold_peer_port(tpoold_request_t *request);

enum tpoold_tls_fact {
    TPOOLD_TLS_VERSION,
    TPOOLD_TLS_CIPHER,
    TPOOLD_TLS_SERVER_NAME,    /* SNI */
    TPOOLD_TLS_CLIENT_SUBJECT, /* of a verified client certificate */
};

/* NULL on a plain connection, or if the client did not give it. */
const char *tpoold_tls(tpoold_request_t *request, enum tpoold_tls_fact fact);

/* True once nothing more that the handler writes can reach the client: it has left,
 * --handler-timeout passed, or the request has failed. Cheap enough to poll. */
bool tpoold_cancelled(tpoold_request_t *request);

tpoold_server_t *tpoold_server(tpoold_request_t *request);

/* One pointer that stays with the request, as from `before` to the handler. It starts as NULL. */
void tpoold_set_data(tpoold_request_t *request, void *data);
void *tpoold_data(tpoold_request_t *request);

/* What this module's thread_start stored for the calling thread. Ask again in each step. */
void *tpoold_thread_state(tpoold_request_t *request);

/* Zeroed memory, aligned for any type, that is freed after the request's last step. It counts
 * against --max-buffered. NULL if there is none, and the request has then failed with 503; or with
 * 413, if its own body is so large that there never could be. */
void *tpoold_alloc(tpoold_request_t *request, size_t size);

/* Counts memory that the handler gets elsewhere against --max-buffered, until the request ends.
 * False if it does not fit, and the request has then failed with 503. */
bool tpoold_charge(tpoold_request_t *request, size_t size);

/* Runs cleanup(arg) once, on a pool thread, when the last of the request's hooks, handler and steps
 * has returned, however the request ends. It does not run in a process that crashes or is stopped
 * at once. The last one deferred runs first. It may use the request's strings and memory, but not
 * the request. If malloc fails here, it never runs, and the request fails with 503. */
void tpoold_defer(tpoold_request_t *request, void (*cleanup)(void *), void *arg);

/* ---- Replying ----
 *
 * A reply begins with a status or a write, and is sent when the handler returns. These calls copy
 * their arguments and need no checking, as the first failure sticks. No memory gives 503. A mistake
 * is logged and gives 500: a bad status or header, a body that is not of the declared length, two
 * steps scheduled at once, pthread_exit (any lock stays locked), or no reply at all. If an earlier
 * step has sent the head, either cuts the reply short instead, by a close or a stream's reset. The
 * server adds Date, and X-Served-By and CORS headers as its options say. It drops the body of a
 * 204, a 304 or a reply to HEAD. */

/* From 200, the default, to 599. */
void tpoold_set_status(tpoold_request_t *request, int status);

/* Adds a line, even if one has that name. But there is one Content-Type, by default UTF-8
 * text/plain: a second replaces the first, with a warning. The server does the framing:
 * Content-Length is tpoold_set_length, Connection may be "close" or "keep-alive", and
 * Transfer-Encoding is a mistake. */
void tpoold_add_header(tpoold_request_t *request, const char *name, const char *value);

/* The same, in place of any lines that were added with that name. A NULL value only removes. */
void tpoold_set_header(tpoold_request_t *request, const char *name, const char *value);

/* The value may be any text, or NULL to delete the cookie. `attributes`, such as "Max-Age=60", may
 * be NULL. Those that it does not name are "Path=/; HttpOnly; SameSite=Lax", and "Secure" over TLS
 * or with SameSite=None. "HttpOnly=no" and "Secure=no" leave those two out. What a cookie cannot
 * hold bare is quoted, and tpoold_cookie unquotes it. To delete one, give the Path and Domain that
 * it was set with. */
void tpoold_set_cookie(tpoold_request_t *request, const char *name, const char *value,
                       const char *attributes);

/* Adds a field that follows the body; any step may. HTTP/1 can carry it only in chunks: it is
 * dropped on HTTP/1.0, and from a reply that declared its length. */
void tpoold_add_trailer(tpoold_request_t *request, const char *name, const char *value);

/* Declares the size of the whole body. Only a streamed reply needs it, to avoid being chunked. */
void tpoold_set_length(tpoold_request_t *request, uint64_t size);

/* Stops a browser from running the reply as a page of this origin, with "X-Content-Type-Options:
 * nosniff" and "Content-Security-Policy: sandbox". For a reply that holds what a client sent. */
void tpoold_sandbox(tpoold_request_t *request);

/* Ends the connection after this reply. On HTTP it is the header "Connection: close". Like a
 * header, it must come after any tpoold_error. */
void tpoold_close(tpoold_request_t *request);

/* Append to the body. */
void tpoold_write(tpoold_request_t *request, const void *data, size_t size);
void tpoold_print(tpoold_request_t *request, const char *text);
void tpoold_printf(tpoold_request_t *request, const char *format, ...) TPOOLD_PRINTF(2, 3);

/* Discards the reply so far, but for the headers of `before` hooks, and makes it `status` with one
 * sandboxed line of text. Those two are final: the request has failed, and only headers may follow.
 * If the head has been sent, cuts the reply short instead. */
void tpoold_error(tpoold_request_t *request, int status, const char *format, ...)
    TPOOLD_PRINTF(3, 4);

/* ---- Files ---- */

/* openat, for a path that a client gave. A file has one spelling: ".", "..", a doubled slash and a
 * leading one, but for tpoold_path's own, fail with EXDEV. So does a symbolic link that is absolute
 * or leads out of `folder`. It adds O_CLOEXEC and O_NONBLOCK, and creates a file with mode 0666
 * less the umask. */
int tpoold_open_beneath(int folder, const char *path, int flags);

/* A Content-Type for the name's extension, or application/octet-stream. It leaves errno alone. */
const char *tpoold_file_type(const char *name);

/* Makes the file the whole body, and takes the descriptor. It counts as scheduling a step. `type`
 * may be NULL. Unless another status is set, GET and HEAD get ETag and Last-Modified, where the
 * handler gives none, and their Range and conditions are obeyed. What is not a regular file gives
 * 404, and an `fd` of -1 gives 404, 403, 503 or 500, by errno. Several ranges at once get the whole
 * file. Headers may be set before or after, but nothing may be written. The file must not be open
 * with O_DIRECT.
 *
 * The ETag comes from the file's inode, size and ctime. If the file is written in place, or
 * touched, while it is sent, the reply is cut before its last byte. If it is appended to, renamed
 * over or removed, the reply ends whole, at the old size.
 *
 * Some rewrites cannot be seen: one that had stopped halfway before the request came, one through
 * mmap, and, before Linux 6.13, one within a few milliseconds of the last. One that lengthens the
 * file and changes none of the bytes read so far looks like an append. */
void tpoold_send_file(tpoold_request_t *request, int fd, const char *type);

/* tpoold_send_file for `path` beneath `folder`, which stays open, with the type that its name
 * suggests. A folder gives its index.html, or a 301 if the client's path lacks the last slash. A
 * name that starts with a dot gives 404, and so does "%2F" in the client's path. A method other
 * than GET or HEAD gives 405. */
void tpoold_send_folder(tpoold_request_t *request, int folder, const char *path);

/* ---- Streaming and waiting ---- */

#define TPOOLD_MILLISECOND UINT64_C(1000000)
#define TPOOLD_SECOND UINT64_C(1000000000)

typedef void tpoold_step_t(tpoold_request_t *request, void *state);

/* Schedules step(request, state). When the caller returns, the reply so far is sent, if it has
 * begun, which fixes its status and headers. Once the client has taken that, and `delay_ns` more
 * have passed, the step runs, perhaps on another thread. No thread is held meanwhile. The reply
 * ends with the first step that schedules no other.
 *
 * A scheduled step runs exactly once. If the request is cancelled, or the head is sent and allows
 * no body, the step runs at once with tpoold_cancelled true, so that it can free `state`.
 *
 * Returns false, and schedules nothing, in a step that started cancelled; or if the caller has
 * scheduled one already, which is a mistake. */
bool tpoold_continue(tpoold_request_t *request, tpoold_step_t *step, void *state,
                     uint64_t delay_ns);

/* Under TPOOLD_STREAM_BODY: schedules step(request, state) as tpoold_continue does, for when there
 * is more of the body, or its end. The step finds the bytes in tpoold_body: up to about 256 KiB,
 * and perhaps none at the end. The client is made to wait while no step asks, and is told to go
 * ahead (100 Continue) only when the first does. A body that stalls, breaks off or passes its limit
 * cancels the request, with 408, 400 or 413.
 *
 * Returns false, and schedules nothing, once the whole body has been given, or as tpoold_continue
 * does: tpoold_cancelled tells which. */
bool tpoold_read(tpoold_request_t *request, tpoold_step_t *step, void *state);

/* Schedules step(request, state) as tpoold_continue does, for when `topic` is notified, a drain
 * begins, or `timeout_ns` have passed (0: no limit); on a WebSocket, also for a message. A notify
 * since the caller began is never missed, so it may look for news and then wait. The step may also
 * run with nothing new. */
bool tpoold_wait(tpoold_request_t *request, const char *topic, tpoold_step_t *step, void *state,
                 uint64_t timeout_ns);

/* ---- WebSocket ----
 *
 * Once it is accepted, a step that tpoold_read schedules runs for one whole message, which
 * tpoold_body and tpoold_body_text give until the step returns. The route's max_body limits each.
 * Messages wait during a tpoold_continue, and --echo-idle-timeout runs only while a step waits for
 * one. The server answers pings, and closes with 1000 after the last step. It closes with 1011
 * after a mistake: a status or a write, text that is not UTF-8, a code that cannot be sent, a
 * message after the close, or tpoold_body_text of a message that holds a NUL.
 *
 * When the client has closed or vanished, or the worker stops, steps first get the messages that
 * have arrived, and then the next runs cancelled. That comes at once if the handler has never
 * called tpoold_read or tpoold_wait, and after --io-timeout if it has stopped calling them. If the
 * client has gone, it also comes once the handler has taken 10,000 steps without them, and writes
 * again. */

enum tpoold_message_type {
    TPOOLD_NO_MESSAGE,
    TPOOLD_TEXT, /* UTF-8 */
    TPOOLD_BINARY,
};

/* Under TPOOLD_WEBSOCKET: begins the reply that opens a WebSocket. Headers may be added, but no
 * status or body. False, and nothing is done, if the client did not ask for one. To refuse a client
 * that did, make an ordinary reply. */
bool tpoold_accept_websocket(tpoold_request_t *request);

/* Of the message that this step has been given. */
enum tpoold_message_type tpoold_message_type(tpoold_request_t *request);

/* Any step may send any number, which leave when it returns. Text must be UTF-8. */
void tpoold_send_message(tpoold_request_t *request, enum tpoold_message_type type, const void *data,
                         size_t size);

/* Closes after the messages so far, and cancels any next step. `code` is 1000 to 1003, 1007 to
 * 1014, or 3000 to 4999. `reason` is UTF-8, of which 123 bytes are sent, or NULL. */
void tpoold_close_websocket(tpoold_request_t *request, unsigned code, const char *reason);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
