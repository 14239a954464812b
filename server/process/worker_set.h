/* The workers of one generation: --workers members, each kept running. Until the set serves,
 * any failure fails it as a whole; after that, a worker that dies is replaced. */
#ifndef SERVER_PROCESS_WORKER_SET_H
#define SERVER_PROCESS_WORKER_SET_H

#include "server/config/change.h"
#include "server/process/child.h"

struct member {
    struct worker_set *set;
    struct child *child; /* NULL: it has no process */
    unsigned failures;   /* workers in a row that died soon after starting */
    uint64_t due_ns;     /* when its next process may start */
};

struct worker_set {
    struct generation *generation; /* the master's to free */
    unsigned number;
    bool serving;
    bool failed;
    struct error failure;
    struct change changes; /* the sum of those made through /control */
    unsigned size;         /* 0 once shut down */
    struct member members[];
};

/* NULL for lack of memory. Once shut down, it is freed with free(). */
struct worker_set *worker_set_new(struct generation *generation, unsigned number);

/* Retires the workers that have asked to be replaced, unless too many drain already; until then
 * they serve on. Starts a worker for each member that lacks one and is due. Returns when the next
 * will be, or CHILD_NO_DEADLINE. */
uint64_t worker_set_fill(struct worker_set *set, struct children *children);

bool worker_set_is_ready(const struct worker_set *set);

/* Tells a ready set to serve. */
void worker_set_serve(struct worker_set *set);

/* Has its serving workers empty and close each listener that `kept` does not share. */
void worker_set_close_listeners(const struct worker_set *set, const struct listeners *kept);

/* One of its workers that serves, or NULL. */
const struct child *worker_set_find_serving(const struct worker_set *set);

/* Shuts down every worker, starts no more, and forgets the changes. */
void worker_set_shut_down(struct worker_set *set, enum message_kind command);

/* Sends the sum of changes to each worker that lacks it, and tells a worker once all have what it
 * proposed. Returns when to call it again though nothing has happened, or CHILD_NO_DEADLINE. */
uint64_t worker_set_spread_changes(struct worker_set *set);

/* Acts on all that a worker has sent, whether or not it is still a member. */
void worker_set_receive(const struct children *children, struct child *child);

/* Schedules a successor to a worker that has ended unasked, for the reason in child->cause. */
void worker_set_handle_exit(struct child *child);

/* ---- watch.c: the master's watch over the workers of every set ---- */

/* Sleeps until `signals` or a channel is readable, a worker's deadline passes, or `until_ns`, which
 * is near. */
void watch_wait(const struct children *children, int signals, uint64_t until_ns);

/* Reads every channel, notes the suspended, kills the late and reaps the dead, among them the
 * orphans that fall to a container's first process. The dead's last lines go to `logs`. Returns
 * false if a drain has ended badly. */
bool watch_handle_events(struct children *children, const struct logs *logs);

/* How many sets other than number `current` still have a process. */
unsigned watch_count_old_sets(const struct children *children, unsigned current);

#endif
