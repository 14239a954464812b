#include "server/work/dispatch.h"

#include <assert.h>
#include <errno.h>
#include <sched.h>
#include <stdlib.h>

#include "server/base/clock.h"
#include "server/config/machine.h"
#include "server/work/admission.h"
#include "server/work/brevity.h"
#include "server/work/timeouts.h"

/* How soon the pool tries again to start a thread that the system refused. */
#define REGROW_NS (50 * NS_PER_MS)

/* The least time over which the threads' use of the CPUs is judged: several ticks of the kernel. */
#define CPU_SAMPLE_NS (20 * NS_PER_MS)

/* How long items that seem brief may wait for one thread. */
#define GUESS_NS NS_PER_MS

struct dispatcher {
    const struct config *config;
    struct dispatch_options options;
    size_t stand_ins; /* threads beyond --threads, for those that are stuck */

    struct bound bound;
    struct admission admission;
    struct timeouts timeouts;
    struct alarm wake;
    struct alarm regrow;
    bool has_submitted;    /* since items were last accepted */
    size_t tasks_owed;     /* to a pool that had no room for them */
    bool newest_is_prompt; /* it is brief, and has a thread */

    struct brevity brevity;
    uint64_t spread_ns; /* when to stop trusting the guess, for the items in the pool; else 0 */

    double cpus; /* this worker's part of the machine's */
    uint64_t sampled_ns;
    uint64_t sampled_cpu_ns;
    bool threads_compute;

    alignas(64) struct threads threads;
};

static size_t item_count(const struct dispatcher *dispatcher)
{
    return dispatcher->threads.queue.count;
}

static bool learns(const struct dispatcher *dispatcher)
{
    return dispatcher->config->queue_target_ns == CONFIG_AUTO_NS;
}

static void publish_bound(struct dispatcher *dispatcher)
{
    stats_set(&dispatcher->threads.gauges->learned_bound, dispatcher->bound.learned);
    stats_set(&dispatcher->threads.gauges->learned_wait_ns, dispatcher->bound.wait_ns);
}

/* ---- Its size ---- */

/* A process with a stuck thread will be replaced, but must first serve its queue: a new thread
 * stands in for each lost one, up to as many again. What was learned of an overload holds only for
 * the pool that had it. */
static void resize(struct dispatcher *dispatcher)
{
    const struct config *config = dispatcher->config;
    struct bound *bound = &dispatcher->bound;
    size_t stuck = MAX(timeouts_stuck(&dispatcher->timeouts), dispatcher->stand_ins);

    dispatcher->stand_ins = MIN(stuck, config->threads);
    size_t threads = config->threads + dispatcher->stand_ins;
    size_t most = threads + config->queue;

    if (threads != bound->threads || most != bound->most || !learns(dispatcher))
        bound_forget(bound);
    if (most != bound->most)
        dispatcher->admission = (struct admission){.capacity = most};
    bound->threads = threads;
    bound->most = most;
    (void)tpool_resize(dispatcher->threads.pool, (int)threads, (int)config->queue);
    stats_set(&dispatcher->threads.gauges->max_threads, config->threads);
    stats_set(&dispatcher->threads.gauges->max_queue, config->queue);
    publish_bound(dispatcher);
}

static void on_stuck(struct timeouts *timeouts)
{
    struct dispatcher *dispatcher = CONTAINER_OF(timeouts, struct dispatcher, timeouts);

    resize(dispatcher);
    if (dispatcher->options.on_stuck != NULL)
        dispatcher->options.on_stuck(dispatcher->options.context);
    dispatcher->options.on_stuck = NULL;
}

/* It has ended the loop's wait, and the pass does the rest. */
static void on_wake(struct alarm *alarm, uint64_t now_ns)
{
    (void)alarm;
    (void)now_ns;
}

static void on_regrow(struct alarm *alarm, uint64_t now_ns)
{
    (void)now_ns;
    threads_retry(&CONTAINER_OF(alarm, struct dispatcher, regrow)->threads);
}

struct dispatcher *dispatch_new(struct service *service, const struct dispatch_options *options)
{
    const struct config *config = service->config;
    struct dispatcher *dispatcher = aligned_alloc(alignof(struct dispatcher), sizeof(*dispatcher));
    if (dispatcher == NULL)
        return NULL;

    *dispatcher = (struct dispatcher){
        .config = config,
        .options = *options,
        .timeouts = {.config = config, .threads = &dispatcher->threads, .on_stuck = on_stuck},
        .cpus = (double)machine_cpus() / config->workers,
        .threads = {.gauges = service->gauges, .hooks = options->thread_hooks},
    };
    if (machine_quota_cpus() <= config->workers)
        tandem_rule_out(&dispatcher->threads.tandem);
    alarm_open(&dispatcher->wake, &service->alarms, on_wake);
    alarm_open(&dispatcher->regrow, &service->alarms, on_regrow);
    timeouts_open(&dispatcher->timeouts, &service->alarms);
    if (threads_start(&dispatcher->threads, config, service->base) == 0) {
        resize(dispatcher);
        return dispatcher;
    }

    int cause = errno;
    dispatch_free(dispatcher);
    errno = cause;
    return NULL;
}

void dispatch_free(struct dispatcher *dispatcher)
{
    assert(item_count(dispatcher) == 0);
    threads_stop(&dispatcher->threads);
    alarm_cancel(&dispatcher->timeouts.alarm);
    alarm_cancel(&dispatcher->regrow);
    alarm_cancel(&dispatcher->wake);
    free(dispatcher);
}

void dispatch_follow_config(struct dispatcher *dispatcher)
{
    resize(dispatcher);
    alarm_set(&dispatcher->timeouts.alarm, 0);
}

/* ---- Into the pool ---- */

/* Brief items ahead of it are as good as finished. */
void dispatch_submit(struct dispatcher *dispatcher, struct item *item, enum crossing crossing)
{
    size_t ahead = item_count(dispatcher);

    item->crossing = crossing;
    item->stuck = item->is_overflow = false;
    item->queued_ns = clock_now_ns() - item->waited_ns;
    queue_add(&dispatcher->threads.queue, item);
    dispatcher->has_submitted = true;

    if (item->place == ITEM_AT_ROUTE) {
        item->has_thread = false;
    } else {
        item->has_thread = ahead < dispatcher->bound.threads || dispatcher->newest_is_prompt;
        dispatcher->newest_is_prompt = item->brief && item->has_thread;
    }
    if (crossing == CROSSING_REQUEST ||
        (crossing == CROSSING_ADMITTED && item->place == ITEM_AT_ROUTE)) {
        item->bound = item->place == ITEM_AT_ROUTE ? &item->limit->bound : &dispatcher->bound;
        item->finished_before = item->bound->finished;
    }
}

bool dispatch_withdraw(struct dispatcher *dispatcher, struct item *item)
{
    return queue_withdraw(&dispatcher->threads.queue, item);
}

bool dispatch_pin(struct dispatcher *dispatcher, const struct item *item)
{
    return queue_pin(&dispatcher->threads.queue, item);
}

void dispatch_unpin(struct dispatcher *dispatcher)
{
    queue_unpin(&dispatcher->threads.queue);
}

/* Says whether one thread is to run all of it. */
static bool plan_batch(struct dispatcher *dispatcher, struct queue_batch batch)
{
    bool is_guess = !batch.is_brief && dispatch_expects_brief(dispatcher);
    bool brief = batch.is_brief || is_guess;
    uint64_t now_ns = clock_now_ns();

    tandem_note_batch(&dispatcher->threads.tandem, batch.count, brief, now_ns);
    if (is_guess && dispatcher->spread_ns == 0)
        dispatcher->spread_ns = now_ns + GUESS_NS;
    return brief && batch.is_in_turn;
}

/* Whether anything could move on now. The loop's count of the pool's tasks can be a moment ahead of
 * the pool's own. */
static bool can_offer(const struct dispatcher *dispatcher)
{
    const struct queue *queue = &dispatcher->threads.queue;

    return !TAILQ_EMPTY(&queue->pending.begun) ||
           (queue->count > queue->accepted && queue->accepted < bound_limit(&dispatcher->bound)) ||
           (dispatcher->tasks_owed > 0 &&
            queue->accepted < dispatcher->bound.most + dispatcher->tasks_owed);
}

/* True if all that was pending has been accepted. */
static bool offer_pending(struct dispatcher *dispatcher)
{
    struct threads *threads = &dispatcher->threads;

    if (dispatcher->has_submitted)
        timeouts_watch(&dispatcher->timeouts);
    dispatcher->has_submitted = false;
    if (can_offer(dispatcher)) {
        struct queue_batch batch = queue_accept(&threads->queue, bound_limit(&dispatcher->bound));
        bool brief = batch.count > 0 && plan_batch(dispatcher, batch);

        dispatcher->tasks_owed = threads_add_tasks(threads, batch.tasks, brief);
        if (batch.tasks < batch.count) /* the tasks that were left over may be brief ones */
            (void)tpool_spread(threads->pool);
    }
    if (item_count(dispatcher) > threads->queue.accepted)
        return false;
    admission_note_fit(&dispatcher->admission);
    return true;
}

/* ---- Refusing ---- */

static void refuse_pending(struct dispatcher *dispatcher, enum refusal why)
{
    struct queue *queue = &dispatcher->threads.queue;
    struct item *next = NULL;

    for (struct item *item = TAILQ_FIRST(&queue->pending.others); item != NULL; item = next) {
        next = TAILQ_NEXT(item, link);
        item->is_overflow = (item->crossing & CROSSING_NEEDS_ROOM) != 0;
        if (item->is_overflow)
            queue_set_aside(queue, item);
    }
    queue_refuse(queue, why);
    admission_note_fit(&dispatcher->admission);
}

static bool has_learned_less(const struct bound *bound)
{
    return bound_limit(bound) < bound->most;
}

/* Some pending items do not fit. Each item in the pool wakes the loop as it finishes, so only a
 * refusal that is not yet due needs an alarm. */
static void handle_overflow(struct dispatcher *dispatcher)
{
    uint64_t now_ns = clock_now_ns();

    if (has_learned_less(&dispatcher->bound))
        refuse_pending(dispatcher, REFUSAL_QUEUE_TARGET);
    else if (dispatcher->config->block_when_full)
        return;
    else if (admission_refuses(&dispatcher->admission, now_ns,
                               threads_are_busy(&dispatcher->threads)))
        refuse_pending(dispatcher, REFUSAL_QUEUE_FULL);
    else
        alarm_set(&dispatcher->wake, now_ns + ADMISSION_GRACE_NS / 4);
}

/* A pool that has taken nothing in for the grace of a burst, and is still full, has used it up. */
bool dispatch_is_refusing(const struct dispatcher *dispatcher, enum refusal *why)
{
    if (dispatch_has_room(dispatcher))
        return false;
    *why = has_learned_less(&dispatcher->bound) ? REFUSAL_QUEUE_TARGET : REFUSAL_QUEUE_FULL;
    if (*why == REFUSAL_QUEUE_TARGET)
        return true;
    if (dispatcher->config->block_when_full || !threads_are_busy(&dispatcher->threads))
        return false;

    const struct item *newest = TAILQ_LAST(&dispatcher->threads.queue.all, item_list);
    return dispatcher->admission.overloaded ||
           (!newest->brief && clock_now_ns() - newest->queued_ns >= ADMISSION_GRACE_NS);
}

bool dispatch_route_is_full(const struct dispatcher *dispatcher, struct route_limit *limit,
                            enum refusal *why)
{
    if (!learns(dispatcher))
        bound_forget(&limit->bound);
    bound_note_items(&limit->bound, route_limit_count(limit));
    if (limit->bound.learned != 0)
        bound_review(&limit->bound, route_limit_count(limit), clock_now_ns());
    *why = has_learned_less(&limit->bound) ? REFUSAL_QUEUE_TARGET : REFUSAL_ROUTE_FULL;
    return route_limit_count(limit) >= bound_limit(&limit->bound);
}

const char *dispatch_refusal_cause(enum refusal why)
{
    switch (why) {
    case REFUSAL_QUEUE_TIMEOUT:
        return "the request waited in the queue for --queue-timeout";
    case REFUSAL_QUEUE_TARGET:
        return "the queue is standing, and is longer than --queue-target allows";
    case REFUSAL_HANDLER_TIMEOUT:
        return "a thread_start hook did not return within --handler-timeout";
    case REFUSAL_ROUTE_FULL:
        return "this route has as many requests as it may run and keep waiting";
    default:
        return "every thread is busy and the queue is full";
    }
}

/* ---- Learning ---- */

/* A handler's own threads count too, unless they cannot be told from a program's. */
static uint64_t handlers_cpu_ns(struct dispatcher *dispatcher)
{
    if (dispatcher->config->is_embedded)
        return threads_cpu_ns(&dispatcher->threads);

    uint64_t loop_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    return clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - loop_ns;
}

/* Whether they have lately used over a quarter of this worker's CPUs. They get no more than that
 * where a few such servers share a machine. */
static bool threads_compute(struct dispatcher *dispatcher, uint64_t now_ns)
{
    uint64_t passed_ns = now_ns - dispatcher->sampled_ns;
    if (passed_ns < CPU_SAMPLE_NS)
        return dispatcher->threads_compute;

    uint64_t cpu_ns = handlers_cpu_ns(dispatcher);
    double used_ns = (double)cpu_ns - (double)dispatcher->sampled_cpu_ns;

    dispatcher->threads_compute = used_ns > dispatcher->cpus / 4 * (double)passed_ns;
    dispatcher->sampled_ns = now_ns;
    dispatcher->sampled_cpu_ns = cpu_ns;
    return dispatcher->threads_compute;
}

static size_t count_under(const struct dispatcher *dispatcher, struct bound *bound)
{
    if (bound == &dispatcher->bound)
        return item_count(dispatcher);
    return route_limit_count(CONTAINER_OF(bound, struct route_limit, bound));
}

/* The oldest requests are the likeliest to be wasted. They are refused at the end of the pass. */
static void set_excess_aside(struct dispatcher *dispatcher, struct bound *bound)
{
    struct queue *queue = &dispatcher->threads.queue;
    struct item *item = queue_next_request(TAILQ_FIRST(&queue->all));

    while (item != NULL && count_under(dispatcher, bound) > bound->learned) {
        struct item *next = TAILQ_NEXT(item, by_age);

        if (item->bound == bound)
            queue_set_aside(queue, item);
        item = queue_next_request(next);
    }
}

void dispatch_note_departure(struct dispatcher *dispatcher, struct item *item, struct departure run,
                             bool is_running)
{
    struct bound *bound = item->bound;
    uint64_t now_ns = clock_now_ns();

    if (!learns(dispatcher) || bound == NULL)
        return;
    if (threads_compute(dispatcher, now_ns))
        run.busy_cpus = MAX((size_t)dispatcher->cpus, 1);
    if (is_running && !bound_can_note_early(run))
        return;

    item->bound = NULL;
    run.finished_before = item->finished_before;
    if (bound_note_departure(bound, run, count_under(dispatcher, bound), now_ns))
        set_excess_aside(dispatcher, bound);
}

static void review_bound(struct dispatcher *dispatcher)
{
    struct bound *bound = &dispatcher->bound;
    uint64_t now_ns = clock_now_ns();

    bound_review(bound, item_count(dispatcher), now_ns);
    publish_bound(dispatcher);
    alarm_set(&dispatcher->wake, bound->needed_ns + bound->stay_ns);
}

static void note_run(struct bound *bound, const struct item *item, bool is_first)
{
    bound->finished += is_first;
    bound->busy_ns += item->run_ns;
}

/* A wrong guess must not make a request miss its deadline. */
bool dispatch_expects_brief(const struct dispatcher *dispatcher)
{
    uint64_t timeout_ns = dispatcher->config->queue_timeout_ns;

    return brevity_is_likely(&dispatcher->brevity) &&
           (timeout_ns == 0 || timeout_ns >= 20 * GUESS_NS);
}

/* If an item that only seemed brief blocks, those behind it need threads of their own. */
static void check_guess(struct dispatcher *dispatcher)
{
    const struct item *oldest = TAILQ_FIRST(&dispatcher->threads.queue.all);
    if (oldest == NULL) {
        dispatcher->spread_ns = 0;
        return;
    }

    uint64_t started_ns = item_started_ns(oldest);
    uint64_t now_ns = clock_now_ns();
    if (now_ns < dispatcher->spread_ns) {
        alarm_set(&dispatcher->wake, dispatcher->spread_ns);
        return;
    }
    dispatcher->spread_ns = 0;
    (void)tpool_spread(dispatcher->threads.pool);
    if (started_ns != 0 && !item_has_returned(oldest))
        brevity_note_run(&dispatcher->brevity, now_ns - started_ns);
}

/* ---- A pass ---- */

static void collect(struct dispatcher *dispatcher)
{
    struct queue *queue = &dispatcher->threads.queue;
    struct item *item = mailbox_take(&dispatcher->threads.mailbox);
    if (item == NULL)
        return;

    dispatcher->newest_is_prompt = false;
    for (struct item *next = NULL; item != NULL; item = next) {
        next = item->next_done;
        queue_remove(queue, item);
        dispatcher->timeouts.stuck_items -= item->stuck;
        admission_note_finished(&dispatcher->admission, queue->accepted);
        note_run(&dispatcher->bound, item, !(item->crossing & CROSSING_IS_BEGUN));
        if (item->limit != NULL)
            note_run(&item->limit->bound, item, item->crossing != CROSSING_STEP);
        if (!item->brief)
            brevity_note_run(&dispatcher->brevity, item->run_ns);
        item->type->done(item);
    }
    tandem_note_work(&dispatcher->threads.tandem, clock_now_ns());
}

void dispatch_pass(struct dispatcher *dispatcher)
{
    mailbox_awake(&dispatcher->threads.mailbox);
    bool all_fit = offer_pending(dispatcher);
    tandem_yield(&dispatcher->threads.tandem);
    collect(dispatcher);
    queue_refuse(&dispatcher->threads.queue, REFUSAL_QUEUE_TARGET);
    bound_note_items(&dispatcher->bound, item_count(dispatcher));
    if (dispatcher->bound.learned != 0)
        review_bound(dispatcher);
    if ((!all_fit || !dispatch_has_room(dispatcher)) && !offer_pending(dispatcher))
        handle_overflow(dispatcher);
    if (dispatcher->tasks_owed > 0 && can_offer(dispatcher))
        sched_yield(); /* to a thread that has posted its item, and has yet to free its place */
    if (dispatcher->spread_ns != 0)
        check_guess(dispatcher);
    if (threads_have_failed(&dispatcher->threads))
        alarm_set(&dispatcher->regrow, clock_now_ns() + REGROW_NS);
}

bool dispatch_may_sleep(struct dispatcher *dispatcher)
{
    return !dispatcher->has_submitted && !can_offer(dispatcher) &&
           TAILQ_EMPTY(&dispatcher->threads.queue.leaving) &&
           !tandem_is_on(&dispatcher->threads.tandem) &&
           mailbox_may_sleep(&dispatcher->threads.mailbox);
}

size_t dispatch_outstanding(const struct dispatcher *dispatcher)
{
    return item_count(dispatcher) + dispatcher->timeouts.stuck_hooks;
}

size_t dispatch_stuck(const struct dispatcher *dispatcher)
{
    return timeouts_stuck(&dispatcher->timeouts);
}

bool dispatch_has_room(const struct dispatcher *dispatcher)
{
    return item_count(dispatcher) < bound_limit(&dispatcher->bound);
}

/* Steps alone do not block input, or a few endless replies could shut everyone else out. */
bool dispatch_is_blocked(const struct dispatcher *dispatcher)
{
    return dispatcher->config->block_when_full &&
           !TAILQ_EMPTY(&dispatcher->threads.queue.pending.others) &&
           item_count(dispatcher) > dispatcher->bound.most;
}
