/* The dispatcher's state, shared by its files: dispatcher.c makes it, dispatch.c moves the items,
 * threads.c runs them, and expiry.c keeps their deadlines. */
#ifndef SERVER_WORK_DISPATCHER_H
#define SERVER_WORK_DISPATCHER_H

#include <tpool.h>

#include "server/work/admission.h"
#include "server/work/dispatch.h"
#include "server/work/mailbox.h"

struct expiry {
    struct event *timer;
    uint64_t due_ns;         /* of the timer; 0 if it is not set */
    uint64_t queue_empty_ns; /* when the queue was last seen empty */
    bool has_shed;           /* --queue-target has refused a request since then */
    size_t stuck;
    void (*on_stuck)(void *context); /* NULL once called */
    void *context;
};

struct dispatcher {
    /* Fixed. */
    struct service *service;
    tpool_t *pool;
    bool one_cpu;

    /* The loop's. Both lists are oldest first. */
    alignas(64) struct job_list pending; /* not yet in the pool */
    size_t pending_count;
    size_t pending_inputs;    /* those that are not steps */
    struct job_list accepted; /* in the pool, or in the mailbox */
    size_t accepted_count;
    struct admission admission;
    struct event *retry; /* looks at pending items again */
    struct expiry expiry;

    struct mailbox mailbox;
};

/* dispatch.c */

void dispatch_refuse_pending(struct dispatcher *dispatcher, struct job *job, enum refusal why);

/* If `job` is the pool's oldest waiting item, moves it back to `pending`, in front of `newer` or,
 * with NULL, at the end. */
bool dispatch_take_back(struct dispatcher *dispatcher, struct job *job, struct job *newer);

/* Moves pending items into the pool. True if they all fit. */
bool dispatch_offer(struct dispatcher *dispatcher);

/* threads.c */

tpool_t *threads_start(struct service *service, struct error *error);

/* The task that the pool runs for each item. */
void threads_run_job(void *arg);

/* expiry.c */

/* -1 with errno on failure. Either way, expiry_close undoes it. */
int expiry_open(struct dispatcher *dispatcher);
void expiry_close(struct dispatcher *dispatcher);

/* Call it before pending items are offered to the pool. */
void expiry_watch(struct dispatcher *dispatcher);

#endif
