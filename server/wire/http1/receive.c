/* From a connection's bytes to submitted exchanges. */
#include "server/wire/http1/session.h"

#define FIRST_READ_BYTES ((size_t)2048)

/* Looks at no byte twice, so it may be asked often. */
static inline enum http_result parse_head(struct session *session)
{
    struct span input = session_unused(session);

    if (session->parsed == HTTP_MORE && input.size > 0)
        session->parsed = http_head_parse(&session->head, input.data, input.size,
                                          session_config(session)->max_header_bytes);
    return session->parsed;
}

RARE enum progress http1_refuse_head(struct session *session, struct exchange_refusal refusal)
{
    struct http1_exchange *request = session_open_exchange(session);
    if (request == NULL)
        return session_close(session, CLOSE_NO_MEMORY);

    session_add_exchange(session, request);
    exchange_refuse(&request->exchange, refusal);
    session->used = 0;
    buffer_free(&session->input);
    return PROGRESS_MOVED;
}

static void accept_request(struct session *session, struct http1_exchange *request)
{
    bool has_body = session->head.chunked || session->head.content_length > 0;
    struct http_head head;

    if (has_body)
        head = session->head;
    session_add_exchange(session, request);
    if (!exchange_is_refused(&request->exchange))
        exchange_admit(&request->exchange);
    if (has_body)
        http1_body_begin(session, &head);
    else
        exchange_end_body(&request->exchange);
}

/* Takes the next request too if it is whole, sound and quick. */
static bool extend_batch(struct session *session)
{
    const struct http_head *head = &session->head;

    if (head->chunked || head->content_length > session_unused(session).size - head->size)
        return false;

    struct http1_exchange *request = session_open_exchange(session);
    if (request == NULL)
        return false;
    if (exchange_is_refused(&request->exchange) || !exchange_is_quick(&request->exchange)) {
        exchange_drop(&request->exchange);
        return false;
    }
    accept_request(session, request);
    return exchange_is_ready(&request->exchange);
}

/* Whether the head of another request has been read. What follows an upgrade may be no head. */
static bool look_ahead(struct session *session)
{
    struct http1_exchange *last = session->last;

    last->has_successor = session->expects == INPUT_HEAD &&
                          !exchange_head(&last->exchange)->asks_for_websocket &&
                          parse_head(session) == HTTP_DONE;
    return last->has_successor && last->terms.keep_alive;
}

static void gather_batch(struct session *session)
{
    struct http1_exchange *first = session->first;

    if (!look_ahead(session)) {
        if (session_unused(session).size == 0 && !exchange_runs_on_loop(&first->exchange) &&
            connection_should_move(session->connection, false))
            first->terms.keep_alive = false;
        return;
    }
    for (int count = 1; count < SESSION_BATCH && exchange_is_quick(&first->exchange); count++) {
        if (!extend_batch(session) || !look_ahead(session))
            break;
    }
}

static enum progress submit(struct session *session)
{
    struct http1_exchange *request = session->first;

    if (request->next == NULL)
        gather_batch(session);
    wire_submit(&request->exchange);
    for (; request->next != NULL && exchange_is_ready(&request->next->exchange);
         request = request->next)
        exchange_follow(&request->next->exchange, &request->exchange);

    /* What has gone to the pool whole has nothing to do until it is woken. */
    bool is_away = exchange_is_lent(&session->first->exchange) && session->expects == INPUT_HEAD;
    return is_away && !http1_has_output(session) ? PROGRESS_STUCK : PROGRESS_MOVED;
}

/* A head doubles its room. */
static bool make_room(struct session *session)
{
    struct buffer *input = &session->input;
    struct budget *budget = wire_of(session->connection)->exchanges.all->budget;

    if (session->used > 0)
        buffer_remove(input, 0, session->used);
    session->used = 0;
    if (input->capacity > 0 && input->capacity - input->size > input->capacity / 4)
        return true;

    input->budget = input->capacity == 0 ? wire_overdraft(session->connection) : budget;
    bool grew = buffer_grow_to(input, MAX(input->capacity * 2, FIRST_READ_BYTES));
    input->budget = budget;
    return grew || input->size < input->capacity;
}

static enum progress read_head(struct session *session)
{
    struct connection *connection = session->connection;
    struct buffer *input = &session->input;

    if (!connection_has_input(connection))
        return PROGRESS_STUCK;
    if (!make_room(session))
        return http1_refuse_head(session, exchange_no_memory);

    ssize_t count =
        connection_read(connection, input->data + input->size, input->capacity - input->size);
    if (count < 0)
        return PROGRESS_STUCK;
    if (count == 0 && input->size == 0)
        return session_close(session, CLOSE_FINISHED);
    if (count == 0)
        return http1_refuse_head(session, exchange_refusal_for(&http1_cut_short));
    input->size += (size_t)count;
    return PROGRESS_MOVED;
}

/* Its first line is a request of a version that the parser refuses. */
static bool is_http2_preface(const struct session *session)
{
    return session->connection->memo == 0 &&
           http1_of(session->connection)->successors.http2 != NULL &&
           span_starts_with(session_unused(session), SPAN("PRI * HTTP/2.0\r\n"));
}

/* Empty lines alone, as some clients send after a body, begin no request. */
static void skip_empty_lines(struct session *session)
{
    if (session->head.size > 0 && session->head.method.size == 0 &&
        session->head.size == session_unused(session).size) {
        session->used = session->input.size;
        session->head = (struct http_head){0};
    }
}

static enum progress receive_head(struct session *session)
{
    enum http_result result;

    while ((result = parse_head(session)) == HTTP_MORE) {
        skip_empty_lines(session);

        enum progress progress = read_head(session);
        if (progress != PROGRESS_MOVED || session->first != NULL)
            return progress;
    }
    if (result == HTTP_BAD && is_http2_preface(session))
        return session_switch(session, http1_of(session->connection)->successors.http2);
    if (result == HTTP_BAD)
        return http1_refuse_head(session, exchange_refusal_for(session->head.error));

    struct http1_exchange *request = session_open_exchange(session);
    if (request == NULL)
        return session_close(session, CLOSE_NO_MEMORY);
    accept_request(session, request);
    return exchange_is_ready(&request->exchange) ? submit(session) : PROGRESS_MOVED;
}

static RARE enum progress ignore_input(struct session *session)
{
    char dropped[4096];
    ssize_t count = connection_read(session->connection, dropped, sizeof(dropped));

    if (count == 0)
        return session_close(session, CLOSE_FINISHED);
    return count < 0 ? PROGRESS_STUCK : PROGRESS_MOVED;
}

enum progress http1_receive(struct session *session)
{
    if (session->expects == INPUT_IGNORED)
        return ignore_input(session);
    if (session->first != NULL && exchange_is_ready(&session->first->exchange))
        return submit(session);
    if (session->expects == INPUT_BODY)
        return http1_body_read(session);
    return connection_admit(session->connection) ? receive_head(session) : PROGRESS_STUCK;
}
