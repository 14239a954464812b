/* Waiting tasks coming back out of a pool, unrun. */
#include "pool/progress.h"

static bool has_arg(struct entry entry, const void *arg)
{
    return entry.task.arg == arg;
}

/* Each of the next three is called with the lock, and removes a task or returns false. */

static bool remove_oldest(struct queue *queue, const void *unused, struct entry *entry)
{
    (void)unused;
    enum take_result result;
    while ((result = queue_take(queue, queue->added, entry)) == TAKE_AT_HOLE)
        tpool__queue_skip_holes(queue);
    return result == TAKE_DONE;
}

static bool remove_oldest_if(struct queue *queue, const void *arg, struct entry *entry)
{
    for (uint64_t oldest; (oldest = tpool__queue_skip_holes(queue)) < queue->added;) {
        *entry = queue_read(queue, oldest);
        if (entry->task.arg != arg)
            return false;
        if (tpool__queue_remove(queue, oldest))
            return true;
    }
    return false;
}

static bool remove_by_arg(struct queue *queue, const void *arg, struct entry *entry)
{
    uint64_t from = 0;
    return queue_remove_next(queue, &from, has_arg, arg, entry);
}

static int take_back(tpool_t *pool, bool (*remove)(struct queue *, const void *, struct entry *),
                     const void *arg, tpool_task_t *task)
{
    int error = task != NULL ? pool_check(pool) : EINVAL;
    if (error != 0)
        return result_of(error);

    struct entry entry;
    pthread_mutex_lock(&pool->lock);
    bool is_removed = remove(&pool->queue, arg, &entry);
    if (is_removed) {
        *task = entry.task;
        tpool__progress_give_up(pool, entry);
    }
    pthread_mutex_unlock(&pool->lock);
    return result_of(is_removed ? 0 : ENOENT);
}

int tpool_take_back(tpool_t *pool, tpool_task_t *task)
{
    return take_back(pool, remove_oldest, NULL, task);
}

int tpool_take_back_if(tpool_t *pool, const void *arg)
{
    tpool_task_t task;
    return take_back(pool, remove_oldest_if, arg, &task);
}

int tpool_withdraw(tpool_t *pool, const void *arg)
{
    tpool_task_t task;
    return take_back(pool, remove_by_arg, arg, &task);
}
