#include "server/exchange/fallback.h"

#include "server/exchange/router.h"
#include "server/exchange/step.h"

/* Parameters are read in the first step, and a built-in's later steps have nothing to free. */
static int dry_run(struct request_input input, const char *target, struct error *error)
{
    struct tpoold_request request;
    const struct buffer *line = &request.reply.body;
    int result = 0;

    step_init(&request, NULL);
    request.input = input;
    step_begin(&request);
    if (!step_run(&request))
        result = error_set(error, "--fallback %s: no memory to check it", target);
    else if (request.state.gave_error)
        result = error_set(error, "--fallback %s: %.*s", target, (int)line->size - 1, line->data);
    step_end(&request);
    step_free(&request);
    return result;
}

int fallback_check(const struct router *router, const char *target, struct error *error)
{
    struct peer peer = {0};
    struct request_input input = {
        .router = router,
        .route = router_fallback(router, SPAN("GET")),
        .peer = &peer,
        .head = {.method = SPAN("GET"), .path = SPAN("/"), .authority = SPAN("localhost")},
        .is_dry_run = true,
        .is_complete = true,
    };

    /* The probes take no parameters, and need a worker that serves. */
    if (input.route->server != NULL || (input.route->flags & ROUTE_ON_LOOP) != 0)
        return 0;
    return dry_run(input, target, error);
}
