#include "server/work/dispatch.h"

#include <assert.h>
#include <errno.h>
#include <sched.h>
#include <stdlib.h>

#include "server/base/clock.h"
#include "server/config/machine.h"
#include "server/work/admission.h"
#include "server/work/brevity.h"
#include "server/work/patience.h"
#include "server/work/watchdog.h"

/* How soon pending items are looked at again, if no finished item wakes the loop first. */
#define RETRY_NS (ADMISSION_GRACE_NS / 4)

/* How soon the pool tries again to start a thread that the system refused. */
#define REGROW_NS (50 * NS_PER_MS)

/* How long items that seem brief may wait for one thread. */
#define GUESS_NS NS_PER_MS
#define MIN_TIMEOUT_FOR_GUESS_NS (20 * GUESS_NS)

struct dispatcher {
    const struct config *config;
    struct dispatch_options options;
    size_t stand_ins; /* threads beyond --threads, for those that are stuck */

    struct handoff handoff;
    struct admission admission;
    struct alarm retry;
    struct alarm regrow;
    struct expiry expiry;
    struct watchdog watchdog;
    struct patience patience;
    struct brevity brevity;
    uint64_t spread_ns; /* when to stop trusting it, for the items in the pool; else 0 */

    alignas(64) struct threads threads;
};

static size_t thread_count(const struct dispatcher *dispatcher)
{
    return dispatcher->config->threads + dispatcher->stand_ins;
}

/* A process with a stuck thread will be replaced, but must first serve its queue: a new thread
 * stands in for each lost one, up to as many again. */
static void resize(struct dispatcher *dispatcher)
{
    const struct config *config = dispatcher->config;
    size_t stuck = MAX(watchdog_stuck(&dispatcher->watchdog), dispatcher->stand_ins);

    dispatcher->stand_ins = MIN(stuck, config->threads);
    dispatcher->admission.capacity = thread_count(dispatcher) + config->queue;
    (void)tpool_resize(dispatcher->threads.pool, (int)thread_count(dispatcher), (int)config->queue);
    stats_set(&dispatcher->threads.gauges->max_threads, config->threads);
    stats_set(&dispatcher->threads.gauges->max_queue, config->queue);
}

static void on_stuck(void *context)
{
    struct dispatcher *dispatcher = context;

    resize(dispatcher);
    if (dispatcher->options.on_stuck != NULL)
        dispatcher->options.on_stuck(dispatcher->options.context);
    dispatcher->options.on_stuck = NULL;
}

/* It has ended the loop's wait, and the pass does the rest. */
static void on_retry(struct alarm *alarm, uint64_t now_ns)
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
        .admission.capacity = (size_t)config->threads + (size_t)config->queue,
        .watchdog = {.config = config,
                     .handoff = &dispatcher->handoff,
                     .expiry = &dispatcher->expiry,
                     .on_stuck = on_stuck,
                     .context = dispatcher},
        .threads = {.gauges = service->gauges, .hooks = options->thread_hooks},
    };
    if (machine_quota_cpus() <= config->workers)
        tandem_rule_out(&dispatcher->threads.tandem);
    handoff_init(&dispatcher->handoff, &dispatcher->threads);
    alarm_open(&dispatcher->retry, &service->alarms, on_retry);
    alarm_open(&dispatcher->regrow, &service->alarms, on_regrow);
    expiry_open(&dispatcher->expiry, config, &dispatcher->handoff, &service->alarms);
    watchdog_open(&dispatcher->watchdog, &service->alarms);
    if (threads_start(&dispatcher->threads, config, service->base) == 0)
        return dispatcher;

    int cause = errno;
    dispatch_free(dispatcher);
    errno = cause;
    return NULL;
}

void dispatch_free(struct dispatcher *dispatcher)
{
    assert(handoff_count(&dispatcher->handoff) == 0);
    threads_stop(&dispatcher->threads);
    watchdog_close(&dispatcher->watchdog);
    expiry_close(&dispatcher->expiry);
    alarm_cancel(&dispatcher->regrow);
    alarm_cancel(&dispatcher->retry);
    free(dispatcher);
}

/* What was learned of an overload holds only for the capacity that had it. */
void dispatch_follow_config(struct dispatcher *dispatcher)
{
    size_t capacity = dispatcher->admission.capacity;

    resize(dispatcher);
    if (dispatcher->admission.capacity != capacity)
        dispatcher->admission = (struct admission){.capacity = dispatcher->admission.capacity};
    if (dispatcher->config->queue_target_ns != CONFIG_AUTO_NS) {
        dispatcher->patience = (struct patience){0};
        dispatcher->expiry.learned_ns = 0;
        stats_set(&dispatcher->threads.gauges->learned_wait_ns, 0);
    }
    expiry_review(&dispatcher->expiry);
    watchdog_review(&dispatcher->watchdog);
}

/* Brief items ahead of it are as good as finished. */
bool dispatch_has_thread(const struct dispatcher *dispatcher)
{
    const struct handoff *handoff = &dispatcher->handoff;
    const struct item *newest = TAILQ_LAST(&handoff->pending, item_list);

    if (newest == NULL)
        newest = TAILQ_LAST(&handoff->accepted, item_list);
    return handoff_count(handoff) < thread_count(dispatcher) ||
           (newest->brief && newest->has_thread);
}

void dispatch_submit(struct dispatcher *dispatcher, struct item *item, enum crossing crossing)
{
    item->crossing = crossing;
    item->has_thread = dispatch_has_thread(dispatcher);
    item->stuck = false;
    item->queued_ns = clock_now_ns();
    item->left_ns = 0;
    handoff_add(&dispatcher->handoff, item);
}

bool dispatch_withdraw(struct dispatcher *dispatcher, struct item *item)
{
    return handoff_withdraw(&dispatcher->handoff, item);
}

static void refuse_overflow(struct dispatcher *dispatcher)
{
    struct handoff *handoff = &dispatcher->handoff;
    struct item *next = NULL;

    for (struct item *item = TAILQ_FIRST(&handoff->pending); item != NULL; item = next) {
        next = TAILQ_NEXT(item, link);
        if (item->crossing == CROSSING_REQUEST || item->crossing == CROSSING_NEWCOMER)
            handoff_set_aside(handoff, item);
    }
    handoff_refuse(handoff, REFUSAL_QUEUE_FULL);
    admission_note_fit(&dispatcher->admission);
}

/* By the loop's count, which can be a moment ahead of the pool's own. */
static bool pool_should_have_room(const struct dispatcher *dispatcher)
{
    return dispatcher->handoff.accepted_count < dispatcher->admission.capacity;
}

/* Some pending items do not fit. Each item in the pool wakes the loop as it finishes, so only a
 * refusal that is not yet due needs a timer. */
static void handle_overflow(struct dispatcher *dispatcher)
{
    if (pool_should_have_room(dispatcher)) {
        sched_yield(); /* to a thread that has posted its item, and has yet to free its place */
    } else if (!dispatcher->config->block_when_full) {
        uint64_t now_ns = clock_now_ns();
        if (admission_refuses(&dispatcher->admission, now_ns, dispatch_is_saturated(dispatcher)))
            refuse_overflow(dispatcher);
        else
            alarm_set(&dispatcher->retry, now_ns + RETRY_NS);
    }
}

/* Says whether one thread is to run all the pending items. */
static bool plan_batch(struct dispatcher *dispatcher)
{
    const struct handoff *handoff = &dispatcher->handoff;
    bool is_guess = handoff->pending_ordinary > 0 && dispatch_expects_brief(dispatcher);
    bool brief = handoff->pending_ordinary == 0 || is_guess;
    uint64_t now_ns = clock_now_ns();

    if (!brief || pool_should_have_room(dispatcher))
        tandem_note_batch(&dispatcher->threads.tandem, handoff->pending_count, brief, now_ns);
    if (is_guess && dispatcher->spread_ns == 0)
        dispatcher->spread_ns = now_ns + GUESS_NS;
    return brief;
}

static bool offer_pending(struct dispatcher *dispatcher)
{
    if (dispatcher->handoff.pending_count > 0) {
        expiry_watch(&dispatcher->expiry);
        watchdog_watch(&dispatcher->watchdog);
        if (!handoff_offer(&dispatcher->handoff, plan_batch(dispatcher)))
            return false;
    }
    admission_note_fit(&dispatcher->admission);
    return true;
}

static void learn_from_run(struct dispatcher *dispatcher, const struct item *item)
{
    if ((item->left_ns == 0 && patience_is_blank(&dispatcher->patience)) ||
        item->crossing != CROSSING_REQUEST || dispatcher->config->queue_target_ns != CONFIG_AUTO_NS)
        return;

    struct patience_run run = {item->queued_ns, item_started_ns(item), item->left_ns};
    patience_note_run(&dispatcher->patience, run, clock_now_ns());
}

static void learn_from_load(struct dispatcher *dispatcher)
{
    struct patience *patience = &dispatcher->patience;
    if (patience_is_blank(patience))
        return;

    patience_note_load(patience, handoff_count(&dispatcher->handoff), thread_count(dispatcher),
                       clock_now_ns());
    if (patience->limit_ns != dispatcher->expiry.learned_ns) {
        dispatcher->expiry.learned_ns = patience->limit_ns;
        stats_set(&dispatcher->threads.gauges->learned_wait_ns, patience->limit_ns);
        expiry_review(&dispatcher->expiry);
    }
}

static void collect(struct dispatcher *dispatcher)
{
    struct item *item = mailbox_take(&dispatcher->threads.mailbox);
    if (item == NULL)
        return;

    for (struct item *next = NULL; item != NULL; item = next) {
        next = item->next_done;
        handoff_remove(&dispatcher->handoff, item);
        dispatcher->watchdog.stuck_items -= item->stuck;
        admission_note_finished(&dispatcher->admission, dispatcher->handoff.accepted_count);
        learn_from_run(dispatcher, item);
        if (!item->brief)
            brevity_note_run(&dispatcher->brevity, item->run_ns);
        item->type->done(item);
    }
    tandem_note_work(&dispatcher->threads.tandem, clock_now_ns());
}

/* If an item that only seemed brief blocks, those behind it need threads of their own. */
static void check_guess(struct dispatcher *dispatcher)
{
    const struct item *oldest = TAILQ_FIRST(&dispatcher->handoff.accepted);

    if (oldest == NULL)
        dispatcher->spread_ns = 0;
    if (dispatcher->spread_ns == 0)
        return;

    uint64_t started_ns = item_started_ns(oldest);
    uint64_t now_ns = clock_now_ns();
    if (now_ns < dispatcher->spread_ns) {
        alarm_set(&dispatcher->retry, dispatcher->spread_ns);
        return;
    }
    dispatcher->spread_ns = 0;
    (void)tpool_spread(dispatcher->threads.pool);
    if (started_ns != 0 && !item_has_returned(oldest))
        brevity_note_run(&dispatcher->brevity, now_ns - started_ns);
}

void dispatch_pass(struct dispatcher *dispatcher)
{
    mailbox_awake(&dispatcher->threads.mailbox);
    bool all_fit = offer_pending(dispatcher);
    tandem_yield(&dispatcher->threads.tandem);
    collect(dispatcher);
    learn_from_load(dispatcher);
    if ((!all_fit || !dispatch_has_room(dispatcher)) && !offer_pending(dispatcher))
        handle_overflow(dispatcher);
    check_guess(dispatcher);
    if (threads_have_failed(&dispatcher->threads))
        alarm_set(&dispatcher->regrow, clock_now_ns() + REGROW_NS);
}

bool dispatch_may_sleep(struct dispatcher *dispatcher)
{
    bool could_offer = dispatcher->handoff.pending_count > 0 && pool_should_have_room(dispatcher);
    return !could_offer && !tandem_is_on(&dispatcher->threads.tandem) &&
           mailbox_may_sleep(&dispatcher->threads.mailbox);
}

size_t dispatch_outstanding(const struct dispatcher *dispatcher)
{
    return handoff_count(&dispatcher->handoff) + dispatcher->watchdog.stuck_hooks;
}

size_t dispatch_stuck(const struct dispatcher *dispatcher)
{
    return watchdog_stuck(&dispatcher->watchdog);
}

bool dispatch_has_room(const struct dispatcher *dispatcher)
{
    return handoff_count(&dispatcher->handoff) < dispatcher->admission.capacity;
}

/* A wrong guess must not make a request miss its deadline. */
bool dispatch_expects_brief(const struct dispatcher *dispatcher)
{
    uint64_t timeout_ns = dispatcher->config->queue_timeout_ns;

    return brevity_is_likely(&dispatcher->brevity) &&
           (timeout_ns == 0 || timeout_ns >= MIN_TIMEOUT_FOR_GUESS_NS);
}

bool dispatch_is_saturated(const struct dispatcher *dispatcher)
{
    return threads_are_busy(&dispatcher->threads);
}

/* A pool that has taken nothing in for the grace of a burst, and is still full, has used it up. */
bool dispatch_is_refusing(const struct dispatcher *dispatcher)
{
    if (dispatcher->config->block_when_full || dispatch_has_room(dispatcher) ||
        !dispatch_is_saturated(dispatcher))
        return false;
    if (dispatcher->admission.overloaded)
        return true;
    if (pool_should_have_room(dispatcher))
        return false;

    const struct item *newest = TAILQ_LAST(&dispatcher->handoff.accepted, item_list);
    return !newest->brief && clock_now_ns() - newest->queued_ns >= ADMISSION_GRACE_NS;
}

/* Steps alone do not block input, or a few endless replies could shut everyone else out. */
bool dispatch_is_blocked(const struct dispatcher *dispatcher)
{
    return dispatcher->config->block_when_full && dispatcher->handoff.pending_inputs > 0 &&
           handoff_count(&dispatcher->handoff) > dispatcher->admission.capacity;
}

const char *dispatch_refusal_cause(enum refusal why)
{
    switch (why) {
    case REFUSAL_QUEUE_TIMEOUT:
        return "the request waited in the queue for --queue-timeout";
    case REFUSAL_QUEUE_TARGET:
        return "the queue is standing, and the request waited for --queue-target";
    case REFUSAL_HANDLER_TIMEOUT:
        return "a thread_start hook did not return within --handler-timeout";
    default:
        return "every thread is busy and the queue is full";
    }
}
