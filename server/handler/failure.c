#include "server/handler/failure.h"

#include <stdarg.h>
#include <stdio.h>

#include "server/base/report.h"
#include "server/route/router.h"

#define LIMITS_PER_MISTAKE ((size_t)MODULES_MISTAKE_LIMITS / MISTAKE_COUNT)

void failure_set(struct tpoold_request *request, enum failure failure)
{
    if (request->state.failure == 0)
        request->state.failure = (int)failure;
}

void failure_refuse(struct tpoold_request *request, enum failure failure, const char *cause)
{
    if (request->state.failure == 0)
        request->state.failure_cause = cause;
    failure_set(request, failure);
}

const char *failure_check_string(struct tpoold_request *request, const char *text, size_t size)
{
    if (strlen(text) == size)
        return text;
    failure_refuse(request, FAILURE_INPUT, "the request has a NUL byte where text is expected");
    return "";
}

/* Spread by kind and by route, so that a flood of one mistake does not hide the others. */
static struct report_limit *limit_for(const struct tpoold_request *request, enum mistake mistake)
{
    size_t place = mistake * LIMITS_PER_MISTAKE + request->input.route->number % LIMITS_PER_MISTAKE;

    return &request->input.router->modules->mistakes[place];
}

void failure_blame(struct tpoold_request *request, enum mistake mistake, const char *format, ...)
{
    if (failure_noticed(request))
        return;
    failure_set(request, FAILURE_HANDLER);

    char cause[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof(cause), format, arguments);
    va_end(arguments);

    const struct route *route = request->input.route;
    const char *label = atomic_load_explicit(&request->input.label, memory_order_relaxed);
    const char *result = request->state.head_sent ? "cut the reply short" : "answered 500";

    /* All the stubs have one route, and each gives the request its own label. */
    if (label != NULL && label != route->label)
        report_limited(limit_for(request, mistake), TPOOL_LOG_ERROR, "\"%s\" %s: %s", label, cause,
                       result);
    else
        report_limited(limit_for(request, mistake), TPOOL_LOG_ERROR, "the handler of %s %s %s: %s",
                       route_method_name(route), route->path.data, cause, result);
}

void failure_warn(struct tpoold_request *request, enum mistake mistake, const char *text)
{
    const struct route *route = request->input.route;

    report_limited(limit_for(request, mistake), TPOOL_LOG_WARN, "the handler of %s %s %s",
                   route_method_name(route), route->path.data, text);
}
