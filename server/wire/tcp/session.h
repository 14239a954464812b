/* What the files of a module's own protocol share. */
#ifndef SERVER_WIRE_TCP_SESSION_H
#define SERVER_WIRE_TCP_SESSION_H

#include "server/exchange/exchange.h"
#include "server/module/module.h"
#include "server/net/connection.h"
#include "server/route/route.h"

struct tcp {
    struct protocol protocol;
    struct exchange_wire wire;
    struct route route;
};

struct tcp_message {
    struct exchange exchange;
    struct connection *connection;
};

/* The connection's `memo` counts its messages. */
struct tcp_session {
    struct connection *connection;
    struct buffer input; /* what has been read, and is in no message's body */
    size_t used;

    struct exchange *exchange; /* NULL between messages */
    bool is_arriving;
    uint64_t length; /* 0 until the module can tell */

    size_t sent; /* of the output in hand */
    bool is_flushing;
    bool is_watched;
};

static inline struct tcp *tcp_of(const struct tcp_session *session)
{
    return CONTAINER_OF(session->connection->protocol, struct tcp, protocol);
}

static inline const tpoold_module_t *tcp_module_of(const struct tcp_session *session)
{
    return &tcp_of(session)->route.server->declared;
}

static inline enum progress tcp_close(struct tcp_session *session, enum close_reason reason)
{
    connection_close(session->connection, reason);
    return PROGRESS_CLOSED;
}

static inline enum progress tcp_refuse(struct tcp_session *session, struct exchange_refusal refusal)
{
    exchange_refuse(session->exchange, refusal);
    return PROGRESS_MOVED;
}

/* receive.c: takes one step towards the next whole message, and submits that. */
enum progress tcp_receive(struct tcp_session *session);

/* send.c: sends the exchange's output, and moves on if all of it is out. */
enum progress tcp_send(struct tcp_session *session, const struct reply *reply);

#endif
