/* Reads a request's body, by its length or in chunks, into its exchange. What an exchange has not
 * taken when it ends is read and dropped, so that the connection can go on. */
#include "server/wire/http1/session.h"

#include "proto/http_reply.h"

#define DROP_BYTES ((size_t)64 * 1024)

const struct http_error http1_cut_short = {400, "the request ended before it was complete"};

/* Some of a body's bytes, as they were found in a run of input. */
struct piece {
    struct span bytes;
    struct span trailers;
    struct span rest; /* of the input, which follows the body */
    enum http_result result;
};

/* Chunks are decoded in place. */
static struct piece decode(struct session *session, char *data, size_t size)
{
    struct session_body *body = &session->body;
    struct span input = {data, size};

    if (!body->is_chunked) {
        size = MIN(size, body->bytes_left);
        body->bytes_left -= size;
        return (struct piece){.bytes = {data, size},
                              .rest = span_after(input, size),
                              .result = body->bytes_left == 0 ? HTTP_DONE : HTTP_MORE};
    }

    bool keeps_framing =
        body->receiver != NULL && exchange_keeps_framing(&body->receiver->exchange);
    struct http_chunked_io io = {
        .input = input,
        .output = keeps_framing ? NULL : data,
        .max_body_bytes = body->limit,
        .max_trailer_bytes = session_config(session)->max_header_bytes,
    };
    enum http_result result = http_chunked_decode(&body->chunks, &io);
    return (struct piece){span_between(data, keeps_framing ? io.input.data : io.output),
                          io.trailers, io.input, result};
}

/* False if the body is bad and there is nobody to refuse. */
static bool deliver(struct session *session, struct piece piece)
{
    struct http1_exchange *receiver = session->body.receiver;

    if (piece.result == HTTP_DONE) {
        session->expects = INPUT_HEAD;
        session->body.receiver = NULL;
    }
    if (receiver == NULL)
        return piece.result != HTTP_BAD;

    struct exchange *exchange = &receiver->exchange;
    if (piece.result == HTTP_BAD)
        exchange_refuse(exchange, exchange_refusal_for(session->body.chunks.error));
    exchange_add_trailers(exchange, piece.trailers);
    exchange_add_body(exchange, piece.bytes);
    if (piece.result == HTTP_DONE)
        exchange_end_body(exchange);
    return true;
}

void http1_body_begin(struct session *session, const struct http_head *head)
{
    struct http1_exchange *request = session->last;
    size_t available = session_unused(session).size;

    session->expects = INPUT_BODY;
    session->body = (struct session_body){
        .receiver = request,
        .owes_continue = head->expects_continue && available == 0,
        .is_chunked = head->chunked,
        .bytes_left = head->content_length,
        .limit = exchange_body_limit(&request->exchange),
    };
    request->closes_if_unread = session->body.owes_continue ||
                                head->content_length > session_config(session)->max_body_bytes;
    if (available > 0 && !exchange_is_refused(&request->exchange)) {
        struct piece piece = decode(session, session->input.data + session->used, available);
        session->used += available - piece.rest.size;
        deliver(session, piece);
    }
}

void http1_body_invite(struct session *session)
{
    struct session_body *body = &session->body;

    if (body->is_invited || body->receiver == NULL ||
        !exchange_invites_body(&body->receiver->exchange))
        return;

    body->is_invited = true;
    if (body->owes_continue && !exchange_has_sent_head(&body->receiver->exchange) &&
        !session->has_knocked)
        session->ahead = span_iovec(SPAN(HTTP_CONTINUE));
    body->owes_continue = false;
}

static enum progress read_into(struct session *session, struct iovec space)
{
    struct session_body *body = &session->body;
    size_t size = MIN(space.iov_len, body->is_chunked ? BODY_PIECE_BYTES : body->bytes_left);
    ssize_t count = connection_read(session->connection, space.iov_base, size);

    if (count == IO_FAILED)
        return session_close(session, CLOSE_BROKEN);
    if (count == IO_AGAIN)
        return PROGRESS_STUCK;
    if (count == 0 && body->receiver == NULL)
        return session_linger(session);
    if (count == 0) {
        exchange_refuse(&body->receiver->exchange, exchange_refusal_for(&http1_cut_short));
        return PROGRESS_MOVED;
    }

    /* What follows the body is saved first, as delivering may free the space. */
    struct piece piece = decode(session, space.iov_base, (size_t)count);
    if (piece.result == HTTP_DONE &&
        !buffer_append(&session->input, piece.rest.data, piece.rest.size)) {
        if (body->receiver == NULL)
            return session_linger(session);
        exchange_refuse(&body->receiver->exchange, exchange_no_memory);
        return PROGRESS_MOVED;
    }

    connection_note_progress(session->connection);
    return deliver(session, piece) ? PROGRESS_MOVED : session_linger(session);
}

static enum progress drop(struct session *session)
{
    char dropped[DROP_BYTES];

    return read_into(session, (struct iovec){dropped, sizeof(dropped)});
}

enum progress http1_body_read(struct session *session)
{
    struct connection *connection = session->connection;
    struct http1_exchange *receiver = session->body.receiver;

    if (!connection_has_input(connection) || (receiver != NULL && !session->body.is_invited) ||
        !connection_admit(connection))
        return PROGRESS_STUCK;
    if (receiver == NULL)
        return drop(session);
    if (exchange_is_refused(&receiver->exchange))
        return PROGRESS_STUCK;

    struct iovec space = exchange_body_space(&receiver->exchange);
    if (space.iov_len > 0)
        return read_into(session, space);
    return exchange_is_refused(&receiver->exchange) ? PROGRESS_MOVED : PROGRESS_STUCK;
}

bool http1_body_give_up(struct session *session)
{
    struct session_body *body = &session->body;
    uint64_t most = session_config(session)->max_body_bytes;

    if (body->limit - body->chunks.body_bytes > most)
        body->limit = body->chunks.body_bytes + most;
    return !body->owes_continue && body->bytes_left <= most;
}
