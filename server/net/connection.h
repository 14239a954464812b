/* A connection, as a protocol sees it. It belongs to the loop: no other thread may touch it, but
 * for reading `peer`. No call blocks. Any call that does I/O may close the connection, whose memory
 * then lasts until the end of the pass. */
#ifndef SERVER_NET_CONNECTION_H
#define SERVER_NET_CONNECTION_H

#include <event2/event.h>
#include <event2/event_struct.h>

#include "proto/span.h"
#include "server/net/listener_class.h"
#include "server/net/transport.h"
#include "server/net/turns.h"
#include "server/work/service.h"

struct connection;

enum close_reason {
    CLOSE_FINISHED,
    CLOSE_QUIET,
    CLOSE_REFUSED,
    CLOSE_BROKEN,
    CLOSE_NO_MEMORY,
    CLOSE_STALLED, /* this and the next reset the connection */
    CLOSE_ABORTED,
    CLOSE_DRAIN_TIMEOUT, /* resets it if it has a session */
};

/* A protocol embeds this in its state for the process. */
struct protocol {
    struct service *service;
    struct listener_class class;

    /* The transport is ready, or connection_switch has been called. `leftover` is input that the
     * last protocol read and did not use, and lasts for this call. `advance` follows. May be NULL,
     * if no connection switches to the protocol. */
    void (*open)(struct connection *connection, struct span leftover);

    /* Does all that can be done now. It may be called when there is nothing. */
    void (*advance)(struct connection *connection);

    /* The connection's deadline has passed, and `advance` has seen any input that was waiting.
     * DEADLINE_IO does not pass while the peer may still be reading. */
    void (*expire)(struct connection *connection);

    /* Whether it still wants what a peer that has gone sent first. While it does, a reset reads as
     * the end of input, and a write that fails gives IO_AGAIN: see connection_is_orphan. May be
     * NULL. */
    bool (*outlasts_peer)(const struct connection *connection);

    /* The connection is no longer the protocol's. Called once, from within the call that ended
     * it, so whoever made that call must not touch what this frees. */
    void (*close)(struct connection *connection, enum close_reason reason);
};

/* What a call that moves a session on has done. */
enum progress {
    PROGRESS_STUCK,
    PROGRESS_MOVED,
    PROGRESS_CLOSED, /* and the session has been freed */
};

/* What a connection is waiting for. In a drain, the quiet ones get only a moment. */
enum deadline {
    DEADLINE_NONE,
    DEADLINE_FRESH, /* quiet: its first byte, or the end of its handshake */
    DEADLINE_IDLE,  /* quiet: another request */
    DEADLINE_ECHO,  /* quiet: more to echo */
    DEADLINE_HEAD,
    DEADLINE_IO,
    DEADLINE_KNOCK, /* the moment to find out whether a peer whose input has ended is still there */
    DEADLINE_LINGER,
    DEADLINE_COUNT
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
    LIST_ENTRY(connection) unasked_link;
    struct turn turn;
    struct event io;
    struct alarm alarm;
    uint64_t due_ns; /* of its deadline; the alarm may ring sooner */
    enum stage stage;
    enum deadline deadline;
    uint32_t holds;
    uint32_t cohort;    /* see balance.h */
    int64_t taken;      /* bytes that its peer had taken, at the last look */
    uint8_t calls_left; /* reads and writes, in this turn */
    uint8_t rounds;     /* of its deadline, in a handshake or in lingering */
    uint8_t extensions; /* of DEADLINE_IO, which its peer has earned by reading */
    bool is_newcomer;
    bool submitted_brief; /* in this turn */
    bool has_had_event;
    bool is_unasked; /* whether it has been reset */
    bool overdue;    /* its deadline has passed, but it gets a turn first */
    bool heard;      /* in this round of lingering */
};

static inline bool connection_is_open(const struct connection *connection)
{
    return connection->stage == STAGE_OPEN;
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

/* Whether the protocol may take input now. If not, `advance` is called when it may, and the
 * connection does not expire before then. */
bool connection_admit(struct connection *connection);

/* The same for a protocol that must read on meanwhile: `turn` waits in the connection's place. */
bool connection_admit_turn(struct connection *connection, struct turn *turn);

/* Returns a count; 0 at the end of input; IO_AGAIN, and `advance` is called when there may be more;
 * or IO_FAILED, and the connection is closed. */
ssize_t connection_read(struct connection *connection, void *data, size_t size);

/* Says that input has taken this much memory beyond its own size. A pass ends before its input
 * outgrows the cache. */
void connection_note_memory(struct connection *connection, size_t bytes);

/* Sends `parts`, and moves each past what was sent. Returns 0 once all is out; IO_AGAIN, under
 * --io-timeout, and `advance` is called when there may be room; or IO_FAILED, as above. */
int connection_send(struct connection *connection, struct iovec *parts, int count);

static inline bool connection_sends_files(const struct connection *connection)
{
    return connection->socket.transport->write_file != NULL;
}

/* Where that holds: connection_send, and then the same for `file`, which must be in the page cache.
 * It may also return IO_SHORT_FILE. */
int connection_send_file(struct connection *connection, struct iovec *parts, int count,
                         struct file_range *file);

/* Promises to linger or close as soon as the output in hand is sent. */
static inline void connection_expect_close(struct connection *connection)
{
    connection->socket.closing = true;
}

/* Says that a brief work item has just been submitted, whose reply should soon be written. */
static inline void connection_expect_write(struct connection *connection)
{
    connection->submitted_brief = true;
}

/* Whether the peer has sent its last byte, which need not have been read yet. */
static inline bool connection_input_has_ended(const struct connection *connection)
{
    return connection->socket.hung_up;
}

/* Whether the peer is known to take no more output. After a close, a Unix socket says so at once,
 * and a TCP socket only once something has been written to it. */
bool connection_peer_is_gone(const struct connection *connection);

/* The same, as far as earlier calls have shown it. */
static inline bool connection_has_failed(const struct connection *connection)
{
    return connection->socket.has_failed;
}

/* Whether it has failed, and stays only for its input. Its protocol must then write no more, and
 * must close it in the end. */
static inline bool connection_is_orphan(const struct connection *connection)
{
    return connection_has_failed(connection) && connection_is_open(connection) &&
           connection->protocol->outlasts_peer != NULL &&
           connection->protocol->outlasts_peer(connection);
}

/* Has TCP ask after the peer while nothing is written. A peer that has closed resets the connection
 * once its kernel has forgotten it: on Linux, after a minute. */
void connection_watch_peer(struct connection *connection);

/* While this is on, any close but connection_linger resets the connection, even the kernel's after
 * a crash. It is for output whose end only the close would mark. */
void connection_reset_if_cut(struct connection *connection, bool on);

/* Asked as each request arrives, before it is submitted. True if the client would be served sooner
 * by another worker: end the connection politely after the reply, so that it connects again. */
bool connection_should_move(struct connection *connection);

/* Hands an open connection to another protocol of the same class. The caller's `close` is not
 * called, and `session` must be NULL, or what that protocol says it takes over. The deadline runs
 * on. */
void connection_switch(struct connection *connection, struct protocol *protocol,
                       struct span leftover);

/* Calls `advance`, in a new turn: for when the item is back, or a delay is over. */
void connection_resume(struct connection *connection);

/* The same, once the loop has looked at its other sockets. Several calls give one turn. */
void connection_defer(struct connection *connection);

/* The first starts the deadline anew. The second lets it run on, if it is running. */
void connection_restart_deadline(struct connection *connection, enum deadline deadline);
void connection_keep_deadline(struct connection *connection, enum deadline deadline);

/* Ends the output, clears connection_reset_if_cut, and closes once the peer has had time to read
 * it. Closing with unread input would send a reset, which destroys output that is still on its way.
 */
void connection_linger(struct connection *connection);

/* Takes the connection from its protocol at once, and does nothing if that has happened. Unless the
 * close is a reset, the socket stays until the peer has the output that was sent. */
void connection_close(struct connection *connection, enum close_reason reason);

/* A work item holds its connection, whose memory then outlasts its closing. */
void connection_hold(struct connection *connection);
void connection_drop(struct connection *connection);

#endif
