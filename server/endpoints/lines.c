/* /stream/N: the request's description N times, as numbered lines of JSON. */
#include <inttypes.h>

#include "server/endpoints/describe.h"
#include "server/endpoints/flow.h"
#include "server/endpoints/param.h"
#include "server/endpoints/routes.h"

#define MAX_LINES 1000000

/* Each of the first lines is a chunk of its own, as from httpbin. Later ones share chunks. */
#define LONE_LINES 100

struct lines {
    uint64_t count;
    uint64_t sent;
    size_t opening_size;
    char opening[]; /* what every line has, up to the value of "id" */
};

static void step(tpoold_request_t *request, void *state)
{
    struct lines *lines = state;
    if (lines->sent == lines->count || tpoold_cancelled(request))
        return;

    struct buffer *body = reply_body(request);
    do {
        buffer_append(body, lines->opening, lines->opening_size);
        tpoold_printf(request, ":%" PRIu64 "}\n", lines->sent++);
    } while (lines->sent > LONE_LINES && lines->sent < lines->count &&
             body->size < FLOW_STEP_BYTES && !body->failed);
    tpoold_continue(request, step, lines, 0);
}

static struct lines *prepare(tpoold_request_t *request, uint64_t count)
{
    struct json json;

    json_begin(&json, request);
    describe_members(&json, DESCRIBE_GET);
    json_name(&json, "id");

    struct lines *lines = tpoold_alloc(request, sizeof(*lines) + json.out->size);
    if (lines == NULL || json.out->failed)
        return NULL;
    lines->count = count;
    lines->opening_size = json.out->size;
    memcpy(lines->opening, json.out->data, json.out->size);
    buffer_clear(json.out);
    return lines;
}

void lines_stream(tpoold_request_t *request)
{
    uint64_t count = 0;
    if (!param_count(param_from_path(request, "n"), 0, MAX_LINES, &count))
        return;

    struct lines *lines = prepare(request, count);
    if (lines != NULL)
        step(request, lines);
}
