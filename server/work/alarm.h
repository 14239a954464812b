/* A timer of the loop's for the earliest of several deadlines. Whoever it calls works out which of
 * them have passed, and sets it again for the rest. */
#ifndef SERVER_WORK_ALARM_H
#define SERVER_WORK_ALARM_H

#include <event2/event.h>
#include <event2/event_struct.h>
#include <stdint.h>

#define ALARM_NEVER UINT64_MAX

struct alarm {
    void (*ring)(struct alarm *alarm, uint64_t now_ns);
    uint64_t due_ns;
    struct event timer;
};

void alarm_open(struct alarm *alarm, struct event_base *base,
                void (*ring)(struct alarm *alarm, uint64_t now_ns));
void alarm_close(struct alarm *alarm);

/* Rings at `due_ns`, unless it is set to ring before then. */
void alarm_set(struct alarm *alarm, uint64_t due_ns);

/* The deadline that a limit gives; a limit of 0 is off. */
static inline uint64_t alarm_after(uint64_t start_ns, uint64_t limit_ns)
{
    return limit_ns == 0 || limit_ns > ALARM_NEVER - start_ns ? ALARM_NEVER : start_ns + limit_ns;
}

#endif
