/* What the wires that carry exchanges over a connection have in common. */
#ifndef SERVER_WIRE_WIRE_H
#define SERVER_WIRE_WIRE_H

#include "proto/compiler.h"
#include "server/exchange/exchange.h"

/* A wire's state for the process starts with this. */
struct wire {
    struct protocol protocol;
    struct exchange_wire exchanges;
};

/* For one whose own callbacks and `size` are set. Without a `wake` of its own, an exchange's gives
 * its connection a turn. */
void wire_open(struct wire *wire, struct exchanges *all);

static inline struct wire *wire_of(const struct connection *connection)
{
    return CONTAINER_OF(connection->protocol, struct wire, protocol);
}

/* Pays for what it takes to read a probe, or to say that the budget is spent. */
static inline struct budget *wire_overdraft(const struct connection *connection)
{
    return wire_of(connection)->exchanges.all->overdraft;
}

/* Gives the connection a session of zeros. On failure, closes it and returns NULL. */
void *wire_new_session(struct connection *connection, size_t size);
void wire_free_session(struct connection *connection, size_t size);

/* The connection's `memo` counts its requests, and this is the next. It holds the connection. NULL
 * for lack of memory. */
static inline struct exchange *wire_open_exchange(struct connection *connection)
{
    struct exchange *exchange =
        exchange_open(&wire_of(connection)->exchanges, &connection->peer, connection->memo + 1);

    if (exchange != NULL) {
        exchange->connection = connection;
        connection_hold(connection);
    }
    return exchange;
}

static inline void wire_submit(struct exchange *exchange)
{
    exchange_submit(exchange);
    connection_note_work(exchange->connection, exchange_is_prompt(exchange));
}

/* Detaches an exchange whose connection is closing; as refused, if that is the server's doing. */
void wire_close_exchange(struct exchange *exchange, enum close_reason reason);

/* The time as HTTP writes it. Any thread may ask; the text lasts until it asks again. */
struct span wire_date(void);

#define WIRE_MAX_PARTS 3

/* Sends the parts from byte `*sent` on, and adds to that. True once all is out. */
bool wire_send(struct connection *connection, const struct span parts[WIRE_MAX_PARTS],
               size_t *sent);

#endif
