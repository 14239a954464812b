#include "pool/run.h"

#include "pool/progress.h"
#include "pool/threads.h"

enum {
    /* About what a sleep and a wake-up would cost. */
    SPIN_NS = 10000,
    LOOK_INTERVAL_NS = 3000,
};

static bool drop_token(struct pool_thread *self)
{
    if (!self->has_token)
        return false;
    self->has_token = false;
    atomic_store(&self->pool->searching, false);
    return true;
}

/* A thread that is starting has no task yet, and its hook may be slow. */
static bool only_brief_tasks_wait(const struct pool_thread *self)
{
    return self->is_ready && self->head_seen >= atomic_load(&self->pool->brief_from);
}

void tpool__run_pass_token(struct pool_thread *self)
{
    if (drop_token(self) && !only_brief_tasks_wait(self) && queue_length(&self->pool->queue) > 0) {
        pthread_mutex_lock(&self->pool->lock);
        tpool__threads_summon_and_unlock(self->pool);
    }
}

/* A thread that looked at the tail after every tiny task would take its cache line from the adder
 * each time, and slow it severalfold. Spaced out, each look finds a run of tasks. */
static void pace_looks(struct pool_thread *self)
{
    uint64_t now_ns;
    while ((now_ns = tpool__now_ns()) < self->next_look_ns) {
#if defined(__x86_64__) || defined(__i386__)
        __builtin_ia32_pause();
#endif
    }
    self->next_look_ns = now_ns + LOOK_INTERVAL_NS;
}

static inline bool take_up_to_tail_seen(struct pool_thread *self, struct entry *entry)
{
    tpool_t *pool = self->pool;
    enum take_result result;
    while ((result = queue_take(&pool->queue, self->tail_seen, entry)) == TAKE_AT_HOLE) {
        pthread_mutex_lock(&pool->lock);
        tpool__queue_skip_holes(&pool->queue);
        pthread_mutex_unlock(&pool->lock);
    }
    return result == TAKE_DONE;
}

static bool take(struct pool_thread *self, struct entry *entry)
{
    struct queue *queue = &self->pool->queue;
    if (self->has_token)
        self->head_seen = atomic_load(&queue->head);
    if (take_up_to_tail_seen(self, entry))
        return true;
    if (self->pool->may_spin)
        pace_looks(self);
    self->tail_seen = atomic_load(&queue->tail);
    return take_up_to_tail_seen(self, entry);
}

static bool may_look_again(const tpool_t *pool, unsigned looks)
{
    return pool->may_spin ? looks < SPIN_NS / LOOK_INTERVAL_NS
                          : pool->options.stay_awake(pool->options.context) != 0;
}

/* Only the token's holder spins, so an idle pool never keeps more than one CPU busy. */
static bool spin(struct pool_thread *self, struct entry *entry)
{
    tpool_t *pool = self->pool;
    if (!pool->may_spin && pool->options.stay_awake == NULL)
        return false;
    if (!self->has_token && atomic_exchange(&pool->searching, true))
        return false;

    self->has_token = true;
    for (unsigned looks = 0; may_look_again(pool, looks); looks++) {
        if (take(self, entry))
            return true;
    }
    return false;
}

/* Whether a pool of this many threads can spare an idle one. */
static bool can_spare(const tpool_t *pool, size_t threads)
{
    return pool->options.idle_ms > 0 && threads > (size_t)pool->options.min_threads;
}

/* Takes this thread out of service, and releases the lock. */
static void leave(tpool_t *pool)
{
    pool->ready--;
    pool->totals.retired += pool->phase != PHASE_DESTROYING;
    tpool__threads_note_surplus(pool);
    tpool__threads_summon_and_unlock(pool);
}

/* For the oldest sleeper, whose time is up. Releases the lock; false if the thread has retired. */
static bool end_idle_time(struct pool_thread *self)
{
    tpool_t *pool = self->pool;

    TAILQ_REMOVE(&pool->sleepers, &self->waiter, link);
    if (!TAILQ_EMPTY(&pool->sleepers))
        tpool__waiter_rouse(TAILQ_LAST(&pool->sleepers, waiter_list));
    if (can_spare(pool, pool->ready) && queue_waiting(&pool->queue) == 0) {
        leave(pool);
        return false;
    }
    pthread_mutex_unlock(&pool->lock);
    return true;
}

/* A timer adds a quarter to the cost of a sleep, so only the next to retire has one. At the minimum
 * none is needed: the pool grows only when no thread sleeps. */
static bool needs_timer(const struct pool_thread *self)
{
    const tpool_t *pool = self->pool;

    return TAILQ_NEXT(&self->waiter, link) == NULL && can_spare(pool, pool->ready + pool->starting);
}

static bool is_sleeper(struct waiter *waiter)
{
    enum waiter_state state = waiter_state(waiter);

    return state == WAITER_ASLEEP || state == WAITER_ROUSED;
}

/* Releases the lock; false if the thread has retired. The last to sleep is the first woken, so
 * under a trickle of work the others stay idle and retire. A summons that comes just as the time is
 * up wins. */
static bool sleep_until_needed(struct pool_thread *self)
{
    tpool_t *pool = self->pool;
    struct waiter *waiter = &self->waiter;
    uint64_t deadline_ns = tpool__deadline_ns(pool->options.idle_ms);

    TAILQ_INSERT_HEAD(&pool->sleepers, waiter, link);
    for (;;) {
        bool is_early =
            tpool__waiter_sleep(waiter, &pool->lock, needs_timer(self) ? deadline_ns : NO_DEADLINE);
        if (!is_sleeper(waiter))
            break;
        pthread_mutex_lock(&pool->lock);
        if (!is_sleeper(waiter)) {
            pthread_mutex_unlock(&pool->lock);
            break;
        }
        if (!is_early)
            return end_idle_time(self);
    }
    self->has_token = waiter_state(waiter) == WAITER_SUMMONED;
    return true;
}

/* Returns false if the thread has left. Adds hold the lock too, so an add either comes before the
 * re-check here, or finds this thread among the sleepers and the token free. */
static bool park(struct pool_thread *self)
{
    tpool_t *pool = self->pool;

    pthread_mutex_lock(&pool->lock);
    bool is_surplus = pool->ready > pool->max_threads;
    if (!is_surplus && queue_waiting(&pool->queue) > 0) {
        pthread_mutex_unlock(&pool->lock);
        return true;
    }
    drop_token(self);
    if (is_surplus || pool->phase == PHASE_DESTROYING) {
        leave(pool);
        return false;
    }
    return sleep_until_needed(self);
}

static bool find_task(struct pool_thread *self, struct entry *entry)
{
    /* Relaxed: park() decides, under the lock. */
    if (atomic_load_explicit(&self->pool->has_surplus, memory_order_relaxed))
        return false;
    return take(self, entry) || spin(self, entry);
}

static void retry_refused_thread(tpool_t *pool)
{
    if (threads_retry_is_due(pool)) {
        pthread_mutex_lock(&pool->lock);
        tpool__threads_summon_and_unlock(pool);
    }
}

void tpool__run_tasks(struct pool_thread *self)
{
    tpool_t *pool = self->pool;

    self->is_ready = true;
    do {
        struct entry entry;
        while (find_task(self, &entry)) {
            tpool__run_pass_token(self);
            retry_refused_thread(pool);
            tsan_acquire(&pool->queue);
            self->frame.group = entry.group;
            entry.task.routine(entry.task.arg);
            self->frame.group = NULL;
            progress_finish_task(pool, entry.group);
        }
    } while (park(self));
}

void tpool__run_inside(struct pool_thread *self, struct entry entry)
{
    struct frame outer = self->frame;
    self->frame = (struct frame){entry.group, &outer};
    entry.task.routine(entry.task.arg);
    self->frame = outer;
}

bool tpool__run_is_inside(const struct pool_thread *self, const tpool_group_t *group)
{
    const struct frame *frame = &self->frame;
    while (frame != NULL && frame->group != group)
        frame = frame->outer;
    return frame != NULL;
}
