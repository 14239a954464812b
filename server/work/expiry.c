/* The deadlines of work items: --queue-timeout, --queue-target and --handler-timeout.
 *
 * Each limit is the same for every item, so the items that it concerns are at the front of the
 * dispatcher's lists, and one timer for the earliest deadline serves them all. */
#include <event2/event.h>

#include "server/base/clock.h"
#include "server/work/dispatcher.h"

/* A queue that has not been empty for this long is standing, and not a burst. */
#define STANDING_NS (100 * NS_PER_MS)

#define NEVER UINT64_MAX

static uint64_t after(uint64_t start_ns, uint64_t limit_ns)
{
    return limit_ns == 0 || limit_ns > NEVER - start_ns ? NEVER : start_ns + limit_ns;
}

static uint64_t timeout_deadline(const struct dispatcher *dispatcher, const struct job *job)
{
    return after(job->queued_ns, dispatcher->service->config->queue_timeout_ns);
}

static uint64_t wait_deadline(const struct dispatcher *dispatcher, const struct job *job)
{
    uint64_t target = after(job->queued_ns, dispatcher->service->config->queue_target_ns);
    uint64_t standing = dispatcher->expiry.queue_empty_ns + STANDING_NS;
    uint64_t timeout = timeout_deadline(dispatcher, job);

    return MIN(timeout, MAX(target, standing));
}

static void set_timer(struct expiry *expiry, uint64_t due_ns, uint64_t now_ns)
{
    if (due_ns == NEVER || (expiry->due_ns != 0 && expiry->due_ns <= due_ns))
        return;

    struct timeval delay = clock_timeval(due_ns > now_ns ? due_ns - now_ns : 0);
    if (evtimer_add(expiry->timer, &delay) == 0)
        expiry->due_ns = due_ns;
}

static bool is_waiting_request(const struct job *job)
{
    return job->crossing == CROSSING_REQUEST && job_started_ns(job) == 0;
}

/* Of the first request that waits in `list`. */
static uint64_t first_deadline(const struct dispatcher *dispatcher, const struct job_list *list)
{
    const struct job *job = NULL;

    TAILQ_FOREACH (job, list, link) {
        if (is_waiting_request(job))
            return wait_deadline(dispatcher, job);
    }
    return NEVER;
}

/* Takes expired requests back from the pool, which frees their places even if no thread ever will.
 * The pool gives back only its oldest, so an item of another kind may come first. Then all that
 * wait come back too, or it would lose its place in line each time. */
static void take_back_expired(struct dispatcher *dispatcher, uint64_t now_ns)
{
    struct job *newer = TAILQ_FIRST(&dispatcher->pending);
    struct job *job = TAILQ_FIRST(&dispatcher->accepted);
    bool takes_all = false;

    while (job != NULL) {
        struct job *next = TAILQ_NEXT(job, link);
        if (!takes_all && is_waiting_request(job) && wait_deadline(dispatcher, job) > now_ns)
            break;
        if (job_started_ns(job) == 0 && dispatch_take_back(dispatcher, job, newer))
            takes_all |= job->crossing != CROSSING_REQUEST;
        job = next;
    }
}

static void refuse_expired(struct dispatcher *dispatcher, uint64_t now_ns)
{
    struct job *job = TAILQ_FIRST(&dispatcher->pending);

    while (job != NULL) {
        struct job *next = TAILQ_NEXT(job, link);
        if (is_waiting_request(job) && wait_deadline(dispatcher, job) <= now_ns) {
            bool timed_out = timeout_deadline(dispatcher, job) <= now_ns;
            dispatcher->expiry.has_shed |= !timed_out;
            dispatch_refuse_pending(dispatcher, job,
                                    timed_out ? REFUSAL_QUEUE_TIMEOUT : REFUSAL_QUEUE_TARGET);
        }
        job = next;
    }
}

/* With items pending. If none waits in the pool, the queue began with the oldest of them. But a
 * queue that only refusals have emptied still stands, until a thread runs out of work: clients
 * that retry at once would otherwise come back together, as a new burst, every 100 ms. */
static void note_if_queue_is_empty(struct dispatcher *dispatcher)
{
    const struct job *newest = TAILQ_LAST(&dispatcher->accepted, job_list);
    struct expiry *expiry = &dispatcher->expiry;

    if ((newest != NULL && job_started_ns(newest) == 0) ||
        (expiry->has_shed && dispatch_is_saturated(dispatcher)))
        return;
    expiry->queue_empty_ns = TAILQ_FIRST(&dispatcher->pending)->queued_ns;
    expiry->has_shed = false;
}

/* This process will be replaced, but must first serve its queue: a new thread stands in for the
 * lost one, in case none is left. */
static void write_off(struct dispatcher *dispatcher, struct job *job)
{
    size_t queue = dispatcher->service->config->queue;
    size_t threads = dispatcher->admission.capacity - queue + 1;

    job->stuck = true;
    dispatcher->expiry.stuck++;
    if (tpool_resize(dispatcher->pool, (int)threads, (int)queue) == 0)
        dispatcher->admission.capacity++;
}

/* Returns the next deadline of a running item. */
static uint64_t check_handler(struct dispatcher *dispatcher, struct job *job, uint64_t now_ns)
{
    uint64_t limit = dispatcher->service->config->handler_timeout_ns;
    uint64_t overdue = after(job_started_ns(job), limit);
    uint64_t stuck = after(overdue, limit);

    if (overdue > now_ns)
        return overdue;
    if (!job->overdue) {
        job->overdue = true;
        job->type->overdue(job);
    }
    if (stuck > now_ns)
        return stuck;
    if (!job->stuck)
        write_off(dispatcher, job);
    return NEVER;
}

/* Returns when to look again. An item that has yet to start has its whole limit before it. */
static uint64_t check_handlers(struct dispatcher *dispatcher, uint64_t now_ns)
{
    uint64_t earliest = after(now_ns, dispatcher->service->config->handler_timeout_ns);
    struct job *job = NULL;

    if (earliest == NEVER || dispatch_outstanding(dispatcher) == 0)
        return NEVER;
    TAILQ_FOREACH (job, &dispatcher->accepted, link) {
        if (job->type->overdue != NULL && job_started_ns(job) != 0 && job_state(job) != JOB_DONE) {
            uint64_t deadline = check_handler(dispatcher, job, now_ns);
            earliest = MIN(earliest, deadline);
        }
    }
    return earliest;
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    struct dispatcher *dispatcher = context;
    struct expiry *expiry = &dispatcher->expiry;
    uint64_t now = clock_now_ns();

    (void)fd;
    (void)what;
    expiry->due_ns = 0;
    if (dispatcher->pending_count > 0)
        note_if_queue_is_empty(dispatcher);
    if (first_deadline(dispatcher, &dispatcher->accepted) <= now)
        take_back_expired(dispatcher, now);
    refuse_expired(dispatcher, now);
    dispatch_offer(dispatcher);
    set_timer(expiry, first_deadline(dispatcher, &dispatcher->accepted), now);
    set_timer(expiry, first_deadline(dispatcher, &dispatcher->pending), now);
    set_timer(expiry, check_handlers(dispatcher, now), now);

    if (expiry->stuck > 0 && expiry->on_stuck != NULL) {
        void (*on_stuck)(void *) = expiry->on_stuck;
        expiry->on_stuck = NULL;
        on_stuck(expiry->context);
    }
}

void expiry_watch(struct dispatcher *dispatcher)
{
    const struct config *config = dispatcher->service->config;
    if ((config->queue_timeout_ns | config->queue_target_ns | config->handler_timeout_ns) == 0)
        return;

    uint64_t now = clock_now_ns();
    note_if_queue_is_empty(dispatcher);
    set_timer(&dispatcher->expiry, after(now, config->handler_timeout_ns), now);
    set_timer(&dispatcher->expiry, first_deadline(dispatcher, &dispatcher->pending), now);
}

int expiry_open(struct dispatcher *dispatcher)
{
    dispatcher->expiry.timer = evtimer_new(dispatcher->service->base, on_timer, dispatcher);
    return dispatcher->expiry.timer == NULL ? -1 : 0;
}

void expiry_close(struct dispatcher *dispatcher)
{
    if (dispatcher->expiry.timer != NULL)
        event_free(dispatcher->expiry.timer);
}
