/* Endpoints that take time. /sleep and /burn stand for work that cannot be interrupted, so they
 * keep their thread to the end even if the request is cancelled. */
#include <errno.h>

#include "server/base/clock.h"
#include "server/config/units.h"
#include "server/endpoints/describe.h"
#include "server/endpoints/routes.h"
#include "server/endpoints/status.h"

/* Reading a thread's CPU clock is a system call. This much work between readings, a few
 * microseconds, keeps most of the time in user space. */
#define SPINS_PER_READING 2000

static void sleep_for(uint64_t ns)
{
    struct timespec left = {(time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S)};

    while (clock_nanosleep(CLOCK_MONOTONIC, 0, &left, &left) == EINTR)
        continue;
}

static void burn_for(uint64_t ns)
{
    uint64_t end = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + ns;

    while (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < end) {
        for (volatile int spins = 0; spins < SPINS_PER_READING; spins++)
            continue;
    }
}

static void hold_thread(tpoold_request_t *request, void (*spend)(uint64_t ns), const char *verb)
{
    uint64_t ns = 0;
    int status = 200;
    char text[UNITS_TEXT_SIZE];

    if (!param_duration(param_from_path(request, "duration"), &ns) ||
        !status_draw(param_from_query(request, "status"), &status))
        return;

    if (ns > 0 && !request_is_dry_run(request))
        spend(ns);
    status_set(request, status);
    if (status_allows_content(status))
        tpoold_printf(request, "%s %s\n", verb, units_format_duration(ns, text));
}

void timing_sleep(tpoold_request_t *request)
{
    hold_thread(request, sleep_for, "slept");
}

void timing_burn(tpoold_request_t *request)
{
    hold_thread(request, burn_for, "burned");
}

static void answer_after_delay(tpoold_request_t *request, void *state)
{
    (void)state;
    if (!tpoold_cancelled(request))
        describe_reply(request, DESCRIBE_GET | DESCRIBE_BODY);
}

void timing_delay(tpoold_request_t *request)
{
    uint64_t ns = 0;

    if (param_duration(param_from_path(request, "duration"), &ns))
        tpoold_continue(request, answer_after_delay, NULL, ns);
}
