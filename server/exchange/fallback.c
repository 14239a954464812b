#include "server/exchange/fallback.h"

#include "server/exchange/exchange.h"
#include "server/exchange/router.h"

#define PLAIN_REQUEST SPAN("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")

/* Parameters are read in the first step, and a built-in's later steps have nothing to free. */
static int rehearse(struct exchange_input input, const char *target, struct error *error)
{
    struct tpoold_request request;
    const struct buffer *line = &request.reply.body;
    int result = 0;

    exchange_init(&request, NULL);
    request.input = input;
    exchange_begin(&request);
    exchange_step(&request);
    if (request.reply.out_of_memory)
        result = error_set(error, "--fallback %s: no memory to check it", target);
    else if (request.state.gave_error)
        result = error_set(error, "--fallback %s: %.*s", target, (int)line->size - 1, line->data);
    exchange_end(&request);
    exchange_free(&request);
    return result;
}

int fallback_check(const struct router *router, const char *target, struct error *error)
{
    struct http_head head = {0};
    struct peer peer = {0};
    struct exchange_input input = {
        .router = router,
        .route = router_fallback(router, SPAN("GET")),
        .peer = &peer,
        .head = &head,
        .raw = PLAIN_REQUEST,
        .body = SPAN(""),
        .rehearsal = true,
    };

    /* The probes take no parameters, and need a worker that serves. */
    if (input.route->server != NULL || (input.route->flags & ROUTE_ON_LOOP) != 0)
        return 0;
    http_head_parse(&head, input.raw.data, input.raw.size, input.raw.size);
    return rehearse(input, target, error);
}
