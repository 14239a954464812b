#include "server/handler/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "proto/http_reply.h"
#include "server/base/refusal.h"
#include "server/handler/builtin.h"
#include "server/handler/failure.h"

/* ---- The hooks' headers ---- */

/* These would be untrue of a reply that the server makes. */
static bool describes_one_reply(struct span name)
{
    return span_equals_nocase(name, SPAN("Content-Type")) ||
           span_equals_nocase(name, SPAN("Content-Encoding")) ||
           span_equals_nocase(name, SPAN("Date"));
}

void error_keep_hook_headers(struct tpoold_request *request)
{
    struct span rest = buffer_span(&request->reply.headers);
    char *lines = rest.size > 0 ? request_alloc(request, rest.size + 1) : NULL;
    char *out = lines;
    struct http_field field;

    if (lines == NULL)
        return;
    while (http_field_next(&rest, &field)) {
        if (!describes_one_reply(field.name))
            out = span_put(out, span_between(field.name.data, rest.data));
    }
    *out = '\0';
    atomic_store_explicit(&request->input.hook_headers, lines, memory_order_release);
}

void error_add_hook_headers(const struct request_input *input, struct buffer *lines)
{
    const char *kept = atomic_load_explicit(&input->hook_headers, memory_order_acquire);

    if (kept != NULL)
        buffer_append_text(lines, kept);
}

static void start_again(struct tpoold_request *request)
{
    if (request->state.hook != NULL && !reply_is_websocket(&request->reply))
        error_keep_hook_headers(request);
    reply_discard(request);
    error_add_hook_headers(&request->input, &request->reply.headers);
}

/* ---- An error that the handler asks for ---- */

/* False if it comes too late to be the reply. */
static bool may_begin(struct tpoold_request *request, int status)
{
    if (request->state.head_sent)
        failure_set(request, FAILURE_HANDLER);
    else if (status < 200 || status > 599)
        tpoold_set_status(request, status); /* which names the mistake */
    return !failure_noticed(request);
}

void error_report(struct tpoold_request *request, struct problem problem)
{
    struct problem *kept =
        may_begin(request, problem.status) ? request_alloc(request, sizeof(*kept)) : NULL;
    if (kept == NULL)
        return;

    *kept = problem;
    start_again(request);
    failure_set(request, FAILURE_ERROR);
    request->state.error = kept;
    request->state.sandboxed = true;
}

void tpoold_error(tpoold_request_t *request, int status, const char *format, ...)
{
    if (failure_is_null(request, format, __func__) || !may_begin(request, status))
        return;

    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (size < 0) {
        failure_blame(request, MISTAKE_CALL, "gave a format that printf refuses");
        return;
    }

    char *text = request_alloc(request, (size_t)size + 1);
    if (text == NULL)
        return;
    va_start(arguments, format);
    (void)vsnprintf(text, (size_t)size + 1, format, arguments);
    va_end(arguments);
    error_report(request, (struct problem){.status = status, .cause = text});
}

/* ---- The reply ---- */

static void write_problem(struct tpoold_request *request, struct problem problem)
{
    struct reply *reply = &request->reply;
    size_t size = strlen(problem.cause);

    reply->status = problem.status;
    if (problem.reason != NULL)
        tpoold_set_header(request, "Content-Type", NULL);
    if (problem.reason != NULL && problem_format(&request->input, problem, reply)) {
        request->state.has_type = request->state.sandboxed = true;
        return;
    }
    buffer_append(&reply->body, problem.cause, size);
    if (size == 0 || problem.cause[size - 1] != '\n')
        buffer_append_text(&reply->body, "\n");
}

static struct problem problem_of(const struct request_state *state)
{
    if (state->failure == FAILURE_HANDLER)
        return (struct problem){state->failure, "handler_failed",
                                "the handler made an invalid reply; the log has the cause"};
    return (struct problem){state->failure, refusal_word(REFUSAL_BAD_REQUEST),
                            state->failure_cause};
}

/* Of all that followed an error, only headers count. The reply is then an ordinary one. */
static void settle_error(struct tpoold_request *request)
{
    struct reply *reply = &request->reply;

    if (reply->status != 0 && tpoold_server(request) != NULL)
        failure_warn(request, MISTAKE_AFTER_ERROR,
                     "went on with its reply after an error, which is final; is a return missing?");
    reply_discard_body(request);
    buffer_clear(&reply->trailers);
    reply->length = -1;
    request->state.failure = 0;
    write_problem(request, *request->state.error);
}

void error_make_reply(struct tpoold_request *request)
{
    if (request->state.failure == FAILURE_ERROR) {
        settle_error(request);
    } else {
        start_again(request);
        write_problem(request, problem_of(&request->state));
    }
}
