#include "server/wire/wire.h"

#include "proto/http_reply.h"

static void wake(struct exchange *exchange)
{
    connection_resume(exchange->connection);
}

static void release(struct exchange *exchange)
{
    connection_drop(exchange->connection);
}

void wire_open(struct wire *wire, struct exchanges *all)
{
    wire->protocol.service = all->service;
    wire->protocol.class = all->class;
    wire->exchanges.release = release;
    if (wire->exchanges.wake == NULL)
        wire->exchanges.wake = wake;
    exchanges_add_wire(all, &wire->exchanges);
}

void *wire_new_session(struct connection *connection, size_t size)
{
    connection->session = budget_alloc(wire_overdraft(connection), size);
    if (connection->session == NULL)
        connection_close(connection, CLOSE_NO_MEMORY);
    return connection->session;
}

void wire_free_session(struct connection *connection, size_t size)
{
    budget_free(wire_overdraft(connection), connection->session, size);
    connection->session = NULL;
}

void wire_close_exchange(struct exchange *exchange, enum close_reason reason)
{
    static const struct exchange_refusal drain_timeout = {
        REFUSAL_DRAIN_TIMEOUT, 503, "the server stopped, and --drain-timeout had passed"};

    if (reason == CLOSE_DRAIN_TIMEOUT)
        exchange_refuse(exchange, drain_timeout);
    else if (reason == CLOSE_NO_MEMORY)
        exchange_refuse(exchange, exchange_no_memory);
    exchange_detach(exchange);
}

bool wire_send(struct connection *connection, const struct span parts[WIRE_MAX_PARTS], size_t *sent)
{
    struct iovec rest[WIRE_MAX_PARTS];
    size_t skip = *sent;
    size_t size = 0;
    int count = 0;

    for (int i = 0; i < WIRE_MAX_PARTS; i++) {
        if (skip < parts[i].size)
            rest[count++] = span_iovec(span_after(parts[i], skip));
        skip -= MIN(skip, parts[i].size);
        size += parts[i].size;
    }

    int result = connection_send(connection, rest, count);
    for (*sent = size; count > 0; count--)
        *sent -= rest[count - 1].iov_len;
    return result == 0;
}

struct span wire_date(void)
{
    static _Thread_local time_t cached_at;
    static _Thread_local char text[HTTP_DATE_BYTES];
    time_t now = time(NULL);

    if (now != cached_at) {
        http_put_date(text, now);
        cached_at = now;
    }
    return (struct span){text, sizeof(text)};
}
