/* A listening socket in the loop. While there is no room, or no descriptor, new connections wait
 * in its backlog. */
#ifndef SERVER_NET_ACCEPTOR_H
#define SERVER_NET_ACCEPTOR_H

#include "server/net/connections.h"

struct acceptor {
    /* Set by the caller of acceptor_start. */
    int fd;
    struct protocol *protocol;
    struct transport_source *source; /* NULL: plain */
    struct connections *connections;
    bool may_shut; /* for every process, once it has emptied the backlog */
    TAILQ_ENTRY(acceptor) link;

    struct event event;
    struct alarm retry;
    struct turn turn;
    struct balance_socket shared;
    bool at_limit;
    bool gave_way; /* to another worker, which may not have taken the connection yet */
    bool is_closing;
    int accepts_left; /* while closing, so that new clients cannot keep it open */
    struct report_limit error_limit;
};

TAILQ_HEAD(acceptor_list, acceptor);

/* -1 with errno on failure. Either way, acceptor_close undoes it and closes `fd`. */
int acceptor_start(struct acceptor *acceptor);
void acceptor_close(struct acceptor *acceptor);

/* Once a pass: resumes those that the connection limit had stopped, if there is room again, and
 * those that gave way, if this worker is no longer the busier. The former take turns at going
 * first. */
void acceptors_check_room(struct acceptor_list *acceptors);

/* Stops accepting, but for acceptor_empty_backlog. */
void acceptor_begin_closing(struct acceptor *acceptor);

/* Takes what is in the backlog, room or not, as closing the socket would reset those clients. False
 * if descriptors ran out first: call it again in each pass, of which one will come. */
bool acceptor_empty_backlog(struct acceptor *acceptor);

#endif
