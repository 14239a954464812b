/* A WebSocket's state, and the steps by which it ends:
 *
 *     1. its messages stop: by the client's Close, a fault, the end of input, a drain, or silence
 *     2. the handler answers those that came before
 *     3. the exchange is let go, and our Close is sent
 *     4. the client's Close is awaited for a moment, if that is still to come
 *
 * A handler that ends, and a refusal, start at 3. */
#ifndef SERVER_WIRE_WEBSOCKET_SESSION_H
#define SERVER_WIRE_WEBSOCKET_SESSION_H

#include "proto/websocket.h"
#include "server/wire/websocket/websocket.h"

/* Why messages have stopped. After any but the first two, no more frames are read. */
enum websocket_stop {
    STOP_NONE,
    STOP_BY_SERVER,
    STOP_BY_CLIENT,
    STOP_FAULT,
    STOP_END_OF_INPUT,
};

struct websocket_session {
    struct connection *connection;
    struct exchange *exchange; /* NULL once it has been let go */
    struct websocket_reader reader;
    struct buffer input;   /* that has been read, and could not yet be taken */
    struct buffer control; /* whole frames, or the rest of some, to send */
    size_t sent;           /* of the exchange's output */
    uint64_t received;     /* bytes */
    uint64_t drain_end; /* once `received` is this, a drain lets no message start; 0 before one */
    struct websocket_close close;
    enum websocket_stop stop;
    bool is_flushing;    /* the last write fell short */
    bool has_progressed; /* in this turn: any frame between messages, or some bytes of one */
};

static inline enum progress websocket_abandon(struct websocket_session *session,
                                              enum close_reason reason)
{
    connection_close(session->connection, reason);
    return PROGRESS_CLOSED;
}

/* Takes no more messages, and says what our Close will be. */
void websocket_stop(struct websocket_session *session, enum websocket_stop why,
                    struct websocket_close close);

/* Stops them if the server is draining, and none is left that had begun to arrive by then. Says
 * whether it did. Call it between messages; `has_next` if the caller holds the start of one. */
bool websocket_stop_for_drain(struct websocket_session *session, bool has_next);

/* Ends the exchange as its state and `stop` say, and queues our Close. */
enum progress websocket_let_go(struct websocket_session *session);

#endif
