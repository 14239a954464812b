/* A connection, as a protocol sees it. It belongs to the loop: no other thread may touch it, but
 * for reading `peer`. No call blocks. The memory of one that is closed lasts until the end of the
 * pass.
 *
 * Its client is open, has ended its input, or is gone. No read or write closes the connection. Once
 * the client is gone, the protocol has one more turn, to take what was sent before; and then the
 * connection is closed for it. */
#ifndef SERVER_NET_CONNECTION_H
#define SERVER_NET_CONNECTION_H

#include <event2/event.h>
#include <event2/event_struct.h>

#include "proto/span.h"
#include "server/net/pace.h"
#include "server/net/transport.h"
#include "server/net/turns.h"
#include "server/work/service.h"

struct connection;

/* How the connections of a listener are treated. */
struct listener_class {
    bool has_reserve; /* may open CONFIG_ADMIN_CONNECTIONS beyond --max-connections */
    bool uses_pool;   /* is paused while the pool is full, and shared among workers by their load */
    bool is_counted;  /* appears in the counters and the access log */
    bool is_budgeted; /* its buffers count towards --max-buffered */
    bool is_proxied;  /* starts with a PROXY header, under --proxy-protocol */
};

/* For the clients that the server exists for. */
#define LISTENER_CLASS_SERVICE \
    ((struct listener_class){  \
        .uses_pool = true, .is_counted = true, .is_budgeted = true, .is_proxied = true})

/* For operators, who must get through when nobody else does. */
#define LISTENER_CLASS_ADMIN ((struct listener_class){.has_reserve = true})

enum close_reason {
    CLOSE_FINISHED,
    CLOSE_QUIET,
    CLOSE_REFUSED,
    CLOSE_BROKEN,
    CLOSE_NO_MEMORY,
    CLOSE_STALLED, /* this and the next reset the connection */
    CLOSE_ABORTED,
    CLOSE_DRAIN_TIMEOUT, /* resets it if it has work */
};

/* What a call that moves a session on has done. */
enum progress {
    PROGRESS_STUCK,
    PROGRESS_MOVED,
    PROGRESS_CLOSED, /* or switched; and the session has been freed */
};

/* What a connection is waiting for. In a drain, the quiet ones get only a moment. */
enum deadline {
    DEADLINE_NONE,
    DEADLINE_FRESH, /* quiet: its first byte, or the end of its handshake */
    DEADLINE_IDLE,  /* quiet: another request */
    DEADLINE_ECHO,  /* quiet: more to echo */
    DEADLINE_HEAD,
    DEADLINE_IO,
    DEADLINE_LINGER,
    DEADLINE_COUNT
};

/* A protocol embeds this in its state for the process. */
struct protocol {
    struct service *service;
    struct listener_class class;

    /* The transport is ready, or connection_switch has been called. `leftover` is input that the
     * last protocol read and did not use, and lasts for this call. `advance` follows. May be NULL,
     * if no connection switches to the protocol. */
    void (*open)(struct connection *connection, struct span leftover);

    /* Takes one step, if it can. A turn calls it until it is stuck, and then `rest`, which says
     * what the session waits for, and may free it. Output that is blocked has DEADLINE_IO instead,
     * and the connection is reset when that passes. */
    enum progress (*advance)(struct connection *connection);
    enum deadline (*rest)(struct connection *connection);

    /* That deadline has passed, and `advance` has seen any input that was waiting. Unless this
     * closes the connection, a turn follows. */
    enum progress (*expire)(struct connection *connection);

    /* Asked at the end of each turn once the client is gone: whether the connection must stay, for
     * input that is still to be handled. May be NULL. */
    bool (*outlasts_client)(struct connection *connection);

    /* The connection is no longer the protocol's. Called once, from within the call that ended
     * it, so whoever made that call must not touch what this frees. */
    void (*close)(struct connection *connection, enum close_reason reason);
};

enum stage {
    STAGE_PROXY,
    STAGE_HANDSHAKE,
    STAGE_OPEN,
    STAGE_LINGER,
    STAGE_DELIVER,
    STAGE_CLOSED,
};

struct connection {
    /* The protocol's. */
    struct protocol *protocol;
    void *session; /* NULL while there is no input or output in hand */
    uint64_t memo; /* what it remembers without a session; starts at 0 */

    struct peer peer;

    /* The loop's. */
    struct socket socket;
    struct connections *all;
    TAILQ_ENTRY(connection) link;
    struct turn turn;
    struct event io;
    struct alarm alarm;
    uint64_t due_ns; /* of its deadline; the alarm may ring sooner */
    enum stage stage;
    enum deadline deadline;
    uint32_t holds;
    struct pace pace;   /* of its reading */
    uint8_t calls_left; /* reads and writes, in this turn */
    uint8_t rounds;     /* of its deadline, in a handshake or in lingering */
    bool is_flushing;   /* the last write fell short; the protocol may read this */
    bool is_newcomer;   /* see balance.h, for the next too */
    bool is_lasting;
    bool expects_write; /* since this turn began */
    bool has_had_event;
    bool is_unasked; /* whether its client has gone, since its last event */
    bool overdue;    /* its deadline has passed, but it gets a turn first */
    bool heard;      /* in this round of lingering */
};

static inline bool connection_is_open(const struct connection *connection)
{
    return connection->stage == STAGE_OPEN;
}

/* Whether the client has sent its last byte, which need not have been read yet. */
static inline bool connection_has_ended(const struct connection *connection)
{
    return connection->socket.client != CLIENT_OPEN;
}

static inline bool connection_is_gone(const struct connection *connection)
{
    return connection->socket.client == CLIENT_GONE;
}

/* Whether a read might give bytes, or the end of input. */
static inline bool connection_has_input(const struct connection *connection)
{
    const struct socket *socket = &connection->socket;
    return socket->readable || socket->transport->has_input(socket);
}

/* How much input waits in the kernel, even ahead of its event. The transport may hold more. */
static inline size_t connection_unread(const struct connection *connection)
{
    return socket_unread(&connection->socket);
}

/* Whether the protocol may take input now. If not, `turn` runs when it may. That is the
 * connection's own, which then does not expire meanwhile; unless the protocol must read on. */
bool connection_admit_turn(struct connection *connection, struct turn *turn);

static inline bool connection_admit(struct connection *connection)
{
    return connection_admit_turn(connection, &connection->turn);
}

/* Returns a count; IO_AGAIN, and a turn follows when there may be more; or, at the end of input, 0
 * if the client has only ended it, and IO_FAILED if it is gone. */
ssize_t connection_read(struct connection *connection, void *data, size_t size);

/* Sends `parts`, and moves each past what was sent. Returns 0 once all is out; or IO_AGAIN, and a
 * turn follows when there may be room. For a client that is gone, it is always IO_AGAIN. */
int connection_send(struct connection *connection, struct iovec *parts, int count);

/* Promises to linger or close as soon as the output in hand is sent. */
static inline void connection_expect_close(struct connection *connection)
{
    connection->socket.closing = true;
}

/* Says that a work item has just been submitted; and whether its reply is due within microseconds.
 */
void connection_note_work(struct connection *connection, bool is_prompt);

/* For a protocol with nothing to write, in each turn: finds out whether a client that has ended its
 * input is gone. That takes no time on a Unix socket, and about a minute on TCP. */
void connection_watch_client(struct connection *connection);

/* While this is on, any close but connection_linger resets the connection, even the kernel's after
 * a crash. It is for output whose end only the close would mark. */
void connection_reset_if_cut(struct connection *connection, bool on);

/* Asked as each request arrives, before it is submitted. True if the client would be served sooner
 * by another worker: end the connection politely after the reply, so that it connects again. One
 * for which that `is_costly` moves only to even out the lasting connections. */
bool connection_should_move(struct connection *connection, bool is_costly);

/* Hands an open connection to another protocol of the same class. The caller's `close` is not
 * called, and `session` must be NULL, or what that protocol says it takes over. The deadline runs
 * on. */
void connection_switch(struct connection *connection, struct protocol *protocol,
                       struct span leftover);

/* Takes a turn: for when the item is back, or a delay is over. */
void connection_resume(struct connection *connection);

/* The same, once the loop has looked at its other sockets. Several calls give one turn. */
void connection_defer(struct connection *connection);

void connection_restart_deadline(struct connection *connection, enum deadline deadline);

/* Has the deadline that `rest` gives start anew, though it may be of the same kind as before. */
static inline void connection_note_progress(struct connection *connection)
{
    if (connection->is_flushing)
        return;
    connection->deadline = DEADLINE_NONE;
    connection->due_ns = ALARM_NEVER;
    connection->overdue = false;
}

/* Ends the output, clears connection_reset_if_cut, and closes once the client has had time to read
 * it. Closing with unread input would send a reset, which destroys output that is still on its way.
 * This and the next return PROGRESS_CLOSED.
 */
enum progress connection_linger(struct connection *connection);

/* Takes the connection from its protocol at once, and does nothing if that has happened. Unless the
 * close is a reset, the socket stays until the client has the output that was sent. */
enum progress connection_close(struct connection *connection, enum close_reason reason);

/* A work item holds its connection, whose memory then outlasts its closing. */
static inline void connection_hold(struct connection *connection)
{
    connection->holds++;
}

void connection_drop(struct connection *connection);

#endif
