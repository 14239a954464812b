#include "server/base/budget.h"

#include <stdint.h>
#include <stdlib.h>

#include "server/base/macros.h"

/* Relaxed throughout: the counts order no other memory. */

static size_t room_within(size_t limit, const atomic_size_t *count)
{
    size_t used = atomic_load_explicit(count, memory_order_relaxed);

    return limit - MIN(limit, used);
}

static bool add_within(size_t limit, atomic_size_t *count, size_t more)
{
    size_t used = atomic_load_explicit(count, memory_order_relaxed);
    do {
        if (more > limit || used > limit - more)
            return false;
    } while (!atomic_compare_exchange_weak_explicit(count, &used, used + more, memory_order_relaxed,
                                                    memory_order_relaxed));
    return true;
}

static size_t share_of(const struct budget *whole, enum budget_share share)
{
    return whole->limit / 16 * (size_t)(14 + share);
}

static size_t overdraft_limit(const struct budget *whole)
{
    return whole->limit + MIN(BUDGET_OVERDRAFT_BYTES, SIZE_MAX - whole->limit);
}

static bool is_for_connections(const struct budget *budget)
{
    return budget->share <= BUDGET_CONNECTION;
}

static size_t room_for_connections(const struct budget *whole, enum budget_share share)
{
    size_t in_share = room_within(share_of(whole, share), &whole->connections);
    size_t in_all = room_within(whole->limit, &whole->used);

    return MIN(in_share, in_all);
}

size_t budget_share_bytes(const struct budget *budget)
{
    return budget == NULL ? SIZE_MAX : share_of(BUDGET_WHOLE(budget), budget->share);
}

size_t budget_room(const struct budget *budget)
{
    if (budget == NULL)
        return SIZE_MAX;
    if (is_for_connections(budget))
        return room_for_connections(budget->whole, budget->share);
    return room_within(budget_share_bytes(budget), &BUDGET_WHOLE(budget)->used);
}

bool budget_is_exhausted(const struct budget *budget)
{
    return budget != NULL && budget_used(budget) > overdraft_limit(BUDGET_WHOLE(budget));
}

bool budget_admits_connection(const struct budget *budget, size_t size)
{
    return budget == NULL || size <= room_for_connections(BUDGET_WHOLE(budget), BUDGET_CONNECTION);
}

static bool take_for_connection(const struct budget *account, size_t more)
{
    struct budget *whole = account->whole;
    size_t limit = account->may_overdraw ? overdraft_limit(whole) : whole->limit;

    if (!account->may_overdraw && more > room_for_connections(whole, account->share))
        return false;
    if (!add_within(limit, &whole->used, more))
        return false;
    atomic_fetch_add_explicit(&whole->connections, more, memory_order_relaxed);
    return true;
}

static bool take_from_whole(struct budget *budget, bool is_small, size_t more)
{
    struct budget *whole = BUDGET_WHOLE(budget);
    size_t limit = whole->limit;

    if (is_for_connections(budget))
        return take_for_connection(budget, more);
    if (!is_small)
        limit = share_of(whole, budget->share);
    else if (budget->may_overdraw)
        limit = overdraft_limit(whole);
    return add_within(limit, &whole->used, more);
}

static bool take(struct budget *budget, bool is_small, size_t more)
{
    if (budget == NULL)
        return true;

    size_t prepaid = MIN(more, budget->credit);
    bool fits = more == prepaid || take_from_whole(budget, is_small, more - prepaid);

    if (budget->whole != NULL && fits) {
        budget->credit -= prepaid;
        budget->held += more;
    } else if (budget->whole != NULL) {
        budget->refused = budget->held + MIN(more, SIZE_MAX - budget->held);
    }
    return fits;
}

bool budget_take(struct budget *budget, size_t held, size_t more)
{
    return take(budget, more <= BUDGET_SMALL_BYTES && held <= BUDGET_SMALL_BYTES - more, more);
}

void budget_give(struct budget *budget, size_t bytes)
{
    if (budget == NULL)
        return;
    if (budget->whole != NULL) {
        budget->held -= bytes;
        if (is_for_connections(budget))
            atomic_fetch_sub_explicit(&budget->whole->connections, bytes, memory_order_relaxed);
    }
    atomic_fetch_sub_explicit(&BUDGET_WHOLE(budget)->used, bytes, memory_order_relaxed);
}

void budget_overdraw(struct budget *budget, size_t bytes)
{
    if (budget == NULL)
        return;
    if (budget->whole != NULL) {
        budget->held += bytes;
        if (is_for_connections(budget))
            atomic_fetch_add_explicit(&budget->whole->connections, bytes, memory_order_relaxed);
    }
    atomic_fetch_add_explicit(&BUDGET_WHOLE(budget)->used, bytes, memory_order_relaxed);
}

void *budget_alloc(struct budget *budget, size_t size)
{
    if (size > PTRDIFF_MAX || !take(budget, true, budget_block_bytes(size)))
        return NULL;

    void *block = calloc(1, size);
    if (block == NULL)
        budget_give(budget, budget_block_bytes(size));
    return block;
}

void budget_free(struct budget *budget, void *block, size_t size)
{
    if (block == NULL)
        return;
    budget_give(budget, budget_block_bytes(size));
    free(block);
}
