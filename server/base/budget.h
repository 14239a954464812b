/* --max-buffered: the bytes that clients may make a worker hold. Any thread may call these, but one
 * at a time on an account. A NULL budget has no limit. */
#ifndef SERVER_BASE_BUDGET_H
#define SERVER_BASE_BUDGET_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A holder of more than this is large. A small one may use the whole budget. */
#define BUDGET_SMALL_BYTES ((size_t)16 * 1024)

/* How far past the limit all overdrafts together may go. */
#define BUDGET_OVERDRAFT_BYTES ((size_t)4 * 1024 * 1024)

/* How full a large holder may make the budget. Each share leaves a sixteenth to the next, so that
 * uploads cannot stop replies, nor new replies cut those that are under way. */
enum budget_share {
    BUDGET_UPLOAD = -1,
    BUDGET_REPLY = 0,
    BUDGET_REPLY_UNDER_WAY = 1,

    /* What connections hold merely by being open. Whatever their size, such holders are counted
     * apart too, and together get half of the limit. Their account has no credit, and gives back
     * what it took itself. */
    BUDGET_CONNECTION = -6,

    /* The same, but it leaves a sixteenth to connections that need no handshake. */
    BUDGET_HANDSHAKE = -7,
};

/* Either the process's budget, with `limit` set; or an account on it, with `whole` set, which
 * treats its holders in a way of its own. The rest starts as zeros. */
struct budget {
    size_t limit;
    atomic_size_t used;
    atomic_size_t connections; /* the part of `used` that is BUDGET_CONNECTION's */

    struct budget *whole;
    enum budget_share share;
    bool may_overdraw; /* a small holder, or a connection, is refused only at the overdraft's end */
    size_t credit;     /* taken from the whole already, and used first */

    /* An account's: what its holders have, and what they would have had at its last refusal. */
    size_t held;
    size_t refused;
};

#define BUDGET_WHOLE(budget) ((budget)->whole != NULL ? (budget)->whole : (budget))

/* Takes `more` bytes for a holder that already has `held`. False if they do not fit. */
bool budget_take(struct budget *budget, size_t held, size_t more);
void budget_give(struct budget *budget, size_t bytes);

/* Takes bytes that cannot be refused, even past the limit. The caller must end the connection that
 * needed them, if the budget is then exhausted. */
void budget_overdraw(struct budget *budget, size_t bytes);

/* What a block costs, with malloc's header and rounding. `size` is at most PTRDIFF_MAX. */
static inline size_t budget_block_bytes(size_t size)
{
    size_t unit = 2 * sizeof(size_t);

    return size < unit ? 2 * unit : (size + sizeof(size_t) + unit - 1) / unit * unit;
}

/* A zeroed block, charged as a small holder's whatever its size. NULL if it does not fit, or the
 * system has no memory. */
void *budget_alloc(struct budget *budget, size_t size);

/* With the budget and the size that the block was made with. Takes a NULL block. */
void budget_free(struct budget *budget, void *block, size_t size);

/* These are of the whole budget. */
static inline size_t budget_limit(const struct budget *budget)
{
    return budget == NULL ? SIZE_MAX : BUDGET_WHOLE(budget)->limit;
}

static inline size_t budget_used(const struct budget *budget)
{
    return budget == NULL ? 0
                          : atomic_load_explicit(&BUDGET_WHOLE(budget)->used, memory_order_relaxed);
}

/* For a whole budget: whether all but what open connections hold is under a sixteenth of it. */
static inline bool budget_is_little_used(const struct budget *whole)
{
    return atomic_load_explicit(&whole->used, memory_order_relaxed) <=
           whole->limit / 16 + atomic_load_explicit(&whole->connections, memory_order_relaxed);
}

/* Whether it is past the end of the overdraft, where only budget_overdraw can take it. */
bool budget_is_exhausted(const struct budget *budget);

/* Whether `size` more bytes would fit both the connections' half and the limit. Takes none. */
bool budget_admits_connection(const struct budget *budget, size_t size);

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
