#include "pool/queue.h"

#include <stdlib.h>

enum {
    FIRST_RING_MAX = 4096, /* a pool that holds no more than this never allocates for a task */
    PREFETCH_SLOTS = 32,
};

static struct ring *ring_new(uint64_t at_least)
{
    if (at_least > SIZE_MAX / 4 / sizeof(struct slot))
        return NULL;

    size_t size = 1;
    while (size < at_least)
        size *= 2;
    struct ring *ring = calloc(1, sizeof(*ring) + size * sizeof(struct slot));
    if (ring != NULL)
        ring->mask = size - 1;
    return ring;
}

/* Relaxed: the store of the tail, or of the ring, publishes it. */
static void ring_write(struct ring *ring, uint64_t number, tpool_task_t task)
{
    struct slot *slot = &ring->slots[number & ring->mask];
    atomic_store_explicit(&slot->routine, task.routine, memory_order_relaxed);
    atomic_store_explicit(&slot->arg, task.arg, memory_order_relaxed);
}

bool tpool__queue_init(struct queue *queue, uint64_t expected)
{
    struct ring *ring = ring_new(expected < FIRST_RING_MAX ? expected : FIRST_RING_MAX);
    atomic_init(&queue->ring, ring);
    return ring != NULL;
}

void tpool__queue_free(struct queue *queue)
{
    struct ring *ring = atomic_load(&queue->ring);
    while (ring != NULL) {
        struct ring *outgrown = ring->outgrown;
        free(ring);
        ring = outgrown;
    }
}

static struct ring *grow(struct queue *queue, struct ring *old, uint64_t at_least)
{
    struct ring *ring = ring_new(at_least);
    if (ring == NULL)
        return NULL;

    ring->outgrown = old;
    for (uint64_t number = queue->head_seen; number < queue->added; number++)
        ring_write(ring, number, queue_read(queue, number));
    atomic_store(&queue->ring, ring);
    return ring;
}

static struct ring *ring_with_room(struct queue *queue, size_t count)
{
    /* Relaxed: only adders change it. */
    struct ring *ring = atomic_load_explicit(&queue->ring, memory_order_relaxed);
    if (queue->added - queue->head_seen + count <= ring->mask + 1)
        return ring;

    queue->head_seen = atomic_load(&queue->head);
    uint64_t needed = queue->added - queue->head_seen + count;
    return needed <= ring->mask + 1 ? ring : grow(queue, ring, needed);
}

/* Takers read these slots a lap ago, and the adder would stall on getting each line back. */
static void prefetch_for_writing(const struct slot *slot)
{
#ifdef __x86_64__
    /* By default, compilers turn the builtin into a prefetch for reading. */
    __asm__("prefetchw %0" : : "m"(*(const char *)slot));
#else
    __builtin_prefetch(slot, 1);
#endif
}

bool tpool__queue_add(struct queue *queue, const tpool_task_t *tasks, size_t count)
{
    struct ring *ring = ring_with_room(queue, count);
    if (ring == NULL)
        return false;

    for (size_t i = 0; i < count; i++)
        ring_write(ring, queue->added + i, tasks[i]);
    prefetch_for_writing(&ring->slots[(queue->added + count + PREFETCH_SLOTS) & ring->mask]);
    queue->added += count;
    atomic_store(&queue->tail, queue->added);
    return true;
}

bool tpool__queue_remove(struct queue *queue, uint64_t number)
{
    uint64_t end = queue->added;
    uint64_t head = atomic_load(&queue->head);
    do {
        if (head > number)
            return false;
    } while (!atomic_compare_exchange_weak(&queue->head, &head, head == number ? head + 1 : end));
    if (head == number)
        return true;

    /* Should the writing wrap around, it reaches only slots that have been read. */
    struct ring *ring = atomic_load(&queue->ring);
    for (; head < end; head++) {
        if (head != number)
            ring_write(ring, queue->added++, queue_read(queue, head));
    }
    atomic_store(&queue->tail, queue->added);
    return true;
}
