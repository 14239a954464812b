/* Endpoints that take time. /sleep and /burn stand for work that cannot be interrupted, so they
 * keep their thread to the end even if the request is cancelled. */
#include "proto/http_reply.h"
#include "server/base/clock.h"
#include "server/config/units.h"
#include "server/endpoints/describe.h"
#include "server/endpoints/routes.h"
#include "server/endpoints/script.h"
#include "server/handler/builtin.h"

/* Reading a thread's CPU clock is a system call. This much work between readings, a few
 * microseconds, keeps most of the time in user space. */
#define SPINS_PER_READING 2000

static void burn_for(uint64_t ns)
{
    uint64_t end = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + ns;

    while (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < end) {
        for (volatile int spins = 0; spins < SPINS_PER_READING; spins++)
            continue;
    }
}

static void hold_thread(tpoold_request_t *request, void (*spend)(uint64_t ns), struct span verb)
{
    struct script room;
    const struct script *script = script_of(request, SCRIPT_WHOLE, &room);
    if (script == NULL)
        return;

    struct script_draw draw = script_draw(request, script);
    char time[UNITS_TEXT_SIZE] = "0";
    char line[sizeof("burned \n") + UNITS_TEXT_SIZE];

    if (draw.ns > 0) {
        spend(draw.ns);
        units_format_duration(draw.ns, time);
    }
    char *end = span_put(span_put(span_put(line, verb), span_of(time)), SPAN("\n"));
    script_reply(request, script, &draw, span_between(line, end));
}

void timing_sleep(tpoold_request_t *request)
{
    hold_thread(request, clock_sleep_ns, SPAN("slept "));
}

void timing_burn(tpoold_request_t *request)
{
    hold_thread(request, burn_for, SPAN("burned "));
}

static void answer_after_delay(tpoold_request_t *request, void *state)
{
    static const char empty_message[GRPC_PREFIX_BYTES] = {0};

    (void)state;
    if (tpoold_cancelled(request))
        return;
    if (grpc_is_call(request_head(request))) {
        tpoold_write(request, empty_message, sizeof(empty_message));
        grpc_finish(request, GRPC_OK, NULL);
    } else {
        describe_reply(request, DESCRIBE_GET | DESCRIBE_BODY);
    }
}

void timing_delay(tpoold_request_t *request)
{
    struct script room;
    const struct script *script = script_of(request, SCRIPT_TIME, &room);

    if (script != NULL)
        tpoold_continue(request, answer_after_delay, NULL, script_draw(request, script).ns);
}
