/* A UDP socket in the loop. Each read is one batch, and batches are answered in the order in which
 * they were read. While it does not read, datagrams wait in the socket. */
#ifndef SERVER_WIRE_UDP_LISTENER_H
#define SERVER_WIRE_UDP_LISTENER_H

#include "server/base/spares.h"
#include "server/net/connections.h"
#include "server/wire/udp/guard.h"

struct udp_listener {
    /* Set by the caller of udp_listener_start. */
    int fd;
    struct address bound;
    struct connections *connections; /* for their service, turns and balance */
    const struct udp_guard *guard;
    struct spares *inboxes;
    struct drops *drops;
    TAILQ_ENTRY(udp_listener) link;

    struct event readable;
    struct event writable; /* pending while the socket is full */
    struct alarm retry;
    struct alarm drops_alarm;
    struct turn turn;
    struct balance_socket shared;
    TAILQ_HEAD(, udp_batch) batches; /* oldest first */
    bool awaits_batch;               /* reads again when one has left */
    bool may_join;
    bool is_closing;
    size_t reads_left; /* datagrams, while closing, so that new ones cannot keep it open */
    struct report_limit error_limit;
};

/* -1 with errno on failure. Either way, udp_listener_close undoes it and closes `fd`. By then it
 * must have no batch. */
int udp_listener_start(struct udp_listener *listener);
void udp_listener_close(struct udp_listener *listener);

/* With `empties`, it reads what the socket holds, and refuses none of that for a full pool.
 * Without, it leaves that to other workers. Only the first call counts. */
void udp_listener_begin_closing(struct udp_listener *listener, bool empties);

/* Whether a listener that is closing has answered all that it must. Call it in each pass. */
bool udp_listener_is_finished(struct udp_listener *listener);

/* Counts the datagrams that it has read and not answered as cut by --drain-timeout. */
void udp_listener_count_cut(struct udp_listener *listener);

#endif
