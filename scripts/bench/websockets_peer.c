/* libwebsockets sending each message back, on its own poll loop: libev and libuv are no faster. */
#include <err.h>
#include <libwebsockets.h>
#include <stdlib.h>
#include <string.h>

/* The part of a message that has come, after the room that lws_write needs for a frame's header. */
struct message {
    unsigned char *buffer;
    size_t size;
};

static void clear(struct message *message)
{
    free(message->buffer);
    *message = (struct message){0};
}

/* Writes at once, which is faster than asking for a callback: the library keeps what is left. */
static int receive(struct lws *connection, struct message *message, const void *data, size_t size)
{
    size_t to_come = lws_remaining_packet_payload(connection);
    unsigned char *buffer = realloc(message->buffer, LWS_PRE + message->size + size + to_come);
    if (buffer == NULL)
        err(1, "realloc");
    memcpy(buffer + LWS_PRE + message->size, data, size);
    *message = (struct message){buffer, message->size + size};
    if (!lws_is_final_fragment(connection))
        return 0;

    int written = lws_write(connection, buffer + LWS_PRE, message->size,
                            lws_frame_is_binary(connection) ? LWS_WRITE_BINARY : LWS_WRITE_TEXT);
    clear(message);
    return written < 0 ? -1 : 0;
}

static int on_event(struct lws *connection, enum lws_callback_reasons reason, void *message,
                    void *data, size_t size)
{
    if (reason == LWS_CALLBACK_RECEIVE)
        return receive(connection, message, data, size);
    if (reason == LWS_CALLBACK_CLOSED)
        clear(message);
    return lws_callback_http_dummy(connection, reason, message, data, size);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: PORT MESSAGE_BYTES");

    /* Every connection has a buffer of this size, so it is no larger than the work needs. */
    size_t message_bytes = strtoul(argv[2], NULL, 10);
    const struct lws_protocols protocols[] = {
        {.name = "echo",
         .callback = on_event,
         .per_session_data_size = sizeof(struct message),
         .rx_buffer_size = message_bytes},
        {0},
    };
    const struct lws_context_creation_info settings = {
        .iface = "127.0.0.1",
        .port = (int)strtol(argv[1], NULL, 10),
        .protocols = protocols,
        .options = LWS_SERVER_OPTION_DISABLE_IPV6,
        .pt_serv_buf_size = 256 * 1024,
        .uid = -1,
        .gid = -1,
    };

    lws_set_log_level(LLL_ERR, NULL);
    struct lws_context *context = lws_create_context(&settings);
    while (context != NULL && lws_service(context, 0) >= 0) {
    }
    errx(1, "cannot serve on %s", argv[1]);
}
