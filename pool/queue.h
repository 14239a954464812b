/* The waiting tasks, oldest first. One thread at a time adds; any number take, with no lock.
 *
 * Tasks are numbered from 0: those below `head` have been taken, those below `tail` added. The
 * counters never wrap, so a taker that wins the race for a number has read the right slot.
 *
 * A task that is removed from the middle leaves a hole, a slot with no routine. Takers stop at a
 * hole, and only the adder moves the head past it. */
#ifndef POOL_QUEUE_H
#define POOL_QUEUE_H

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <tpool.h>

#pragma GCC visibility push(hidden)

/* Two 64-byte lines, as processors fetch them in pairs. */
#define CACHE_LINE 128

enum {
    PREFETCH_SLOTS = 32
};

struct entry {
    tpool_task_t task;
    tpool_group_t *group; /* or NULL */
};

/* Atomic because a taker that is about to lose its race may read a slot as it is refilled. */
struct slot {
    _Atomic(void (*)(void *)) routine;
    _Atomic(void *) arg;
    _Atomic(tpool_group_t *) group;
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
    uint64_t holes; /* between the head and the tail */
};

enum take_result {
    TAKE_DONE,
    TAKE_EMPTY,
    TAKE_AT_HOLE
};

/* `queue` starts as zeros. The ring holds `expected` tasks, within reason, and grows on need. */
bool tpool__queue_init(struct queue *queue, uint64_t expected);
void tpool__queue_free(struct queue *queue);

/* ---- For any thread ---- */

static inline struct entry queue_read(struct queue *queue, uint64_t number)
{
    struct ring *ring = atomic_load(&queue->ring);
    struct slot *slot = &ring->slots[number & ring->mask];
    /* Relaxed: the tail, or the ring, published them. Only the routine changes later. */
    void *arg = atomic_load_explicit(&slot->arg, memory_order_relaxed);
    tpool_group_t *group = atomic_load_explicit(&slot->group, memory_order_relaxed);
    return (struct entry){{atomic_load(&slot->routine), arg}, group};
}

static inline bool is_hole(struct entry entry)
{
    return entry.task.routine == NULL;
}

/* Takes the oldest task, if its number is below `limit`, which was read from the tail. */
static inline enum take_result queue_take(struct queue *queue, uint64_t limit, struct entry *entry)
{
    uint64_t head = atomic_load(&queue->head);
    while (head < limit) {
        *entry = queue_read(queue, head);
        if (is_hole(*entry))
            return TAKE_AT_HOLE;
        if (atomic_compare_exchange_weak(&queue->head, &head, head + 1))
            return TAKE_DONE;
    }
    return TAKE_EMPTY;
}

/* Holes included. */
static inline uint64_t queue_length(struct queue *queue)
{
    uint64_t head = atomic_load(&queue->head); /* first, so that it cannot be past the tail */
    return atomic_load(&queue->tail) - head;
}

/* ---- For the adder ---- */

/* Returns a ring with room for `count` more tasks, or NULL if memory ran out. */
struct ring *tpool__queue_make_room(struct queue *queue, size_t count);

/* Removes the task of this number; false if a taker had it first. */
bool tpool__queue_remove(struct queue *queue, uint64_t number);

/* Moves the head past any holes. Returns the number of the oldest task, or `added`. */
uint64_t tpool__queue_skip_holes(struct queue *queue);

/* Takes every task at once. Returns the first number; up to `added`, the slots can still be read.
 */
uint64_t tpool__queue_take_all(struct queue *queue);

/* Whether the holes outnumber the tasks, or would make the ring grow for `count` more. */
bool tpool__queue_is_sparse(struct queue *queue, size_t count);

/* Closes the holes, by taking every task and adding it again; to a taker, the queue looks empty
 * for a moment. Returns how many tasks got new numbers. */
uint64_t tpool__queue_compact(struct queue *queue);

/* Relaxed: the store of the tail, or of the ring, publishes it. */
static inline void ring_write(struct ring *ring, uint64_t number, struct entry entry)
{
    struct slot *slot = &ring->slots[number & ring->mask];
    atomic_store_explicit(&slot->routine, entry.task.routine, memory_order_relaxed);
    atomic_store_explicit(&slot->arg, entry.task.arg, memory_order_relaxed);
    atomic_store_explicit(&slot->group, entry.group, memory_order_relaxed);
}

/* Takers read these slots a lap ago, and the adder would stall on getting each line back. */
static inline void prefetch_for_writing(const struct slot *slot)
{
#ifdef __x86_64__
    /* By default, compilers turn the builtin into a prefetch for reading. */
    __asm__("prefetchw %0" : : "m"(*(const char *)slot));
#else
    __builtin_prefetch(slot, 1);
#endif
}

/* Appends the tasks; false, with none added, if memory ran out. */
static inline bool queue_add(struct queue *queue, const tpool_task_t *tasks, size_t count,
                             tpool_group_t *group)
{
    /* Relaxed: only adders change it. */
    struct ring *ring = atomic_load_explicit(&queue->ring, memory_order_relaxed);
    uint64_t first = queue->added;
    if (first + count - queue->head_seen > ring->mask + 1)
        ring = tpool__queue_make_room(queue, count);
    if (ring == NULL)
        return false;

    for (size_t i = 0; i < count; i++)
        ring_write(ring, first + i, (struct entry){tasks[i], group});
    prefetch_for_writing(&ring->slots[(first + count + PREFETCH_SLOTS) & ring->mask]);
    queue->added = first + count;
    atomic_store(&queue->tail, first + count);
    return true;
}

static inline uint64_t queue_waiting(struct queue *queue)
{
    return queue->added - atomic_load(&queue->head) - queue->holes;
}

/* Removes the oldest task that matches `key`, from *number on, and leaves *number after it. */
static inline bool queue_remove_next(struct queue *queue, uint64_t *number,
                                     bool (*matches)(struct entry entry, const void *key),
                                     const void *key, struct entry *entry)
{
    uint64_t oldest = tpool__queue_skip_holes(queue);
    for (uint64_t next = *number > oldest ? *number : oldest; next < queue->added; next++) {
        *entry = queue_read(queue, next);
        if (!is_hole(*entry) && matches(*entry, key) && tpool__queue_remove(queue, next)) {
            *number = next + 1;
            return true;
        }
    }
    return false;
}

#pragma GCC visibility pop

#endif
