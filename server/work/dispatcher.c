/* Making a dispatcher, and what the rest of the loop asks about its load. */
#include "server/work/dispatcher.h"

#include <assert.h>
#include <event2/event.h>
#include <stdlib.h>

#include "server/config/machine.h"

struct dispatcher *dispatch_new(struct service *service, void (*on_stuck)(void *context),
                                void *context, struct error *error)
{
    struct dispatcher *dispatcher = aligned_alloc(alignof(struct dispatcher), sizeof(*dispatcher));
    if (dispatcher == NULL) {
        error_set(error, "cannot set up the pool: %m");
        return NULL;
    }

    *dispatcher = (struct dispatcher){
        .service = service,
        .one_cpu = machine_allowed_cpus() == 1,
        .admission.capacity = (size_t)service->config->threads + (size_t)service->config->queue,
        .retry = evtimer_new(service->base, mailbox_on_wake, NULL),
        .expiry = {.on_stuck = on_stuck, .context = context},
    };
    TAILQ_INIT(&dispatcher->pending);
    TAILQ_INIT(&dispatcher->accepted);
    if (mailbox_open(&dispatcher->mailbox, service->base) != 0 || dispatcher->retry == NULL ||
        expiry_open(dispatcher) != 0)
        error_set(error, "cannot set up the pool: %m");
    else
        dispatcher->pool = threads_start(service, error);

    if (dispatcher->pool == NULL) {
        dispatch_free(dispatcher);
        return NULL;
    }
    return dispatcher;
}

void dispatch_free(struct dispatcher *dispatcher)
{
    assert(dispatch_outstanding(dispatcher) == 0);
    if (dispatcher->pool != NULL)
        tpool_destroy(dispatcher->pool, 1);
    expiry_close(dispatcher);
    if (dispatcher->retry != NULL)
        event_free(dispatcher->retry);
    mailbox_close(&dispatcher->mailbox);
    free(dispatcher);
}

size_t dispatch_outstanding(const struct dispatcher *dispatcher)
{
    return dispatcher->pending_count + dispatcher->accepted_count;
}

size_t dispatch_stuck(const struct dispatcher *dispatcher)
{
    return dispatcher->expiry.stuck;
}

bool dispatch_has_room(const struct dispatcher *dispatcher)
{
    return dispatch_outstanding(dispatcher) < dispatcher->admission.capacity;
}

/* The pool's own count of running tasks will not do: it includes a thread that has lost the CPU
 * to the next one, which it woke on the way to its task. */
bool dispatch_is_saturated(const struct dispatcher *dispatcher)
{
    const struct stats_gauges *gauges = dispatcher->service->gauges;
    uint64_t started = stats_get(&gauges->started);
    int64_t busy = (int64_t)(started - stats_get(&gauges->finished));

    if (busy < (int64_t)stats_get(&gauges->threads))
        return false;

    /* Unlike the gauge, the pool counts a thread that is still starting. */
    tpool_stats_t pool;
    tpool_stats(dispatcher->pool, &pool);
    return busy >= (int64_t)pool.threads;
}

bool dispatch_is_refusing(const struct dispatcher *dispatcher)
{
    return dispatcher->admission.overloaded && !dispatch_has_room(dispatcher) &&
           dispatch_is_saturated(dispatcher);
}

/* Steps alone do not block input, or a few endless replies could shut everyone else out. */
bool dispatch_is_blocked(const struct dispatcher *dispatcher)
{
    return dispatcher->service->config->block_when_full && dispatcher->pending_inputs > 0 &&
           dispatch_outstanding(dispatcher) > dispatcher->admission.capacity;
}

const char *dispatch_refusal_cause(enum refusal why)
{
    switch (why) {
    case REFUSAL_QUEUE_TIMEOUT:
        return "the request waited in the queue for --queue-timeout";
    case REFUSAL_QUEUE_TARGET:
        return "the queue is standing, and the request waited for --queue-target";
    default:
        return "every thread is busy and the queue is full";
    }
}
