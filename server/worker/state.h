/* The loop's state, shared by its three files: loop.c builds and runs it, drain.c ends it, and
 * upkeep.c does its chores. */
#ifndef SERVER_WORKER_STATE_H
#define SERVER_WORKER_STATE_H

#include "server/admin/live.h"
#include "server/exchange/exchange.h"
#include "server/net/acceptor.h"
#include "server/wire/http1/http1.h"
#include "server/wire/udp/udp.h"
#include "server/worker/loop.h"

enum phase {
    PHASE_SERVING,
    PHASE_DELAYING, /* --drain-delay */
    PHASE_DRAINING,
    PHASE_OVERDUE, /* --drain-timeout has passed */
};

struct loop {
    struct service service;
    struct live live;
    struct connections connections;
    struct app *app;
    log_t *log;
    struct tls_context *tls;
    struct exchanges exchanges;
    struct exchanges admin_exchanges;
    struct protocol *protocols[LISTENER_KINDS]; /* HTTPS uses HTTP's */
    struct http1_successors successors;
    struct acceptor_list acceptors;
    struct udp udp;

    enum phase phase;
    enum loop_stop how;
    struct alarm phase_alarm;

    struct alarm tidy_alarm;
    uint64_t tidy_activity;
    uint64_t dropped_lines; /* already published */
};

/* drain.c */

void drain_init(struct loop *loop);
void drain_close_acceptors(struct loop *loop, bool admin_too);
bool drain_is_finished(struct loop *loop);

/* Cuts what a finished drain has left, and logs it. True if that is nothing. */
bool drain_end(struct loop *loop);

/* upkeep.c */

void upkeep_init(struct loop *loop);
void upkeep_end_pass(struct loop *loop);

#endif
