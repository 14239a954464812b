/* A group's life: creation, waiting, cancelling and the end. */
#include <stdlib.h>

#include "pool/progress.h"
#include "pool/run.h"
#include "pool/threads.h"

tpool_group_t *tpool_group_new(tpool_t *pool)
{
    int error = pool_check(pool);
    if (error != 0)
        return null_because(error);
    tpool_group_t *group = aligned_alloc(alignof(tpool_group_t), sizeof(*group));
    if (group == NULL)
        return null_because(ENOMEM);

    *group = (tpool_group_t){
        .pool = pool,
        .search_from = NONE_QUEUED,
        .watchers = TAILQ_HEAD_INITIALIZER(group->watchers),
        .helpers = TAILQ_HEAD_INITIALIZER(group->helpers),
    };
    struct pool_thread *self = tpool__current_thread(pool);
    tpool_group_t *parent = self != NULL ? self->frame.group : NULL;

    pthread_mutex_lock(&pool->lock);
    group_link(group, parent);
    if (parent != NULL)
        group->cancel = parent->cancel;
    pthread_mutex_unlock(&pool->lock);
    return group;
}

static bool is_in_group(struct entry entry, const void *group)
{
    return entry.group == group;
}

/* With the lock. */
static bool remove_oldest(tpool_group_t *group, struct entry *entry)
{
    if (queue_remove_next(&group->pool->queue, &group->search_from, is_in_group, group, entry))
        return true;
    group->search_from = NONE_QUEUED;
    return false;
}

/* With the lock, which it releases to run a task; false if none waits. It runs only this group's,
 * as any other might wait for the very task that it would be run inside. */
static bool help(struct pool_thread *self, tpool_group_t *group)
{
    struct entry entry;
    if (!remove_oldest(group, &entry))
        return false;
    pthread_mutex_unlock(&self->pool->lock);
    tpool__run_inside(self, entry);
    progress_finish_task(self->pool, group);
    pthread_mutex_lock(&self->pool->lock);
    return true;
}

/* With the lock; false if the deadline comes first. `self` is NULL outside the pool. */
static bool await_empty(struct pool_thread *self, tpool_group_t *group, uint64_t deadline_ns)
{
    tpool_t *pool = group->pool;

    pool->watcher_count++;
    while (!tpool__progress_group_is_empty(group) && !deadline_has_passed(deadline_ns)) {
        if (self == NULL)
            tpool__threads_sleep_in(pool, &group->watchers, deadline_ns);
        else if (!help(self, group))
            tpool__threads_sleep_in(pool, &group->helpers, deadline_ns);
    }
    pool->watcher_count--;
    tpool__waiter_wake_all(&pool->owner);
    /* In an idle pool, all that can be missing is the report. */
    return !group->awaits_report || progress_done(pool) == pool->queue.added;
}

int tpool_group_wait(tpool_group_t *group, int64_t timeout_ms)
{
    int error = pool_check_group(group);
    if (error != 0)
        return result_of(error == ESHUTDOWN ? 0 : error);

    tpool_t *pool = group->pool;
    struct pool_thread *self = tpool__current_thread(pool);
    if (self != NULL && tpool__run_is_inside(self, group))
        return result_of(EDEADLK);

    uint64_t deadline_ns = tpool__deadline_ns(timeout_ms);
    pthread_mutex_lock(&pool->lock);
    bool is_empty = await_empty(self, group, deadline_ns);
    pthread_mutex_unlock(&pool->lock);
    return result_of(is_empty ? 0 : ETIMEDOUT);
}

/* Walks `top` and the groups below it, each before its children. NULL after the last. */
static tpool_group_t *next_below(const tpool_group_t *top, const tpool_group_t *group)
{
    if (!LIST_EMPTY(&group->children))
        return LIST_FIRST(&group->children);
    while (group != top && LIST_NEXT(group, link) == NULL)
        group = group->parent;
    return group != top ? LIST_NEXT(group, link) : NULL;
}

/* The waiting tasks that one cancel has reached. */
struct reach {
    uint64_t cancel;
    uint64_t search_from;
    size_t most;
};

/* With the lock. */
static struct reach mark_cancelled(tpool_group_t *top)
{
    struct reach reach = {.cancel = ++top->pool->cancels, .search_from = NONE_QUEUED};

    for (tpool_group_t *group = top; group != NULL; group = next_below(top, group)) {
        group->cancel = reach.cancel;
        size_t tasks = (size_t)(group->uncounted + atomic_load(&group->balance));
        if (tasks == 0 || group->search_from == NONE_QUEUED)
            continue;
        reach.most += tasks;
        if (group->search_from < reach.search_from)
            reach.search_from = group->search_from;
    }
    return reach;
}

/* A thread may have taken the task by now, but its group cannot be freed without the lock. */
static bool is_reached(struct entry entry, const void *reach)
{
    return entry.group != NULL && entry.group->cancel == ((const struct reach *)reach)->cancel;
}

/* With the lock, which it releases for the callback. The tasks all leave the queue first, so that
 * none starts while the others are being dropped. Returns 0 or an error number. */
static int drop_waiting(tpool_t *pool, struct reach reach)
{
    if (reach.most == 0)
        return 0;
    struct entry *entries = calloc(reach.most, sizeof(*entries));
    if (entries == NULL)
        return ENOMEM;

    size_t count = 0;
    while (count < reach.most &&
           queue_remove_next(&pool->queue, &reach.search_from, is_reached, &reach, &entries[count]))
        count++;
    for (size_t i = 0; i < count; i++)
        tpool__progress_drop(pool, entries[i]);
    free(entries);
    return 0;
}

int tpool_group_cancel(tpool_group_t *group)
{
    int error = pool_check_group(group);
    if (error != 0)
        return result_of(error == ESHUTDOWN ? 0 : error);

    tpool_t *pool = group->pool;
    pthread_mutex_lock(&pool->lock);
    struct reach reach = mark_cancelled(group);
    tpool__waiter_rouse_all(&pool->adders);
    error = drop_waiting(pool, reach);
    pthread_mutex_unlock(&pool->lock);
    return result_of(error);
}

/* Returns false if the group's last task is to free it. */
static bool leave_pool(tpool_group_t *group)
{
    tpool_t *pool = group->pool;
    struct pool_thread *self = tpool__current_thread(pool);
    bool can_wait = self == NULL || !tpool__run_is_inside(self, group);

    pthread_mutex_lock(&pool->lock);
    if (can_wait) {
        await_empty(self, group, NO_DEADLINE);
        group_unlink(group);
    } else {
        group->is_abandoned = !tpool__progress_group_is_empty(group); /* it holds this task */
    }
    pthread_mutex_unlock(&pool->lock);
    return can_wait;
}

void tpool_group_free(tpool_group_t *group)
{
    if (pool_check_group(group) != 0 || leave_pool(group))
        free(group);
}
