/* Who goes next. Events are edge-triggered, so whoever stops with input still to take is queued
 * here, and the loop calls it again. */
#ifndef SERVER_NET_TURNS_H
#define SERVER_NET_TURNS_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/queue.h>

struct dispatcher;

/* Starts as zeros, with `run` set. */
struct turn {
    void (*run)(struct turn *turn);
    struct turn_list *list; /* in which it waits, if it does */
    TAILQ_ENTRY(turn) link;
};

TAILQ_HEAD(turn_list, turn);

struct turns {
    const struct dispatcher *dispatcher;
    struct turn_list ready;  /* had their share of a pass */
    struct turn_list due;    /* those of them that go in this pass */
    struct turn_list paused; /* wait for room in the pool, in arrival order */
    struct turn *resumed;    /* is running now, ahead of those */
};

void turns_init(struct turns *turns, const struct dispatcher *dispatcher);

/* Runs `turn` once the loop has looked at its other sockets. */
void turns_defer(struct turns *turns, struct turn *turn);

/* Whether `turn` may take input now. If not, it is paused, and runs when it may. */
bool turns_admit(struct turns *turns, struct turn *turn);

void turns_cancel(struct turn *turn);

static inline bool turns_is_paused(const struct turns *turns, const struct turn *turn)
{
    return turn->list == &turns->paused;
}

static inline bool turns_is_deferred(const struct turns *turns, const struct turn *turn)
{
    return turn->list != NULL && !turns_is_paused(turns, turn);
}

/* Whether turns_run has anything to do. */
bool turns_any_due(const struct turns *turns);

/* Once a pass. */
void turns_run(struct turns *turns);

#endif
