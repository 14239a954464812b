/* Finds the messages in the input. One that is not whole gathers in its exchange's body. */
#include "server/wire/tcp/session.h"

#define FIRST_READ_BYTES ((size_t)4096)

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
    struct exchange *exchange = exchange_open(&tcp->wire, &connection->peer, ++connection->memo);
    if (exchange == NULL)
        return false;

    CONTAINER_OF(exchange, struct tcp_message, exchange)->connection = connection;
    connection_hold(connection);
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
        return tcp_close(session, CLOSE_NO_MEMORY);
    return tcp_refuse(session, refusal);
}

static enum progress add_to_message(struct tcp_session *session, struct span bytes)
{
    struct exchange *exchange = session->exchange;

    exchange_add_body(exchange, bytes);
    connection_restart_deadline(session->connection, DEADLINE_NONE);
    if (session->length > exchange_body_limit(exchange))
        return tcp_refuse(session, too_long);
    if (exchange_is_refused(exchange) || session->length == 0 ||
        exchange_body_so_far(exchange).size < session->length)
        return PROGRESS_MOVED;

    session->is_arriving = false;
    exchange_end_body(exchange);
    exchange_submit(exchange);
    return PROGRESS_MOVED;
}

static enum progress begin_message(struct tcp_session *session)
{
    struct span bytes = span_after(buffer_span(&session->input), session->used);
    int64_t length = tcp_module_of(session)->tcp_length(bytes.data, bytes.size, 0);

    if (length < 0)
        return refuse_input(session, bad_message);
    if (!open_message(session, length > 0 ? length : HEAD_LENGTH_UNKNOWN))
        return tcp_close(session, CLOSE_NO_MEMORY);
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
        return tcp_close(session, CLOSE_FINISHED);
    if (count < 0)
        return count == IO_AGAIN ? PROGRESS_STUCK : PROGRESS_CLOSED;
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
        return count == IO_AGAIN ? PROGRESS_STUCK : PROGRESS_CLOSED;

    struct span fresh = {space.iov_base, (size_t)count};
    return session->length > 0 ? add_to_message(session, fresh) : measure_more(session, fresh);
}

enum progress tcp_receive(struct tcp_session *session)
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
