#include "server/wire/tcp/messages.h"

#include <stdlib.h>

#include "server/module/module.h"
#include "server/wire/wire.h"

#define FIRST_READ_BYTES ((size_t)4096)

struct tcp {
    struct wire wire;
    struct route route;
};

struct tcp_session {
    struct connection *connection;
    struct buffer input; /* what has been read, and is in no message's body */
    size_t used;

    struct exchange *exchange; /* NULL between messages */
    bool is_arriving;
    uint64_t length; /* 0 until the module can tell */

    size_t sent; /* of the output in hand */
};

static struct tcp *tcp_of(const struct tcp_session *session)
{
    return CONTAINER_OF(wire_of(session->connection), struct tcp, wire);
}

static const tpoold_module_t *tcp_module_of(const struct tcp_session *session)
{
    return &tcp_of(session)->route.server->declared;
}

static enum progress tcp_refuse(struct tcp_session *session, struct exchange_refusal refusal)
{
    exchange_refuse(session->exchange, refusal);
    return PROGRESS_MOVED;
}

/* ---- Finding the messages. One that is not whole gathers in its exchange's body. ---- */

static const struct exchange_refusal bad_message = {
    REFUSAL_BAD_REQUEST, 400, "the module's tcp_length found no message in the input"};
static const struct exchange_refusal cut_short = {REFUSAL_BAD_REQUEST, 400,
                                                  "the input ended within a message"};
static const struct exchange_refusal too_long = {REFUSAL_TOO_LARGE, 413,
                                                 "the message is larger than --max-body"};

/* `length` is as in struct head. False for lack of memory. */
static bool open_message(struct tcp_session *session, int64_t length)
{
    struct connection *connection = session->connection;
    struct tcp *tcp = tcp_of(session);
    struct exchange *exchange = wire_open_exchange(connection);
    if (exchange == NULL)
        return false;

    connection->memo++;
    *exchange_head(exchange) = (struct head){.protocol = "TCP",
                                             .method = tcp->route.method,
                                             .target = tcp->route.path,
                                             .path = tcp->route.path,
                                             .query = SPAN(""),
                                             .fields = SPAN(""),
                                             .length = length};
    exchange_set_route(exchange, &tcp->route);
    session->exchange = exchange;
    session->is_arriving = true;
    session->length = (uint64_t)MAX(length, 0);
    return true;
}

/* A refusal needs a message to belong to. */
static enum progress refuse_input(struct tcp_session *session, struct exchange_refusal refusal)
{
    if (!open_message(session, 0))
        return connection_close(session->connection, CLOSE_NO_MEMORY);
    return tcp_refuse(session, refusal);
}

static enum progress add_to_message(struct tcp_session *session, struct span bytes)
{
    struct exchange *exchange = session->exchange;

    exchange_add_body(exchange, bytes);
    connection_note_progress(session->connection);
    if (session->length > exchange_body_limit(exchange))
        return tcp_refuse(session, too_long);
    if (exchange_is_refused(exchange) || session->length == 0 ||
        exchange_body_so_far(exchange).size < session->length)
        return PROGRESS_MOVED;

    session->is_arriving = false;
    exchange_end_body(exchange);
    wire_submit(exchange);
    return PROGRESS_MOVED;
}

static enum progress begin_message(struct tcp_session *session)
{
    struct span bytes = span_after(buffer_span(&session->input), session->used);
    int64_t length = tcp_module_of(session)->tcp_length(bytes.data, bytes.size, 0);

    if (length < 0)
        return refuse_input(session, bad_message);
    if (!open_message(session, length > 0 ? length : HEAD_LENGTH_UNKNOWN))
        return connection_close(session->connection, CLOSE_NO_MEMORY);
    if (length > 0)
        bytes.size = MIN(bytes.size, (uint64_t)length);
    exchange_admit(session->exchange);
    add_to_message(session, bytes);

    session->used += bytes.size;
    if (session->used == session->input.size) {
        session->used = 0;
        buffer_free(&session->input);
    }
    return PROGRESS_MOVED;
}

static enum progress read_input(struct tcp_session *session)
{
    struct buffer *input = &session->input;

    if (!buffer_grow_to(input, FIRST_READ_BYTES))
        return refuse_input(session, exchange_no_memory);

    ssize_t count = connection_read(session->connection, input->data, input->capacity);
    if (count == 0)
        return connection_close(session->connection, CLOSE_FINISHED);
    if (count < 0)
        return PROGRESS_STUCK;
    input->size = (size_t)count;
    return PROGRESS_MOVED;
}

/* `fresh` lies just after the body so far. What is past the message's end goes back to the input,
 * and that may include earlier bytes, if only the next message's start shows the end. */
static enum progress measure_more(struct tcp_session *session, struct span fresh)
{
    size_t seen = exchange_body_so_far(session->exchange).size;
    struct span all = {fresh.data - seen, seen + fresh.size};
    int64_t length = tcp_module_of(session)->tcp_length(all.data, all.size, seen);

    if (length < 0)
        return tcp_refuse(session, bad_message);
    session->length = (uint64_t)length;
    if (length == 0 || session->length >= all.size)
        return add_to_message(session, fresh);

    struct span rest = span_after(all, session->length);
    if (!buffer_append(&session->input, rest.data, rest.size))
        return tcp_refuse(session, exchange_no_memory);
    exchange_shorten_body(session->exchange, MIN(seen, session->length));
    fresh.size -= MIN(fresh.size, rest.size);
    return add_to_message(session, fresh);
}

static enum progress read_more(struct tcp_session *session)
{
    struct exchange *exchange = session->exchange;
    struct iovec space = exchange_body_space(exchange);
    if (space.iov_len == 0)
        return exchange_is_refused(exchange) ? PROGRESS_MOVED : PROGRESS_STUCK;

    /* Reading past the end must leave only a small rest. */
    uint64_t wanted = session->length > 0 ? session->length - exchange_body_so_far(exchange).size
                                          : BUDGET_SMALL_BYTES;
    ssize_t count =
        connection_read(session->connection, space.iov_base, MIN(space.iov_len, wanted));
    if (count == 0)
        return tcp_refuse(session, cut_short);
    if (count < 0)
        return PROGRESS_STUCK;

    struct span fresh = {space.iov_base, (size_t)count};
    return session->length > 0 ? add_to_message(session, fresh) : measure_more(session, fresh);
}

/* Takes one step towards the next whole message, and submits that. */
static enum progress receive(struct tcp_session *session)
{
    bool has_unused = session->input.size > 0;

    if ((session->exchange != NULL && !session->is_arriving) ||
        (!has_unused && !connection_has_input(session->connection)) ||
        !connection_admit(session->connection))
        return PROGRESS_STUCK;
    if (session->exchange != NULL)
        return read_more(session);
    return has_unused ? begin_message(session) : read_input(session);
}

/* ---- Sending a reply as its handler wrote it, or a refusal in the module's words ---- */

/* A connection's last bytes are made anew for each attempt to send them. */
static enum progress send_refusal(struct tcp_session *session, const char *reason)
{
    const tpoold_module_t *module = tcp_module_of(session);
    char bytes[TPOOLD_REFUSAL_BYTES];
    size_t size = module->tcp_refusal != NULL ? module->tcp_refusal(reason, bytes) : 0;
    const struct span parts[WIRE_MAX_PARTS] = {{bytes, MIN(size, sizeof(bytes))}};

    if (!wire_send(session->connection, parts, &session->sent))
        return PROGRESS_STUCK;
    exchange_sent(session->exchange, 0);
    exchange_written(session->exchange);
    return connection_linger(session->connection);
}

static enum progress send_reply(struct tcp_session *session, const struct reply *reply)
{
    struct exchange *exchange = session->exchange;
    const struct span parts[WIRE_MAX_PARTS] = {buffer_span(&reply->body), reply->borrowed};
    bool is_final = reply->is_last && reply->ending == REPLY_CLOSE;
    size_t before = session->sent;
    bool is_out = wire_send(session->connection, parts, &session->sent);

    if (is_out || session->sent > before)
        exchange_sent(exchange, session->sent - before);
    if (!is_out)
        return PROGRESS_STUCK;

    session->sent = 0;
    connection_note_progress(session->connection);
    exchange_written(exchange);
    if (is_final)
        return connection_linger(session->connection);
    if (exchange_is_done(exchange)) {
        session->exchange = NULL;
        exchange_detach(exchange);
    }
    return PROGRESS_MOVED;
}

static enum progress send_output(struct tcp_session *session, const struct reply *reply)
{
    struct exchange *exchange = session->exchange;
    const char *reason = exchange_failure_word(exchange);

    if (reason == NULL)
        return send_reply(session, reply);
    if (exchange_bytes_sent(exchange) == 0)
        return send_refusal(session, reason);

    /* Only a reset shows that a reply is unfinished. */
    exchange_written(exchange);
    return connection_close(session->connection, CLOSE_ABORTED);
}

/* ---- Turns ---- */

static enum progress advance(struct connection *connection)
{
    struct stats_gauges *gauges = connection->protocol->service->gauges;
    struct tcp_session *session = connection->session;

    if (session == NULL) {
        if ((session = wire_new_session(connection, sizeof(*session))) == NULL)
            return PROGRESS_CLOSED;
        session->connection = connection;
        session->input.budget = &connection->protocol->service->budget;
    }
    if (session->exchange == NULL || exchange_output(session->exchange) == NULL)
        return receive(session);

    stats_mark_send(gauges);
    enum progress result = send_output(session, exchange_output(session->exchange));
    stats_mark_send(gauges);
    return result;
}

static void free_session(struct tcp_session *session)
{
    buffer_free(&session->input);
    wire_free_session(session->connection, sizeof(*session));
}

static enum deadline rest(struct connection *connection)
{
    struct tcp_session *session = connection->session;

    if (session->exchange != NULL && session->exchange->state == EXCHANGE_WAITING)
        connection_watch_client(connection);
    if (session->exchange != NULL)
        return exchange_needs_body(session->exchange) ? DEADLINE_IO : DEADLINE_NONE;
    if (session->input.size == 0)
        free_session(session);
    return DEADLINE_IDLE;
}

static enum progress expire(struct connection *connection)
{
    static const struct exchange_refusal stalled = {
        REFUSAL_CLIENT_TIMEOUT, 408, "the message stalled for longer than --io-timeout"};
    struct tcp_session *session = connection->session;

    if (session == NULL || session->exchange == NULL)
        return connection_close(connection, CLOSE_QUIET);
    return tcp_refuse(session, stalled);
}

static void close_session(struct connection *connection, enum close_reason reason)
{
    struct tcp_session *session = connection->session;
    if (session == NULL)
        return;

    if (session->exchange != NULL)
        wire_close_exchange(session->exchange, reason);
    free_session(session);
}

struct protocol *tcp_messages_new(struct exchanges *all, tpoold_server_t *module)
{
    struct tcp *tcp = malloc(sizeof(*tcp));
    if (tcp == NULL)
        return NULL;

    *tcp = (struct tcp){
        .wire = {{.advance = advance, .rest = rest, .expire = expire, .close = close_session},
                 {.size = sizeof(struct exchange)}},
        .route = {.method = SPAN("TCP"),
                  .path = SPAN("/"),
                  .handler = module->declared.tcp_handler,
                  .flags = ROUTE_PLAIN | ROUTE_MESSAGE,
                  .owner = module->file,
                  .server = module,
                  .label = "tcp"},
    };
    wire_open(&tcp->wire, all);
    return &tcp->wire.protocol;
}
