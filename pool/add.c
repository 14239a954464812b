/* Tasks going into a pool, and coming back out unrun. */
#include "pool/progress.h"
#include "pool/threads.h"

enum {
    INLINE_DEPTH_MAX = 64
};

/* How an add is made. */
struct manner {
    bool waits; /* for room, until the deadline */
    uint64_t deadline_ns;
    bool brief; /* its tasks are; only if it does not wait */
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

/* This and the next two are called with the lock, and return 0 or an error number. */
static int accept_what_fits(tpool_t *pool, const tpool_task_t *tasks, size_t count, bool brief,
                            size_t *added)
{
    if (pool->phase != PHASE_OPEN)
        return ESHUTDOWN;
    size_t room = progress_room(pool, count);
    if (room == 0)
        return EAGAIN;
    note_brevity(pool, brief);
    if (!tpool__queue_add(&pool->queue, tasks, room))
        return ENOMEM;
    *added = room;
    return 0;
}

/* If tasks waited for room in their own pool, all of its threads could end up waiting. */
static int run_inline(struct pool_thread *self, tpool_task_t task)
{
    if (self->inline_depth == INLINE_DEPTH_MAX)
        return EDEADLK;

    pthread_mutex_unlock(&self->pool->lock);
    self->inline_depth++;
    task.routine(task.arg);
    self->inline_depth--;
    pthread_mutex_lock(&self->pool->lock);
    self->pool->totals.ran_inline++;
    return 0;
}

static int add_to_full(tpool_t *pool, const tpool_task_t *tasks, size_t count, uint64_t deadline_ns,
                       size_t *added)
{
    struct pool_thread *self = tpool__current_thread(pool);
    if (self != NULL) {
        int error = run_inline(self, tasks[0]);
        *added = error == 0;
        return error;
    }

    int error = tpool__progress_await_room(pool, deadline_ns)
                    ? accept_what_fits(pool, tasks, count, false, added)
                    : ETIMEDOUT;
    tpool__progress_notify(pool); /* it is the next adder's turn */
    return error;
}

/* Adds at least one task and returns how many, or returns 0 with errno set. */
static size_t add_some(tpool_t *pool, const tpool_task_t *tasks, size_t count, struct manner manner)
{
    size_t added = 0;

    pthread_mutex_lock(&pool->lock);
    int error = accept_what_fits(pool, tasks, count, manner.brief, &added);
    if (error == EAGAIN && manner.waits)
        error = add_to_full(pool, tasks, count, manner.deadline_ns, &added);
    if (error == EAGAIN || error == ETIMEDOUT || error == EDEADLK)
        pool->totals.rejected += count;
    tpool__threads_summon_and_unlock(pool);

    if (error != 0)
        errno = error;
    return added;
}

static int add_one(tpool_t *pool, tpool_task_t task, struct manner manner)
{
    if (pool == NULL || task.routine == NULL)
        return result_of(EINVAL);
    return add_some(pool, &task, 1, manner) == 1 ? 0 : -1;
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

static size_t add_batch(tpool_t *pool, const tpool_task_t *tasks, size_t count,
                        struct manner manner)
{
    size_t valid = 0;
    while (pool != NULL && tasks != NULL && valid < count && tasks[valid].routine != NULL)
        valid++;

    size_t total = 0;
    while (total < valid) {
        size_t added = add_some(pool, tasks + total, valid - total, manner);
        if (added == 0)
            return total;
        total += added;
    }
    if (total < count)
        errno = EINVAL;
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

size_t tpool_add_batch(tpool_t *pool, const tpool_task_t *tasks, size_t count)
{
    return add_batch(pool, tasks, count, manner_of(pool));
}

/* With the lock. A limit of one past the head takes that very task or none. */
static bool take_if(struct queue *queue, const void *arg, tpool_task_t *task)
{
    for (uint64_t head; (head = atomic_load(&queue->head)) < queue->added;) {
        if (queue_read(queue, head).arg != arg)
            return false;
        if (queue_take(queue, head + 1, task))
            return true;
    }
    return false;
}

/* Releases the lock. */
static int finish_take_back(tpool_t *pool, bool taken)
{
    if (taken) {
        pool->totals.taken_back++;
        atomic_fetch_add(&pool->done, 1);
        tpool__progress_notify(pool);
    }
    /* A thread that saw the queue empty during a withdrawal has summoned nobody. */
    tpool__threads_summon_and_unlock(pool);
    return result_of(taken ? 0 : ENOENT);
}

int tpool_take_back(tpool_t *pool, tpool_task_t *task)
{
    if (pool == NULL || task == NULL)
        return result_of(EINVAL);
    pthread_mutex_lock(&pool->lock);
    return finish_take_back(pool, queue_take(&pool->queue, pool->queue.added, task));
}

int tpool_take_back_if(tpool_t *pool, const void *arg)
{
    if (pool == NULL)
        return result_of(EINVAL);
    tpool_task_t task;
    pthread_mutex_lock(&pool->lock);
    return finish_take_back(pool, take_if(&pool->queue, arg, &task));
}

/* With the lock, which keeps the slots still while takers move the head. */
static bool remove_first_with(tpool_t *pool, const void *arg)
{
    struct queue *queue = &pool->queue;
    uint64_t end = queue->added;
    uint64_t number = atomic_load(&queue->head);
    while (number < end &&
           (queue_read(queue, number).arg != arg || !tpool__queue_remove(queue, number)))
        number++;

    if (queue->added > end) {
        note_brevity(pool, false);
        pool->totals.renumbered += queue->added - end;
        atomic_fetch_add(&pool->done, queue->added - end);
    }
    return number < end;
}

int tpool_withdraw(tpool_t *pool, const void *arg)
{
    if (pool == NULL)
        return result_of(EINVAL);
    pthread_mutex_lock(&pool->lock);
    return finish_take_back(pool, remove_first_with(pool, arg));
}
