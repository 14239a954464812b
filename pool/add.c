/* Tasks going into a pool. */
#include "pool/progress.h"
#include "pool/run.h"
#include "pool/threads.h"

enum {
    INLINE_DEPTH_MAX = 64
};

/* How an add is made. */
struct manner {
    bool waits; /* for room, until the deadline */
    uint64_t deadline_ns;
    bool brief; /* its tasks are; only if it does not wait */
    tpool_group_t *group;
};

static const struct manner never_wait = {.waits = false};

static struct manner manner_of(const tpool_t *pool)
{
    return (struct manner){.waits = pool != NULL && pool->options.when_full == TPOOL_BLOCK,
                           .deadline_ns = NO_DEADLINE};
}

/* With the lock, before the tasks are added. Relaxed: only adders change it. */
static void note_brevity(tpool_t *pool, bool brief)
{
    bool was_brief = atomic_load_explicit(&pool->brief_from, memory_order_relaxed) != NONE_BRIEF;
    if (brief != was_brief)
        atomic_store(&pool->brief_from, brief ? pool->queue.added : NONE_BRIEF);
}

/* With the lock. The summons that ends every add makes up for a thread that saw the queue empty. */
static void compact(tpool_t *pool)
{
    note_brevity(pool, false);
    uint64_t renumbered = tpool__queue_compact(&pool->queue);
    pool->totals.renumbered += renumbered;
    atomic_fetch_add(&pool->done, renumbered);
}

/* With the lock, once the tasks are in the queue. */
static void join_group(tpool_group_t *group, size_t count)
{
    group->uncounted += (int64_t)count;
    if (group->search_from == NONE_QUEUED)
        group->search_from = group->pool->queue.added - count;
    if (!TAILQ_EMPTY(&group->helpers))
        tpool__waiter_wake_all(&group->helpers);
}

/* This and the next two are called with the lock, and return 0 or an error number. */
static int accept_what_fits(tpool_t *pool, const tpool_task_t *tasks, size_t count,
                            const struct manner *manner, size_t *added)
{
    int error = progress_refusal(pool, manner->group);
    if (error != 0)
        return error;
    size_t room = progress_room(pool, count);
    if (room == 0)
        return EAGAIN;
    if (pool->queue.holes > 0 && tpool__queue_is_sparse(&pool->queue, room))
        compact(pool);

    note_brevity(pool, manner->brief);
    tsan_release(&pool->queue);
    if (!queue_add(&pool->queue, tasks, room, manner->group))
        return ENOMEM;
    if (manner->group != NULL)
        join_group(manner->group, room);
    *added = room;
    return 0;
}

/* If tasks waited for room in their own pool, all of its threads could end up waiting. */
static int run_inline(struct pool_thread *self, struct entry entry)
{
    if (self->inline_depth == INLINE_DEPTH_MAX)
        return EDEADLK;

    if (entry.group != NULL)
        entry.group->uncounted++;
    pthread_mutex_unlock(&self->pool->lock);
    self->inline_depth++;
    tpool__run_inside(self, entry);
    self->inline_depth--;
    pthread_mutex_lock(&self->pool->lock);
    self->pool->totals.ran_inline++;
    if (entry.group != NULL && progress_count_down(entry.group))
        tpool__progress_report(entry.group);
    return 0;
}

static int add_to_full(tpool_t *pool, const tpool_task_t *tasks, size_t count,
                       const struct manner *manner, size_t *added)
{
    struct pool_thread *self = tpool__current_thread(pool);
    if (self != NULL) {
        int error = run_inline(self, (struct entry){tasks[0], manner->group});
        *added = error == 0;
        return error;
    }

    int error = tpool__progress_await_room(pool, manner->group, manner->deadline_ns)
                    ? accept_what_fits(pool, tasks, count, manner, added)
                    : ETIMEDOUT;
    tpool__progress_notify(pool); /* it is the next adder's turn */
    return error;
}

/* Adds at least one task and returns how many, or returns 0 with errno set. */
static size_t add_some(tpool_t *pool, const tpool_task_t *tasks, size_t count,
                       const struct manner *manner)
{
    size_t added = 0;

    pthread_mutex_lock(&pool->lock);
    int error = accept_what_fits(pool, tasks, count, manner, &added);
    if (error == EAGAIN && manner->waits)
        error = add_to_full(pool, tasks, count, manner, &added);
    if (error == EAGAIN || error == ETIMEDOUT || error == EDEADLK)
        pool->totals.rejected += count;
    tpool__threads_summon_and_unlock(pool);

    if (error != 0)
        errno = error;
    return added;
}

/* Flattened, as calls and the loops of a batch would be a fifth of the cost of adding one task. */
__attribute__((flatten)) static int add_one(tpool_t *pool, tpool_task_t task, struct manner manner)
{
    int error = task.routine != NULL ? pool_check(pool) : EINVAL;
    if (error != 0)
        return result_of(error);
    return add_some(pool, &task, 1, &manner) == 1 ? 0 : -1;
}

int tpool_add_work(tpool_t *pool, void (*routine)(void *), void *arg)
{
    return add_one(pool, (tpool_task_t){routine, arg}, manner_of(pool));
}

int tpool_try_add(tpool_t *pool, void (*routine)(void *), void *arg)
{
    return add_one(pool, (tpool_task_t){routine, arg}, never_wait);
}

int tpool_timed_add(tpool_t *pool, void (*routine)(void *), void *arg, int64_t timeout_ms)
{
    struct manner manner = {.waits = true, .deadline_ns = tpool__deadline_ns(timeout_ms)};
    return add_one(pool, (tpool_task_t){routine, arg}, manner);
}

int tpool_group_add(tpool_group_t *group, void (*routine)(void *), void *arg)
{
    int error = pool_check_group(group);
    if (error != 0)
        return result_of(error);
    struct manner manner = manner_of(group->pool);
    manner.group = group;
    return add_one(group->pool, (tpool_task_t){routine, arg}, manner);
}

static size_t add_batch(tpool_t *pool, const tpool_task_t *tasks, size_t count,
                        struct manner manner)
{
    int error = pool_check(pool);
    size_t valid = 0;
    while (error == 0 && tasks != NULL && valid < count && tasks[valid].routine != NULL)
        valid++;

    size_t total = 0;
    while (total < valid) {
        size_t added = add_some(pool, tasks + total, valid - total, &manner);
        if (added == 0)
            return total;
        total += added;
    }
    if (total < count)
        errno = error != 0 ? error : EINVAL;
    return total;
}

size_t tpool_try_add_batch(tpool_t *pool, const tpool_task_t *tasks, size_t count)
{
    return add_batch(pool, tasks, count, never_wait);
}

size_t tpool_try_add_brief(tpool_t *pool, const tpool_task_t *tasks, size_t count)
{
    return add_batch(pool, tasks, count, (struct manner){.brief = true});
}

int tpool_spread(tpool_t *pool)
{
    int error = pool_check(pool);
    if (error != 0)
        return result_of(error);

    pthread_mutex_lock(&pool->lock);
    note_brevity(pool, false);
    tpool__threads_summon_and_unlock(pool);
    return 0;
}

size_t tpool_add_batch(tpool_t *pool, const tpool_task_t *tasks, size_t count)
{
    return add_batch(pool, tasks, count, manner_of(pool));
}
