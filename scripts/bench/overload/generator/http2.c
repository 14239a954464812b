/* The load generator's HTTP/2 and gRPC clients, which take a few connections in turn.
 *
 * As in gRPC's libraries, a request beyond the server's limit on streams waits in the client, and
 * one that a GOAWAY turned away is sent again on a new connection. */
#include "arrivals.h"

#include <err.h>
#include <nghttp2/nghttp2.h>
#include <string.h>
#include <sys/param.h>

#include "server/base/clock.h"

#define MAX_CHANNELS 64
#define WINDOW_BYTES (1 << 30)
#define GRPC_PREFIX_BYTES 5

struct session {
    struct connection connection;
    struct run *run;
    nghttp2_session *nghttp2;
    struct session **channel; /* NULL once it takes no new request */
};

static struct session *channels[MAX_CHANNELS];

static void start(struct run *run, struct client *client);

static void must(int result, const char *call)
{
    if (result < 0)
        errx(1, "%s: %s", call, nghttp2_strerror(result));
}

static void retire(struct session *session)
{
    if (session->channel != NULL)
        *session->channel = NULL;
    session->channel = NULL;
}

/* A failure counts as a full socket: it is for a read to find the end. */
static ssize_t on_send(nghttp2_session *nghttp2, const uint8_t *data, size_t size, int flags,
                       void *session)
{
    (void)nghttp2, (void)flags;
    ssize_t sent = connection_write(session, data, size);
    return sent > 0 ? sent : NGHTTP2_ERR_WOULDBLOCK;
}

static int status_of_grpc(long code)
{
    switch (code) {
    case 0:
        return 200;
    case 4: /* DEADLINE_EXCEEDED */
        return UNANSWERED;
    case 14: /* UNAVAILABLE */
        return 503;
    default:
        return 500;
    }
}

static int on_header(nghttp2_session *nghttp2, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_size, const uint8_t *value, size_t value_size, uint8_t flags,
                     void *session)
{
    (void)name_size, (void)value_size, (void)flags, (void)session;
    struct client *client = nghttp2_session_get_stream_user_data(nghttp2, frame->hd.stream_id);

    if (strcmp((const char *)name, ":status") == 0)
        client->status = (int)strtol((const char *)value, NULL, 10);
    if (strcmp((const char *)name, "grpc-status") == 0)
        client->status = status_of_grpc(strtol((const char *)value, NULL, 10));
    return 0;
}

static int on_data(nghttp2_session *nghttp2, uint8_t flags, int32_t stream, const uint8_t *data,
                   size_t size, void *session)
{
    (void)flags, (void)data, (void)session;
    struct client *client = nghttp2_session_get_stream_user_data(nghttp2, stream);

    client->received += size;
    return 0;
}

static int on_frame(nghttp2_session *nghttp2, const nghttp2_frame *frame, void *user)
{
    struct session *session = user;
    int32_t stream = frame->hd.stream_id;

    if (frame->hd.type == NGHTTP2_GOAWAY)
        retire(session);
    if ((frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA) ||
        !(frame->hd.flags & NGHTTP2_FLAG_END_STREAM))
        return 0;

    struct client *client = nghttp2_session_get_stream_user_data(nghttp2, stream);
    arrivals_finish(session->run, client, client->status);
    if (!nghttp2_session_get_stream_local_close(nghttp2, stream))
        return nghttp2_submit_rst_stream(nghttp2, 0, stream, NGHTTP2_CANCEL);
    return 0;
}

static int on_stream_close(nghttp2_session *nghttp2, int32_t stream, uint32_t error, void *user)
{
    struct session *session = user;
    struct client *client = nghttp2_session_get_stream_user_data(nghttp2, stream);

    if (client->outcome == PENDING && error == NGHTTP2_REFUSED_STREAM && session->channel == NULL)
        start(session->run, client);
    else
        arrivals_finish(session->run, client, BROKEN);
    return 0;
}

static struct session *open_session(struct run *run)
{
    struct session *session = connection_open(run, sizeof(*session));
    nghttp2_settings_entry window = {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, WINDOW_BYTES};
    nghttp2_session_callbacks *callbacks;

    must(nghttp2_session_callbacks_new(&callbacks), "callbacks_new");
    nghttp2_session_callbacks_set_send_callback(callbacks, on_send);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);
    must(nghttp2_session_client_new(&session->nghttp2, callbacks, session), "client_new");
    nghttp2_session_callbacks_del(callbacks);

    must(nghttp2_submit_settings(session->nghttp2, 0, &window, 1), "submit_settings");
    must(nghttp2_session_set_local_window_size(session->nghttp2, 0, 0, WINDOW_BYTES), "window");
    session->run = run;
    return session;
}

/* Zeros, which in a gRPC call are one message. */
static ssize_t read_body(nghttp2_session *nghttp2, int32_t stream, uint8_t *out, size_t room,
                         uint32_t *flags, nghttp2_data_source *source, void *user)
{
    (void)nghttp2, (void)stream;
    const struct session *session = user;
    struct client *client = source->ptr;
    size_t prefix_size = session->run->is_grpc ? GRPC_PREFIX_BYTES : 0;
    size_t left = prefix_size + client->upload_bytes - client->sent;
    size_t size = MIN(room, left);

    memset(out, 0, size);
    for (size_t at = client->sent; at < MIN(prefix_size, client->sent + size); at++)
        out[at - client->sent] = (uint8_t)((uint64_t)client->upload_bytes >> 8 * (4 - at));
    client->sent += size;
    if (size == left)
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    return (ssize_t)size;
}

static nghttp2_nv field(const char *name, const char *value)
{
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), 0};
}

static void submit(struct session *session, struct client *client)
{
    const struct run *run = session->run;
    bool has_body = run->is_grpc || client->upload_bytes > 0;
    nghttp2_data_provider body = {{.ptr = client}, read_body};
    char timeout[32];

    snprintf(timeout, sizeof(timeout), "%llum", (unsigned long long)(run->patience_ns / NS_PER_MS));
    const nghttp2_nv fields[] = {
        field(":method", has_body ? "POST" : "GET"),
        field(":scheme", "http"),
        field(":authority", "localhost"),
        field(":path", client->path),
        field("content-type", "application/grpc"),
        field("te", "trailers"),
        field("grpc-timeout", timeout),
    };
    client->sent = 0;
    client->connection = &session->connection;
    client->stream = nghttp2_submit_request(session->nghttp2, NULL, fields, run->is_grpc ? 7 : 4,
                                            has_body ? &body : NULL, client);
    must(client->stream, "submit_request");
}

static void start(struct run *run, struct client *client)
{
    if (run->channels > MAX_CHANNELS)
        errx(2, "at most %d channels", MAX_CHANNELS);
    struct session **channel = &channels[(size_t)(client - run->clients) % run->channels];
    if (*channel == NULL) {
        *channel = open_session(run);
        (*channel)->channel = channel;
    }
    submit(*channel, client);
    must(nghttp2_session_send((*channel)->nghttp2), "session_send");
}

static void end_session(struct run *run, struct session *session)
{
    for (size_t i = run->oldest; i < run->started; i++)
        if (run->clients[i].connection == &session->connection)
            arrivals_finish(run, &run->clients[i], BROKEN);
    retire(session);
    nghttp2_session_del(session->nghttp2);
    connection_close(&session->connection);
}

static void advance(struct run *run, struct connection *connection)
{
    static uint8_t block[BLOCK_BYTES];
    struct session *session = (struct session *)connection;
    ssize_t size;

    while ((size = connection_read(connection, block, sizeof(block))) > 0)
        must((int)nghttp2_session_mem_recv(session->nghttp2, block, (size_t)size), "mem_recv");
    must(nghttp2_session_send(session->nghttp2), "session_send");
    if (size < 0 || !(nghttp2_session_want_read(session->nghttp2) ||
                      nghttp2_session_want_write(session->nghttp2)))
        end_session(run, session);
}

static void leave(struct client *client)
{
    struct session *session = (struct session *)client->connection;

    must(nghttp2_submit_rst_stream(session->nghttp2, 0, client->stream, NGHTTP2_CANCEL), "reset");
    must(nghttp2_session_send(session->nghttp2), "session_send");
}

const struct protocol http2 = {start, advance, leave};
