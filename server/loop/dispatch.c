#include <assert.h>
#include <event2/event.h>
#include <sched.h>
#include <stdlib.h>

#include "server/base/clock.h"
#include "server/loop/dispatcher.h"

#define BATCH_SIZE 256

/* How soon pending items are looked at again, if no finished item wakes the loop first. */
#define RETRY_NS (ADMISSION_GRACE_NS / 4)

/* How long the loop waits for a lone, brief item before it turns back to its sockets. */
#define AWAIT_NS (20 * NS_PER_US)

static void add_pending(struct dispatcher *dispatcher, struct job *job, struct job *newer)
{
    if (newer == NULL)
        TAILQ_INSERT_TAIL(&dispatcher->pending, job, link);
    else
        TAILQ_INSERT_BEFORE(newer, job, link);
    dispatcher->pending_count++;
    dispatcher->pending_inputs += job->crossing != CROSSING_STEP;
}

static void remove_pending(struct dispatcher *dispatcher, struct job *job)
{
    TAILQ_REMOVE(&dispatcher->pending, job, link);
    dispatcher->pending_count--;
    dispatcher->pending_inputs -= job->crossing != CROSSING_STEP;
}

static void remove_accepted(struct dispatcher *dispatcher, struct job *job)
{
    TAILQ_REMOVE(&dispatcher->accepted, job, link);
    dispatcher->accepted_count--;
}

void dispatch_submit(struct dispatcher *dispatcher, struct job *job, enum crossing crossing)
{
    job->dispatcher = dispatcher;
    job->crossing = crossing;
    job->queued_ns = clock_now_ns();
    job->overdue = false;
    job->stuck = false;
    atomic_store_explicit(&job->state, JOB_WAITING, memory_order_relaxed);
    atomic_store_explicit(&job->started_ns, 0, memory_order_relaxed);
    add_pending(dispatcher, job, NULL);
}

void dispatch_refuse_pending(struct dispatcher *dispatcher, struct job *job, enum refusal why)
{
    remove_pending(dispatcher, job);
    job->type->refuse(job, why);
}

bool dispatch_take_back(struct dispatcher *dispatcher, struct job *job, struct job *newer)
{
    if (tpool_take_back_if(dispatcher->pool, job) != 0)
        return false;
    stats_add(&dispatcher->service->gauges->submitted, (uint64_t)-1);
    remove_accepted(dispatcher, job);
    add_pending(dispatcher, job, newer);
    return true;
}

/* Offers the pool the oldest pending items. True if it took them all. */
static bool offer_batch(struct dispatcher *dispatcher)
{
    tpool_task_t tasks[BATCH_SIZE];
    size_t count = 0;
    bool brief = true;
    struct job *job = NULL;

    TAILQ_FOREACH (job, &dispatcher->pending, link) {
        tasks[count++] = (tpool_task_t){threads_run_job, job};
        brief &= job->brief;
        if (count == BATCH_SIZE)
            break;
    }

    size_t taken = brief ? tpool_try_add_brief(dispatcher->pool, tasks, count)
                         : tpool_try_add_batch(dispatcher->pool, tasks, count);
    for (size_t i = 0; i < taken; i++) {
        job = tasks[i].arg;
        remove_pending(dispatcher, job);
        TAILQ_INSERT_TAIL(&dispatcher->accepted, job, link);
    }
    dispatcher->accepted_count += taken;
    stats_add(&dispatcher->service->gauges->submitted, taken);
    return taken == count;
}

static void refuse_overflow(struct dispatcher *dispatcher)
{
    struct job *job = TAILQ_FIRST(&dispatcher->pending);

    while (job != NULL) {
        struct job *next = TAILQ_NEXT(job, link);
        if (job->crossing == CROSSING_REQUEST || job->crossing == CROSSING_GREETING)
            dispatch_refuse_pending(dispatcher, job, REFUSAL_QUEUE_FULL);
        job = next;
    }
    admission_note_fit(&dispatcher->admission);
}

/* Some pending items do not fit. Each item in the pool wakes the loop as it finishes, so only a
 * refusal that is not yet due needs a timer. */
static void handle_overflow(struct dispatcher *dispatcher)
{
    if (dispatcher->accepted_count < dispatcher->admission.capacity) {
        sched_yield(); /* to a thread that has posted its item, and has yet to free its place */
    } else if (!dispatcher->service->config->block_when_full) {
        struct timeval soon = clock_timeval(RETRY_NS);
        bool saturated = dispatch_is_saturated(dispatcher);
        if (admission_refuses(&dispatcher->admission, clock_now_ns(), saturated))
            refuse_overflow(dispatcher);
        else if (!evtimer_pending(dispatcher->retry, NULL))
            evtimer_add(dispatcher->retry, &soon);
    }
}

bool dispatch_offer(struct dispatcher *dispatcher)
{
    while (dispatcher->pending_count > 0) {
        if (!offer_batch(dispatcher))
            return false;
    }
    admission_note_fit(&dispatcher->admission);
    return true;
}

static bool offer_pending(struct dispatcher *dispatcher)
{
    if (dispatcher->pending_count > 0)
        expiry_watch(dispatcher);
    return dispatch_offer(dispatcher);
}

static void collect(struct dispatcher *dispatcher)
{
    struct job *job = mailbox_take(&dispatcher->mailbox);

    while (job != NULL) {
        struct job *next = job->next_done;
        remove_accepted(dispatcher, job);
        dispatcher->expiry.stuck -= job->stuck;
        admission_note_finished(&dispatcher->admission, dispatcher->accepted_count);
        job->type->done(job);
        job = next;
    }
}

/* A lone client would otherwise pay for the loop's own sleep and wake-up. With more to do, or with
 * one CPU, waiting only takes time from the others. Yielding would not do: beside a busy process
 * it gives away a whole time slice. */
static void await_lone_item(struct dispatcher *dispatcher)
{
    const struct job *job = TAILQ_FIRST(&dispatcher->accepted);
    if (dispatcher->one_cpu || !job->brief)
        return;

    uint64_t deadline = clock_now_ns() + AWAIT_NS;
    while (job_state(job) != JOB_DONE && clock_now_ns() < deadline) {
    }
}

void dispatch_pass(struct dispatcher *dispatcher)
{
    bool was_empty = dispatcher->accepted_count == 0;

    mailbox_awake(&dispatcher->mailbox);
    bool all_fit = offer_pending(dispatcher);
    if (was_empty && dispatcher->accepted_count == 1)
        await_lone_item(dispatcher);
    collect(dispatcher);
    if ((!all_fit || !dispatch_has_room(dispatcher)) && !offer_pending(dispatcher))
        handle_overflow(dispatcher);
}

bool dispatch_may_sleep(struct dispatcher *dispatcher)
{
    bool could_offer = dispatcher->pending_count > 0 &&
                       dispatcher->accepted_count < dispatcher->admission.capacity;
    return !could_offer && mailbox_may_sleep(&dispatcher->mailbox);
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

static void on_retry(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    (void)context;
}

static bool has_one_cpu(void)
{
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof(cpus), &cpus) == 0 && CPU_COUNT(&cpus) == 1;
}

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
        .one_cpu = has_one_cpu(),
        .admission.capacity = (size_t)service->config->threads + (size_t)service->config->queue,
        .retry = evtimer_new(service->base, on_retry, NULL),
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
