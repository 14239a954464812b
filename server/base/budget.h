/* --max-buffered: the bytes that all of a process's buffers may hold. Any thread may call these,
 * but one at a time on an account. A NULL budget has no limit. */
#ifndef SERVER_BASE_BUDGET_H
#define SERVER_BASE_BUDGET_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* A holder of more than this is large. A small one may use the whole budget. */
#define BUDGET_SMALL_BYTES ((size_t)16 * 1024)

/* How full a large holder may make the budget. Each share leaves a sixteenth to the next, so that
 * uploads cannot stop replies, nor new replies cut those that are under way. */
enum budget_share {
    BUDGET_UPLOAD = -1,
    BUDGET_REPLY = 0,
    BUDGET_REPLY_UNDER_WAY = 1,
};

/* Either the process's budget, with `limit` set; or an account on it, with `whole` set, which
 * treats its holders in a way of its own. The rest starts as zeros. */
struct budget {
    size_t limit;
    atomic_size_t used;

    struct budget *whole;
    enum budget_share share;
    bool may_overdraw; /* a small holder is never refused */
    size_t credit;     /* taken from the whole already, and used first */

    /* An account's: what its holders have, and what they would have had at its last refusal. */
    size_t held;
    size_t refused;
};

/* Takes `more` bytes for a holder that already has `held`. False if they do not fit. */
bool budget_take(struct budget *budget, size_t held, size_t more);
void budget_give(struct budget *budget, size_t bytes);

/* Takes bytes that cannot be refused, even past the limit. */
void budget_overdraw(struct budget *budget, size_t bytes);

/* These are of the whole budget. */
size_t budget_used(const struct budget *budget);
size_t budget_limit(const struct budget *budget);

/* The most that a large holder could ever have, and what it could take now. */
size_t budget_share_bytes(const struct budget *budget);
size_t budget_room(const struct budget *budget);

/* Gives back an account's credit, and forgets its refusal. */
static inline void budget_settle(struct budget *account)
{
    if (account->credit > 0)
        budget_give(account->whole, account->credit);
    account->credit = 0;
    account->refused = 0;
}

#endif
