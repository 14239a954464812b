#include "server/base/budget.h"

/* Relaxed throughout: the count orders no other memory. */

static size_t limit_for(const struct budget *budget, size_t held, size_t more)
{
    bool small = more <= BUDGET_SMALL_BYTES && held <= BUDGET_SMALL_BYTES - more;
    return small ? budget->limit : budget->limit - budget->limit / 8;
}

bool budget_could_hold(const struct budget *budget, size_t bytes)
{
    return budget == NULL || bytes <= limit_for(budget, 0, bytes);
}

bool budget_take(struct budget *budget, size_t held, size_t more)
{
    if (budget == NULL)
        return true;

    size_t limit = limit_for(budget, held, more);
    size_t used = budget_used(budget);
    do {
        if (more > limit || used > limit - more)
            return false;
    } while (!atomic_compare_exchange_weak_explicit(&budget->used, &used, used + more,
                                                    memory_order_relaxed, memory_order_relaxed));
    return true;
}

void budget_give(struct budget *budget, size_t bytes)
{
    if (budget != NULL)
        atomic_fetch_sub_explicit(&budget->used, bytes, memory_order_relaxed);
}

size_t budget_used(const struct budget *budget)
{
    return budget == NULL ? 0 : atomic_load_explicit(&budget->used, memory_order_relaxed);
}
