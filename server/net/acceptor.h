/* A listening socket in the loop. While there is no room, or no descriptor, new connections wait
 * in its backlog. */
#ifndef SERVER_NET_ACCEPTOR_H
#define SERVER_NET_ACCEPTOR_H

#include "server/net/balance.h"
#include "server/net/connections.h"

struct acceptor {
    /* Set by the caller of acceptor_start. */
    int fd;
    struct protocol *protocol;
    struct transport_source *source; /* NULL: plain */
    struct connections *connections;
    struct balance *balance;
    TAILQ_ENTRY(acceptor) link;

    struct event event;
    struct event retry;
    struct turn turn;
    bool at_limit;
    struct report_limit error_limit;
};

TAILQ_HEAD(acceptor_list, acceptor);

/* -1 with errno on failure. Either way, acceptor_close undoes it and closes `fd`. */
int acceptor_start(struct acceptor *acceptor);
void acceptor_close(struct acceptor *acceptor);

/* Once a pass: resumes those that the connection limit had stopped, if there is room again. They
 * take turns at going first. */
void acceptors_check_room(struct acceptor_list *acceptors);

/* Takes what is in the backlog, room or not. Closing the socket would reset those clients. */
void acceptor_empty_backlog(struct acceptor *acceptor);

#endif
