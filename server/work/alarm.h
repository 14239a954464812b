/* The loop's timers. An alarm stands for the earliest of one owner's deadlines: whoever it calls
 * works out which of them have passed, and sets it again for the rest. So a deadline that moves
 * later, as a connection's does with every request, costs nothing.
 *
 * These are not libevent's timers, which either follow a clock that ticks every 4 ms or make a
 * system call in every pass. Only the loop's thread calls these, and none allocates. */
#ifndef SERVER_WORK_ALARM_H
#define SERVER_WORK_ALARM_H

#include <stdbool.h>
#include <stdint.h>

#include "server/work/waker.h"

#define ALARM_NEVER UINT64_MAX

struct alarm;

typedef void alarm_ring_t(struct alarm *alarm, uint64_t now_ns);

struct alarm {
    struct alarms *all;
    alarm_ring_t *ring;
    uint64_t due_ns;

    /* Its place in a pairing heap, while it is set. No child is due before its parent. */
    struct alarm *child;
    struct alarm *sibling;
    struct alarm **link; /* that points to it */
};

/* One loop's. */
struct alarms {
    struct alarm *first;
    uint64_t rung_ns; /* the time of the last alarms_ring */
    uint64_t wake_ns; /* for which `waker` is set */
    struct waker waker;
};

/* -1 with errno on failure, and nothing to undo. alarms_close also takes a struct of zeros. */
int alarms_open(struct alarms *all, struct event_base *base);
void alarms_close(struct alarms *all);

/* Once a pass: rings those that are due, earliest first. One that is set meanwhile waits for the
 * next call. */
void alarms_ring(struct alarms *all, uint64_t now_ns);

/* Before the loop sleeps: has the earliest wake it. */
void alarms_prepare_sleep(struct alarms *all);

void alarm_open(struct alarm *alarm, struct alarms *all, alarm_ring_t *ring);

/* Rings at `due_ns`, unless it is set to ring before then. */
void alarm_bring_forward(struct alarm *alarm, uint64_t due_ns);

static inline void alarm_set(struct alarm *alarm, uint64_t due_ns)
{
    if (due_ns < alarm->due_ns)
        alarm_bring_forward(alarm, due_ns);
}

/* Call it before the alarm's memory goes. It may be set again. It also takes a struct of zeros. */
void alarm_cancel(struct alarm *alarm);

static inline bool alarm_is_set(const struct alarm *alarm)
{
    return alarm->link != NULL;
}

/* The deadline that a limit gives; a limit of 0 is off. */
static inline uint64_t alarm_after(uint64_t start_ns, uint64_t limit_ns)
{
    return limit_ns == 0 || limit_ns > ALARM_NEVER - start_ns ? ALARM_NEVER : start_ns + limit_ns;
}

#endif
