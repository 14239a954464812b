/* The waiting tasks, oldest first. One thread at a time adds; any number take, with no lock.
 *
 * Tasks are numbered from 0: those below `head` have been taken, those below `tail` added. The
 * counters never wrap, so a taker that wins the race for a number has read the right slot. */
#ifndef POOL_QUEUE_H
#define POOL_QUEUE_H

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <tpool.h>

#pragma GCC visibility push(hidden)

/* Two 64-byte lines, as processors fetch them in pairs. */
#define CACHE_LINE 128

/* Atomic because a taker that is about to lose its race may read a slot as it is refilled. */
struct slot {
    _Atomic(void (*)(void *)) routine;
    _Atomic(void *) arg;
};

struct ring {
    struct ring *outgrown; /* kept to the end, as a taker may still be reading it */
    uint64_t mask;
    struct slot slots[];
};

struct queue {
    alignas(CACHE_LINE) _Atomic(struct ring *) ring;
    alignas(CACHE_LINE) _Atomic uint64_t tail;
    alignas(CACHE_LINE) _Atomic uint64_t head;
    /* The adder's own, which spare it the cache lines that takers use. */
    alignas(CACHE_LINE) uint64_t added;
    uint64_t head_seen;
};

/* `queue` starts as zeros. The ring holds `expected` tasks, within reason, and grows on need. */
bool tpool__queue_init(struct queue *queue, uint64_t expected);
void tpool__queue_free(struct queue *queue);

/* Adder only. Appends the tasks; false, with none added, if memory ran out. */
bool tpool__queue_add(struct queue *queue, const tpool_task_t *tasks, size_t count);

/* Adder only. Removes the task of this number; false if a taker had it first. Unless it is the
 * oldest, the others are taken too and added again in order, so `added` grows by their count and
 * the queue looks empty for a moment. */
bool tpool__queue_remove(struct queue *queue, uint64_t number);

static inline tpool_task_t queue_read(struct queue *queue, uint64_t number)
{
    /* Acquire: a new ring comes with the tasks that were copied into it. */
    struct ring *ring = atomic_load_explicit(&queue->ring, memory_order_acquire);
    struct slot *slot = &ring->slots[number & ring->mask];
    return (tpool_task_t){atomic_load_explicit(&slot->routine, memory_order_relaxed),
                          atomic_load_explicit(&slot->arg, memory_order_relaxed)};
}

/* Takes the oldest task, if its number is below `limit`, which was read from the tail. */
static inline bool queue_take(struct queue *queue, uint64_t limit, tpool_task_t *task)
{
    /* Relaxed: the exchange checks it. */
    uint64_t head = atomic_load_explicit(&queue->head, memory_order_relaxed);
    while (head < limit) {
        *task = queue_read(queue, head);
        if (atomic_compare_exchange_weak(&queue->head, &head, head + 1))
            return true;
    }
    return false;
}

static inline uint64_t queue_length(struct queue *queue)
{
    uint64_t head = atomic_load(&queue->head); /* first, so that it cannot be past the tail */
    return atomic_load(&queue->tail) - head;
}

#pragma GCC visibility pop

#endif
