/* Moves items into the pool and out of it, once a pass. */
#include <event2/event.h>
#include <sched.h>

#include "server/base/clock.h"
#include "server/work/dispatcher.h"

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

/* By the loop's count, which can be a moment ahead of the pool's own. */
static bool pool_should_have_room(const struct dispatcher *dispatcher)
{
    return dispatcher->accepted_count < dispatcher->admission.capacity;
}

/* Some pending items do not fit. Each item in the pool wakes the loop as it finishes, so only a
 * refusal that is not yet due needs a timer. */
static void handle_overflow(struct dispatcher *dispatcher)
{
    if (pool_should_have_room(dispatcher)) {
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
    bool could_offer = dispatcher->pending_count > 0 && pool_should_have_room(dispatcher);
    return !could_offer && mailbox_may_sleep(&dispatcher->mailbox);
}
