/* libmicrohttpd doing the work of tpoold's `/`: it returns the request's body, or a greeting. */
#include "listener.h"

#include <err.h>
#include <microhttpd.h>
#include <poll.h>
#include <signal.h>
#include <string.h>

enum {
    MAX_CONNECTIONS = 16384
};

struct upload {
    char *data;
    size_t size;
    size_t capacity;
};

static void upload_reserve(struct upload *upload, size_t size)
{
    if (size == 0 || upload->size + size <= upload->capacity)
        return;
    upload->capacity = 2 * upload->capacity + size;
    upload->data = realloc(upload->data, upload->capacity);
    if (!upload->data)
        err(1, "realloc");
}

static void upload_append(struct MHD_Connection *connection, struct upload *upload,
                          const char *data, size_t size)
{
    if (upload->capacity == 0) {
        const char *length =
            MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Length");
        upload_reserve(upload, length ? strtoul(length, NULL, 10) : 0);
    }
    upload_reserve(upload, size);
    memcpy(upload->data + upload->size, data, size);
    upload->size += size;
}

static enum MHD_Result send_back(struct MHD_Connection *connection, struct upload *upload)
{
    /* forget() frees the bytes, after they are sent. */
    struct MHD_Response *reply =
        MHD_create_response_from_buffer(upload->size, upload->data, MHD_RESPMEM_PERSISTENT);
    enum MHD_Result result = MHD_queue_response(connection, MHD_HTTP_OK, reply);
    MHD_destroy_response(reply);
    return result;
}

static enum MHD_Result answer(void *greeting, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version, const char *data,
                              size_t *size, void **state)
{
    (void)url, (void)method, (void)version;
    struct upload *upload = *state;
    if (!upload) {
        /* A reply to this first call would cost the connection its keep-alive. */
        *state = calloc(1, sizeof *upload);
        return *state ? MHD_YES : MHD_NO;
    }
    if (*size > 0) {
        upload_append(connection, upload, data, *size);
        *size = 0;
        return MHD_YES;
    }
    return upload->size > 0 ? send_back(connection, upload)
                            : MHD_queue_response(connection, MHD_HTTP_OK, greeting);
}

static void forget(void *context, struct MHD_Connection *connection, void **state,
                   enum MHD_RequestTerminationCode reason)
{
    (void)context, (void)connection, (void)reason;
    struct upload *upload = *state;
    if (upload)
        free(upload->data);
    free(upload);
}

/* The library's own thread, in 0.9.75, can sleep on work when 128 sockets are ready at once. */
static void serve(struct MHD_Daemon *daemon)
{
    struct pollfd ready = {.fd = MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
                           .events = POLLIN};
    while (MHD_run(daemon) == MHD_YES) {
        MHD_UNSIGNED_LONG_LONG timeout_ms;
        if (MHD_get_timeout(daemon, &timeout_ms) == MHD_NO)
            poll(&ready, 1, -1);
    }
}

int main(int argc, char **argv)
{
    if (argc != 5 && argc != 7)
        errx(2, "usage: ADDRESS PROCESSES CONNECTION_BYTES GREETING [CERTIFICATE_PEM KEY_PEM]");
    signal(SIGPIPE, SIG_IGN);
    struct MHD_Response *greeting =
        MHD_create_response_from_buffer(strlen(argv[4]), argv[4], MHD_RESPMEM_PERSISTENT);
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, listen_in_processes(argv[1], argv[2]), NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, strtol(argv[3], NULL, 10), NULL},
        {MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, NULL},
        {MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1, NULL},
        {argc == 7 ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, argv[argc - 2]},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, argv[argc - 1]},
        {MHD_OPTION_END, 0, NULL},
    };
    /* Turbo skips the TLS shutdown, which clients count as an error. */
    unsigned flags = MHD_USE_EPOLL | (argc == 7 ? MHD_USE_TLS : MHD_USE_TURBO);
    struct MHD_Daemon *daemon =
        MHD_start_daemon(flags, 0, NULL, NULL, answer, greeting, MHD_OPTION_ARRAY, options,
                         MHD_OPTION_NOTIFY_COMPLETED, forget, NULL, MHD_OPTION_END);
    if (daemon)
        serve(daemon);
    errx(1, "libmicrohttpd failed");
}
