#include "server/work/alarm.h"

#include "server/base/clock.h"

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    struct alarm *alarm = context;

    (void)fd;
    (void)what;
    alarm->due_ns = ALARM_NEVER;
    alarm->ring(alarm, clock_now_ns());
}

void alarm_open(struct alarm *alarm, struct event_base *base,
                void (*ring)(struct alarm *alarm, uint64_t now_ns))
{
    alarm->ring = ring;
    alarm->due_ns = ALARM_NEVER;
    evtimer_assign(&alarm->timer, base, on_timer, alarm);
}

void alarm_close(struct alarm *alarm)
{
    evtimer_del(&alarm->timer);
}

void alarm_set(struct alarm *alarm, uint64_t due_ns)
{
    if (due_ns >= alarm->due_ns)
        return;

    uint64_t now_ns = clock_now_ns();
    struct timeval delay = clock_timeval(due_ns > now_ns ? due_ns - now_ns : 0);
    if (evtimer_add(&alarm->timer, &delay) == 0)
        alarm->due_ns = due_ns;
}
