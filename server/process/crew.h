/* The workers of one generation: --workers seats, each kept filled. Until the crew is admitted,
 * any failure fails it as a whole; after that, a worker that dies is replaced. */
#ifndef SERVER_PROCESS_CREW_H
#define SERVER_PROCESS_CREW_H

#include "server/process/child.h"

struct seat {
    struct crew *crew;
    struct child *child; /* NULL: vacant */
    unsigned strikes;    /* workers in a row that died young */
    uint64_t due_ns;     /* when a vacant seat may be filled */
};

struct crew {
    struct generation *generation; /* the master's to free */
    unsigned number;
    bool admitted;
    bool failed;
    struct error failure;
    unsigned size; /* 0 once dismissed */
    struct seat seats[];
};

/* NULL for lack of memory. Once dismissed, it is freed with free(). */
struct crew *crew_new(struct generation *generation, unsigned number);

/* Starts a worker for each vacant seat that is due. Returns when the next will be, or
 * CHILD_NO_DEADLINE. */
uint64_t crew_fill(struct crew *crew, struct children *children);

bool crew_is_ready(const struct crew *crew);

/* Tells a ready crew to serve. */
void crew_admit(struct crew *crew);

/* Has its serving workers empty and close each listener that `kept` does not share. */
void crew_close_listeners(const struct crew *crew, const struct listeners *kept);

/* Dismisses every worker, and starts no more. */
void crew_dismiss(struct crew *crew, enum message_kind order);

/* Acts on all that a worker has sent, whether or not it still has a seat. */
void crew_hear(struct child *child);

/* Vacates the seat of a worker that has ended unasked, for the reason in child->cause. */
void crew_lose(struct child *child);

#endif
