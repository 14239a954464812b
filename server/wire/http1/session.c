#include "server/wire/http1/session.h"

struct session *session_new(struct connection *connection)
{
    struct spare *spare = spares_take(&http1_of(connection)->sessions);
    struct session *session = spare != NULL ? CONTAINER_OF(spare, struct session, spare)
                                            : wire_new_session(connection, sizeof(*session));

    if (session == NULL)
        return NULL;
    session->refusal_bytes.budget = wire_overdraft(connection);
    zero_small(session, offsetof(struct session, connection));
    session->connection = connection;
    connection->session = session;
    return session;
}

void session_free(struct session *session)
{
    session->connection->session = NULL;
    buffer_recycle(&session->input);
    if (session->has_refusal)
        buffer_free(&session->refusal_bytes);
    spares_put(&http1_of(session->connection)->sessions, &session->spare);
}

enum progress session_switch(struct session *session, struct protocol *successor)
{
    struct connection *connection = session->connection;
    struct span leftover = session_unused(session);
    struct buffer input = session->input;
    struct exchange *upgraded = session->first != NULL ? session_take_exchange(session) : NULL;

    session->input = (struct buffer){0};
    session_free(session);
    connection->session = upgraded;
    connection_switch(connection, successor, leftover);
    buffer_free(&input);
    return PROGRESS_CLOSED;
}

void session_destroy(struct spare *spare)
{
    struct session *session = CONTAINER_OF(spare, struct session, spare);

    buffer_free(&session->input);
    budget_free(session->refusal_bytes.budget, session, sizeof(*session));
}

/* The exchange may outlast the session, so it gets a copy. */
static bool copy_head(struct exchange *exchange, const struct session *session)
{
    const struct http_head *parsed = &session->head;
    struct head *head = exchange_head(exchange);
    bool is_whole = session->parsed == HTTP_DONE;
    size_t size = is_whole ? parsed->size
                           : MAX(parsed->method.offset + parsed->method.size,
                                 parsed->target.offset + parsed->target.size);

    head->is_head = parsed->is_head;
    if (size == 0 || !buffer_append(&exchange->head_bytes, session_unused(session).data, size))
        return false;
    if (is_whole)
        head_describe(head, parsed, exchange->head_bytes.data);
    else
        head_name(head, parsed, exchange->head_bytes.data);
    return is_whole;
}

struct http1_exchange *session_open_exchange(struct session *session)
{
    struct connection *connection = session->connection;
    struct exchange *exchange = wire_open_exchange(connection);
    if (exchange == NULL)
        return NULL;

    struct http1_exchange *request = http1_exchange_of(exchange);
    request->terms = (struct frame_terms){session->head.minor_version, session->head.keep_alive,
                                          session->head.is_head};
    request->asks_to_close = !session->head.keep_alive;
    request->has_successor = false;
    request->closes_if_unread = false;
    request->next = NULL;

    if (copy_head(exchange, session))
        exchange_set_head(exchange);
    else if (session->parsed == HTTP_DONE)
        exchange_refuse(exchange, exchange_no_memory);
    return request;
}

void session_add_exchange(struct session *session, struct http1_exchange *request)
{
    *(session->last == NULL ? &session->first : &session->last->next) = request;
    session->last = request;
    session->connection->memo++;
    session->used += session->head.size;
    session->head = (struct http_head){0};
    session->parsed = HTTP_MORE;
}

struct exchange *session_take_exchange(struct session *session)
{
    struct http1_exchange *request = session->first;

    session->first = request->next;
    if (session->first == NULL)
        session->last = NULL;
    if (session->body.receiver == request)
        session->body.receiver = NULL;
    session->has_knocked = false;
    session->is_in_chunks = false;
    return &request->exchange;
}
