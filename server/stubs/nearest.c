/* The 404 for a request that no stub takes. */
#include "server/base/report.h"
#include "server/config/config.h"
#include "server/handler/builtin.h"
#include "server/stubs/scenario.h"
#include "server/stubs/set.h"

#define SHOWN_BYTES 200

static bool is_in_state(const tpoold_request_t *request, const struct stub *stub)
{
    return stub->scenario.data == NULL || stub->required_state.data == NULL ||
           scenario_state(request->input.router->sequences, scenario_key(stub->scenario)) ==
               scenario_state_named(stub->required_state);
}

/* Of those that take its URL, the one that it fails in the fewest ways; or NULL. */
static const struct stub *find_by_criteria(const tpoold_request_t *request,
                                           const struct stub_set *set, struct received *received,
                                           struct effort *effort)
{
    const struct stub *nearest = NULL;
    size_t least = SIZE_MAX;
    struct index_search search;

    index_search(&set->index, SPAN(""), received->url, false, &search);
    for (const struct stub *stub; (stub = index_next(&search)) != NULL;) {
        if (!criteria_take_url(&stub->criteria, received->url, effort))
            continue;

        /* A stub for another method is seldom the one that was meant. */
        struct span method = stub->criteria.method;
        size_t distance = 2 * criteria_compare(&stub->criteria, received, NULL, false, effort) +
                          !is_in_state(request, stub) +
                          (method.size > 0 && !span_equals(method, received->method) ? 3 : 0);
        if (distance < least) {
            least = distance;
            nearest = stub;
        }
    }
    return nearest;
}

/* By the bytes that they share at their two ends, less a little for the rest of the stub's. */
static ptrdiff_t likeness(struct span wanted, struct span got)
{
    size_t most = MIN(wanted.size, got.size);
    size_t start = 0;
    size_t end = 0;

    while (start < most && wanted.data[start] == got.data[start])
        start++;
    while (start + end < most && wanted.data[wanted.size - 1 - end] == got.data[got.size - 1 - end])
        end++;
    return (ptrdiff_t)(5 * (start + end)) - (ptrdiff_t)wanted.size;
}

static const struct stub *find_by_spelling(const struct stub_set *set,
                                           const struct received *received)
{
    const struct stub *nearest = NULL;
    ptrdiff_t most = PTRDIFF_MIN;
    struct span path = received_path(received);

    for (size_t i = 0; i < set->index.count; i++) {
        const struct stub *stub = set->index.entries[i].stub;
        const struct criteria *criteria = &stub->criteria;
        ptrdiff_t score =
            2 * likeness(criteria->url, criteria->kind >= CRITERIA_PATH ? path : received->url) +
            span_equals(criteria->method, received->method);

        if (score > most) {
            most = score;
            nearest = stub;
        }
    }
    return nearest;
}

static void describe(const tpoold_request_t *request, const struct stub *stub,
                     struct received *received, struct buffer *out, bool shows_values,
                     struct effort *effort)
{
    criteria_compare(&stub->criteria, received, out, shows_values, effort);
    if (is_in_state(request, stub))
        return;
    buffer_append_text(out, "scenario ");
    json_write_string(out, stub->scenario);
    buffer_append_text(out, ": expected the state ");
    json_write_string(out, stub->required_state);
    buffer_append_text(out, "\n");
}

/* A header's value may be a secret, so the log has only what was expected. */
static void log_miss(tpoold_request_t *request, const struct stub *stub, struct received *received,
                     struct effort *effort)
{
    static struct report_limit limit;
    struct buffer lines = {0};

    describe(request, stub, received, &lines, false, effort);
    for (size_t i = 0; i < lines.size; i++)
        lines.data[i] = (char)(lines.data[i] == '\n' ? ';' : lines.data[i]);
    report_limited(&limit, TPOOL_LOG_WARN, "no stub takes %.*s %.*s; the nearest is \"%s\": %.*s",
                   (int)MIN(received->method.size, SHOWN_BYTES), received->method.data,
                   (int)MIN(received->url.size, SHOWN_BYTES), received->url.data, stub->label,
                   lines.size > 0 ? (int)lines.size - 1 : 0, lines.size > 0 ? lines.data : "");
    buffer_free(&lines);
}

/* The stubs and their states may have changed by the time that anyone reads the record. */
static void keep_for_record(tpoold_request_t *request, size_t start)
{
    const struct buffer *body = reply_body(request);
    char *copy = body->failed || request_config(request)->record == 0
                     ? NULL
                     : tpoold_alloc(request, body->size - start + 1);

    if (copy != NULL)
        span_put(copy, span_after(buffer_span(body), start));
    request->state.nearest = copy;
}

void nearest_reply(tpoold_request_t *request, const struct stub_set *set, struct received *received)
{
    struct effort effort = effort_start(&request->arena);
    const struct stub *stub = find_by_criteria(request, set, received, &effort);

    if (stub == NULL)
        stub = find_by_spelling(set, received);
    tpoold_set_status(request, 404);
    tpoold_sandbox(request);
    tpoold_printf(request, "no stub takes %.*s %.*s\n", (int)received->method.size,
                  received->method.data, (int)received->url.size, received->url.data);
    if (stub == NULL) {
        tpoold_print(request, "there are no stubs\n");
        return;
    }

    size_t start = reply_body(request)->size;
    tpoold_printf(request, "the nearest is \"%s\"", stub->label);
    if (stub->file != NULL)
        tpoold_printf(request, ", at %s:%u\n", stub->file, stub->written->line);
    else
        tpoold_printf(request, ", with the id %s\n", stub->id.data);
    describe(request, stub, received, reply_body(request), true, &effort);
    if (effort.failure != EFFORT_OK)
        tpoold_printf(request, "this comparison is not complete: %s\n", effort.cause);
    keep_for_record(request, start);
    log_miss(request, stub, received, &effort);
}
