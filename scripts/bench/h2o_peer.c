/* libh2o on its own event loop, doing the work of tpoold's `/` and `/upload` over HTTP/1, HTTP/2
 * and WebSocket. If FILE is not empty, every request gets that instead; with KEEPS_OPEN as 0, it is
 * opened each time. */
#define H2O_USE_LIBUV 0

#include "listener.h"

#include <err.h>
#include <h2o.h>
#include <h2o/http2.h>
#include <h2o/websocket.h>
#include <openssl/sha.h>
#include <signal.h>

static h2o_iovec_t greeting;

static void on_message(h2o_websocket_conn_t *connection,
                       const struct wslay_event_on_msg_recv_arg *message)
{
    if (message == NULL) {
        h2o_websocket_close(connection);
    } else if (!wslay_is_ctrl_frame(message->opcode)) {
        struct wslay_event_msg echo = {message->opcode, message->msg, message->msg_length};
        wslay_event_queue_msg(connection->ws_ctx, &echo);
    }
}

static h2o_iovec_t hash_of_body(h2o_req_t *request)
{
    unsigned char hash[SHA256_DIGEST_LENGTH];
    char *text = h2o_mem_alloc_pool(&request->pool, 2 * sizeof hash + 1);

    SHA256((const unsigned char *)request->entity.base, request->entity.len, hash);
    h2o_hex_encode(text, hash, sizeof hash);
    return h2o_iovec_init(text, 2 * sizeof hash);
}

static h2o_iovec_t reply_to(h2o_req_t *request)
{
    if (request->entity.len == 0)
        return greeting;
    if (h2o_memis(request->path.base, request->path.len, H2O_STRLIT("/upload")))
        return hash_of_body(request);
    return request->entity;
}

static int on_request(h2o_handler_t *handler, h2o_req_t *request)
{
    static h2o_generator_t generator;
    const char *key = NULL;

    (void)handler;
    if (h2o_is_websocket_handshake(request, &key) == 0 && key != NULL) {
        h2o_upgrade_to_websocket(request, key, NULL, on_message);
        return 0;
    }

    h2o_iovec_t body = reply_to(request);
    request->res.status = 200;
    request->res.reason = "OK";
    request->res.content_length = body.len;
    h2o_add_header(&request->pool, &request->res.headers, H2O_TOKEN_CONTENT_TYPE, NULL,
                   H2O_STRLIT("text/plain"));
    h2o_start_response(request, &generator);
    h2o_send(request, &body, 1, H2O_SEND_STATE_FINAL);
    return 0;
}

static void on_connections(h2o_socket_t *listener, const char *error)
{
    h2o_socket_t *client = NULL;

    while (error == NULL && (client = h2o_evloop_socket_accept(listener)) != NULL)
        h2o_accept(listener->data, client);
}

static SSL_CTX *tls_context(const char *certificate, const char *key)
{
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    if (context == NULL || SSL_CTX_use_certificate_chain_file(context, certificate) != 1 ||
        SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM) != 1)
        errx(1, "cannot load %s and %s", certificate, key);
    h2o_ssl_register_alpn_protocols(context, h2o_alpn_protocols);
    return context;
}

static void add_handler(h2o_globalconf_t *config, const char *file)
{
    h2o_hostconf_t *host =
        h2o_config_register_host(config, h2o_iovec_init(H2O_STRLIT("default")), UINT16_MAX);
    h2o_pathconf_t *root = h2o_config_register_path(host, "/", 0);

    if (file[0] == '\0') {
        h2o_create_handler(root, sizeof(h2o_handler_t))->on_req = on_request;
        return;
    }
    h2o_file_register_file(root, file, h2o_mimemap_get_default_type(config->mimemap),
                           H2O_FILE_FLAG_NO_ETAG);
}

int main(int argc, char **argv)
{
    static h2o_globalconf_t config;
    static h2o_context_t context;
    static h2o_accept_ctx_t acceptor = {.ctx = &context};

    if (argc != 6 && argc != 8)
        errx(2, "usage: ADDRESS PROCESSES GREETING FILE KEEPS_OPEN [CERTIFICATE KEY]");
    signal(SIGPIPE, SIG_IGN);
    greeting = h2o_iovec_init(argv[3], strlen(argv[3]));
    int fd = listen_in_processes(argv[1], argv[2]);

    h2o_socket_buffer_mmap_settings.threshold = SIZE_MAX; /* No body goes through a file. */
    h2o_config_init(&config);
    config.server_name = h2o_iovec_init(NULL, 0);
    config.filecache.capacity = strtoul(argv[5], NULL, 10);
    add_handler(&config, argv[4]);
    h2o_context_init(&context, h2o_evloop_create(), &config);
    acceptor.hosts = config.hosts;
    acceptor.ssl_ctx = argc == 8 ? tls_context(argv[6], argv[7]) : NULL;

    h2o_socket_t *listener = h2o_evloop_socket_create(context.loop, fd, H2O_SOCKET_FLAG_DONT_READ);
    listener->data = &acceptor;
    h2o_socket_read_start(listener, on_connections);
    while (h2o_evloop_run(context.loop, INT32_MAX) == 0) {
    }
    err(1, "the event loop");
}
