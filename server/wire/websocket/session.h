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
#include "server/wire/wire.h"

/* The most that one read takes of frames whose sizes are not yet known. */
#define WEBSOCKET_READ_BYTES ((size_t)80 * 1024)

/* For the process. */
struct websocket {
    struct wire wire;
    struct spares buffers;            /* of WebSockets that are between messages */
    char input[WEBSOCKET_READ_BYTES]; /* holds something only within one call */
};

/* It can outlast its session. */
struct websocket_exchange {
    struct exchange exchange;
    uint16_t since_read; /* crossings since one for a step that reads; it stops at its maximum */
    bool had_read;       /* its `has_read` as the latest crossing began */
    enum tpoold_message_type arriving; /* of the message that has begun, if one has */
    size_t message_at;                 /* in the inbox */
};

static inline struct websocket_exchange *websocket_exchange_of(const struct exchange *exchange)
{
    return CONTAINER_OF(exchange, struct websocket_exchange, exchange);
}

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
    size_t counted;        /* the bytes of that which are in whole frames */
    uint64_t received;     /* bytes */
    uint64_t drain_end; /* once `received` is this, a drain lets no message start; 0 before one */
    struct websocket_close close;
    enum websocket_stop stop;
};

/* ---- session.c ---- */

/* Takes no more messages, and says what our Close will be. */
void websocket_stop(struct websocket_session *session, enum websocket_stop why,
                    struct websocket_close close);

/* Stops them if the server is draining, and none is left that had begun to arrive by then. Says
 * whether it did. Call it between messages; `has_next` if the caller holds the start of one. */
bool websocket_stop_for_drain(struct websocket_session *session, bool has_next);

/* Ends the exchange as its state and `stop` say, and queues our Close. */
enum progress websocket_let_go(struct websocket_session *session);

/* ---- inbox.c ---- */

/* More than the answer to one message is likely to need. */
#define INBOX_MAX_STEPS_UNREAD 10000

/* `size` may be HEAD_LENGTH_UNKNOWN. With `is_at_hand`, the wire promises to end or drop the
 * message before any other call. False if it must wait for the handler: try again after `wake` or
 * exchange_written. */
bool inbox_begin(struct exchange *exchange, enum tpoold_message_type type, int64_t size,
                 bool is_at_hand);

/* Where the message's next bytes go. Empty while it waits for room, and then `wake` follows. */
struct iovec inbox_space(struct exchange *exchange);

/* That many have been put there. */
void inbox_add(struct exchange *exchange, size_t size);

void inbox_end(struct exchange *exchange);

/* Forgets the message that has begun, if one has. */
void inbox_drop(struct exchange *exchange);

/* Sends the whole messages across the pool, if a step waits for them, and says whether it did. */
bool inbox_offer(struct exchange *exchange);

/* The wire's hooks for its exchanges. */
bool inbox_run_steps(struct tpoold_request *request);
enum crossing inbox_before_step(struct exchange *exchange);
void inbox_after_step(struct exchange *exchange);

/* Whether a step is in the pool with messages. */
static inline bool inbox_is_being_read(const struct exchange *exchange)
{
    return exchange_is_lent(exchange) && websocket_exchange_of(exchange)->since_read == 0;
}

/* Whether the handler has taken too many steps since it last read. */
static inline bool inbox_is_neglected(const struct exchange *exchange)
{
    return websocket_exchange_of(exchange)->since_read >= INBOX_MAX_STEPS_UNREAD;
}

/* Whether the handler has ever asked for a message, as far as the loop can know. */
static inline bool inbox_has_reader(const struct exchange *exchange)
{
    return exchange_is_lent(exchange) ? websocket_exchange_of(exchange)->had_read
                                      : exchange->request.state.has_read;
}

/* Whether no step is running, and the handler has had every message or has never asked for one. */
bool inbox_is_settled(const struct exchange *exchange);

/* ---- send.c ---- */

enum progress websocket_send(struct websocket_session *session);

/* For output that has all been sent, or dropped. */

/* ---- receive.c ---- */

/* Makes one read at most. */
enum progress websocket_receive(struct websocket_session *session);

#endif
