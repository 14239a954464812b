/* --max-buffered: the bytes that all of a process's buffers may hold. Any thread may call these.
 * A NULL budget has no limit. */
#ifndef SERVER_BASE_BUDGET_H
#define SERVER_BASE_BUDGET_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* A holder of more than this may not touch the budget's last eighth. */
#define BUDGET_SMALL_BYTES ((size_t)16 * 1024)

struct budget {
    size_t limit;
    atomic_size_t used;
};

/* Takes `more` bytes for a holder that already has `held`. False if they do not fit. */
bool budget_take(struct budget *budget, size_t held, size_t more);
void budget_give(struct budget *budget, size_t bytes);
size_t budget_used(const struct budget *budget);

/* Whether `bytes` would fit if nothing else were held. */
bool budget_could_hold(const struct budget *budget, size_t bytes);

#endif
