/* One worker: a libevent loop, its connections and its pool. One thread at a time calls these, and
 * reports to the log that the pool's threads get too. The one that runs the loop ignores or blocks
 * SIGPIPE. The caller adds its own events (signals, the master's channel) to loop_base(). */
#ifndef SERVER_WORKER_LOOP_H
#define SERVER_WORKER_LOOP_H

#include <log.h>
#include <stdbool.h>

#include "server/base/error.h"
#include "server/config/address.h"
#include "server/config/config.h"
#include "server/stats/stats.h"

struct change;
struct event_base;
struct exchange_wire;
struct live;
struct loop;
struct record;
struct app;
struct tls_context;

/* What these point to must outlive the loop. */
struct loop_options {
    struct config *config;   /* the loop changes its live options */
    struct app *app;         /* started */
    struct tls_context *tls; /* NULL without an HTTPS listener */
    struct stats *stats;
    struct stats_slot *slot;
    log_t *access_log;     /* NULL: off */
    struct record *record; /* likewise */

    /* Called once, when a handler has run for twice --handler-timeout. The loop serves on until it
     * is told to drain, and that drain does not wait for such handlers. */
    void (*on_stuck)(void *context);

    /* Sends the master a change that /control was given. NULL if there is no master. */
    int (*propose)(void *context, const struct change *change, struct error *error);
    void *context;
};

enum loop_stop {
    LOOP_RETIRE, /* other workers take over the listeners: drain now */
    LOOP_STOP,   /* fail /readyz, serve on for --drain-delay, empty the backlogs, then drain */
    LOOP_LEAVE,  /* the same with no delay, so that the ports are free at once */
};

/* Starts the pool's threads, and so runs the modules' thread hooks. NULL on failure. */
struct loop *loop_new(const struct loop_options *options, struct error *error);

/* Serves a listening, non-blocking socket, which becomes the loop's to close, even on failure. An
 * activated one is systemd's, and must go on listening after a stop. */
int loop_listen(struct loop *loop, int fd, enum listener_kind kind, bool is_activated,
                struct error *error);

/* For a listener that no other worker will take over: accepts all that waits in its backlog, and
 * closes it. `address` is the bound one, as address_key writes it. */
void loop_close_listener(struct loop *loop, const char *address);

/* For a wire that has no listener. It must outlive the loop. */
void loop_add_wire(struct loop *loop, struct exchange_wire *wire);

struct event_base *loop_base(struct loop *loop);
struct alarms *loop_alarms(struct loop *loop);
struct live *loop_live(struct loop *loop);

/* Begins a drain. A later call can only bring it forward. */
void loop_drain(struct loop *loop, enum loop_stop how);

/* One pass, which waits for an event if nothing is due. -1 with errno on failure. */
int loop_pass(struct loop *loop);

/* Serves until a drain ends. True if all accepted work was finished. False if some was cut, at
 * --drain-timeout or because its handler is stuck, which has been logged: a handler may still be
 * running then, so the process must _exit, or else make the next two calls before loop_free. */
bool loop_run(struct loop *loop);

/* Closes what listeners and connections are left. A UDP listener stays while the pool has its
 * datagrams. */
void loop_cut(struct loop *loop);

/* Runs the cancelled steps, and waits for every handler, however long. False if a pass fails, and
 * the loop can then never be freed. */
bool loop_await_handlers(struct loop *loop);

/* Joins the pool's threads. The caller frees its own events first. */
void loop_free(struct loop *loop);

#endif
