#include "server/base/budget.h"

#include <stdint.h>

#include "server/base/macros.h"

/* Relaxed throughout: the count orders no other memory. */

#define WHOLE(budget) ((budget)->whole != NULL ? (budget)->whole : (budget))

size_t budget_limit(const struct budget *budget)
{
    return budget == NULL ? SIZE_MAX : WHOLE(budget)->limit;
}

size_t budget_used(const struct budget *budget)
{
    return budget == NULL ? 0 : atomic_load_explicit(&WHOLE(budget)->used, memory_order_relaxed);
}

size_t budget_share_bytes(const struct budget *budget)
{
    return budget == NULL ? SIZE_MAX : budget_limit(budget) / 16 * (size_t)(14 + budget->share);
}

size_t budget_room(const struct budget *budget)
{
    size_t share = budget_share_bytes(budget);
    size_t used = budget_used(budget);

    return share - MIN(share, used);
}

static size_t limit_for(const struct budget *budget, size_t held, size_t more)
{
    if (more > BUDGET_SMALL_BYTES || held > BUDGET_SMALL_BYTES - more)
        return budget_share_bytes(budget);
    return budget->may_overdraw ? SIZE_MAX : budget_limit(budget);
}

static bool take_from(struct budget *whole, size_t limit, size_t more)
{
    size_t used = budget_used(whole);
    do {
        if (more > limit || used > limit - more)
            return false;
    } while (!atomic_compare_exchange_weak_explicit(&whole->used, &used, used + more,
                                                    memory_order_relaxed, memory_order_relaxed));
    return true;
}

bool budget_take(struct budget *budget, size_t held, size_t more)
{
    if (budget == NULL)
        return true;

    size_t prepaid = MIN(more, budget->credit);
    bool fits =
        more == prepaid || take_from(WHOLE(budget), limit_for(budget, held, more), more - prepaid);

    if (budget->whole != NULL && fits) {
        budget->credit -= prepaid;
        budget->held += more;
    } else if (budget->whole != NULL) {
        budget->refused = budget->held + MIN(more, SIZE_MAX - budget->held);
    }
    return fits;
}

void budget_give(struct budget *budget, size_t bytes)
{
    if (budget == NULL)
        return;
    atomic_fetch_sub_explicit(&WHOLE(budget)->used, bytes, memory_order_relaxed);
    if (budget->whole != NULL)
        budget->held -= bytes;
}

void budget_overdraw(struct budget *budget, size_t bytes)
{
    if (budget != NULL)
        atomic_fetch_add_explicit(&WHOLE(budget)->used, bytes, memory_order_relaxed);
}
