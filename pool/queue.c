#include "pool/queue.h"

#include <stdlib.h>

enum {
    FIRST_RING_MAX = 4096, /* a pool that holds no more than this never allocates for a task */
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

struct ring *tpool__queue_make_room(struct queue *queue, size_t count)
{
    struct ring *ring = atomic_load(&queue->ring);
    queue->head_seen = atomic_load(&queue->head);
    uint64_t needed = queue->added - queue->head_seen + count;
    return needed <= ring->mask + 1 ? ring : grow(queue, ring, needed);
}

/* A taker reads a slot only once it has seen the head there, so if the head has yet to arrive,
 * every taker will see the hole. If it has, one may have read the task, and the exchange decides.
 */
bool tpool__queue_remove(struct queue *queue, uint64_t number)
{
    struct ring *ring = atomic_load(&queue->ring);
    atomic_store(&ring->slots[number & ring->mask].routine, NULL);

    uint64_t head = atomic_load(&queue->head);
    if (head < number) {
        queue->holes++;
        return true;
    }
    return head == number && atomic_compare_exchange_strong(&queue->head, &head, head + 1);
}

uint64_t tpool__queue_skip_holes(struct queue *queue)
{
    uint64_t head = atomic_load(&queue->head);
    uint64_t oldest = head;
    while (queue->holes > 0 && is_hole(queue_read(queue, oldest))) {
        queue->holes--;
        oldest++;
    }
    if (oldest > head) /* takers cannot have moved it */
        atomic_store(&queue->head, oldest);
    return oldest;
}

uint64_t tpool__queue_take_all(struct queue *queue)
{
    queue->holes = 0;
    return atomic_exchange(&queue->head, queue->added);
}

bool tpool__queue_is_sparse(struct queue *queue, size_t count)
{
    uint64_t length = queue_length(queue);
    return queue->holes > length / 2 || length + count > atomic_load(&queue->ring)->mask + 1;
}

uint64_t tpool__queue_compact(struct queue *queue)
{
    struct ring *ring = atomic_load(&queue->ring);
    uint64_t end = queue->added;

    /* Should the writing wrap around, it reaches only slots that have been read. */
    for (uint64_t number = tpool__queue_take_all(queue); number < end; number++) {
        struct entry entry = queue_read(queue, number);
        if (!is_hole(entry))
            ring_write(ring, queue->added++, entry);
    }
    atomic_store(&queue->tail, queue->added);
    return queue->added - end;
}
