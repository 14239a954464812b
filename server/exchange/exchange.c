#include "server/exchange/exchange.h"

#include <inttypes.h>

#include "proto/http_reply.h"
#include "server/exchange/builtin.h"
#include "server/exchange/cors.h"
#include "server/exchange/failure.h"

void exchange_init(struct tpoold_request *request, struct budget *budget)
{
    *request = (struct tpoold_request){
        .reply = {.headers.budget = budget, .body.budget = budget},
        .arena.budget = budget,
    };
}

static void discard_body(struct exchange_reply *reply)
{
    buffer_clear(&reply->body);
    reply->borrowed = (struct span){NULL, 0};
}

void exchange_discard_reply(struct tpoold_request *request)
{
    struct exchange_reply *reply = &request->reply;

    reply->status = 0;
    reply->has_date = false;
    reply->length = -1;
    reply->ending = EXCHANGE_KEEP;
    buffer_clear(&reply->headers);
    discard_body(reply);
    request->state.has_type = false;
}

void exchange_begin(struct tpoold_request *request)
{
    request->state = (struct exchange_state){
        .sandboxed = (request->input.route->flags & TPOOLD_SANDBOX) != 0,
    };
    request->reply.out_of_memory = false;
    request->reply.more = false;
    exchange_discard_reply(request);
}

bool tpoold_cancelled(tpoold_request_t *request)
{
    const struct exchange_input *input = &request->input;

    if (!request->state.cancelled && input->is_cancelled != NULL)
        request->state.cancelled = input->is_cancelled(request);
    return request->state.cancelled || failure_noticed(request);
}

bool tpoold_continue(tpoold_request_t *request, tpoold_step_t *step, void *state, uint64_t delay_ns)
{
    if (request->state.last_step)
        return false;
    if (step == NULL || request->reply.more) {
        failure_blame(request, MISTAKE_CALL, "scheduled %s",
                      step == NULL ? "a NULL step" : "two steps at once");
        return false;
    }
    request->state.step = step;
    request->state.step_state = state;
    request->reply.more = true;
    request->reply.delay_ns = MIN(delay_ns, INT64_MAX / 2); /* so that a deadline cannot wrap */
    return true;
}

static void run_step(struct tpoold_request *request)
{
    struct exchange_state *state = &request->state;

    state->last_step = state->step != NULL && tpoold_cancelled(request);
    discard_body(&request->reply);
    request->reply.more = false;
    request->reply.delay_ns = 0;
    if (state->step != NULL)
        state->step(request, state->step_state);
    else
        request->input.route->handler(request);
}

static bool is_fault(enum exchange_ending ending)
{
    return ending != EXCHANGE_KEEP && ending != EXCHANGE_CLOSE;
}

/* Finds the mistakes that show only once a step has returned. */
static void check_step(struct tpoold_request *request)
{
    const struct exchange_reply *reply = &request->reply;
    uint64_t written = request->state.written += reply->body.size + reply->borrowed.size;
    bool ended = !reply->more && !is_fault(reply->ending);

    if (request->state.cancelled)
        return;
    if (ended && reply->status == 0)
        failure_blame(request, MISTAKE_NO_REPLY, "made no reply");
    if (reply->length < 0 || !http_status_has_body(reply->status))
        return;

    bool may_fall_short = !ended || (request->input.head->is_head && written == 0);
    if (written > (uint64_t)reply->length || (written < (uint64_t)reply->length && !may_fall_short))
        failure_blame(request, MISTAKE_LENGTH,
                      "declared a length of %" PRId64 " and wrote %" PRIu64, reply->length,
                      written);
}

static void cut(struct tpoold_request *request)
{
    if (!request->state.head_sent)
        exchange_discard_reply(request);
    discard_body(&request->reply);
    request->reply.ending = EXCHANGE_CUT;
}

static void replace_reply(struct tpoold_request *request)
{
    int status = request->state.failure;

    exchange_discard_reply(request);
    request->reply.status = status;
    reply_borrow(request, status == FAILURE_NUL
                              ? SPAN("the request has a NUL byte where text is expected\n")
                              : SPAN("the handler made an invalid reply; the log has the cause\n"));
}

static void complete_head(struct tpoold_request *request)
{
    struct exchange_reply *reply = &request->reply;
    bool has_body =
        request->state.written > 0 || reply->borrowed.size > 0 || reply->length > 0 || reply->more;

    /* Without a type, a browser would guess one from the bytes. */
    if (!request->state.has_type && has_body && http_status_has_body(reply->status))
        buffer_append_text(&reply->headers, "Content-Type: text/plain; charset=utf-8\r\n");
    if (request->state.sandboxed)
        buffer_append_text(&reply->headers, "X-Content-Type-Options: nosniff\r\n"
                                            "Content-Security-Policy: sandbox\r\n");

    struct span served_by = router_served_by(request->input.router);
    buffer_append(&reply->headers, served_by.data, served_by.size);

    const struct string_list *origins = router_cors_origins(request->input.router);
    if (origins != NULL)
        cors_add_headers(origins, request->input.raw.data, request->input.head, &reply->headers, 0);
    request->state.head_sent = true;
}

void exchange_step(struct tpoold_request *request)
{
    struct exchange_reply *reply = &request->reply;
    struct exchange_state *state = &request->state;

    run_step(request);
    check_step(request);
    if (reply->more && tpoold_cancelled(request))
        run_step(request);

    bool failed = failure_noticed(request);
    if (state->cancelled || (failed && state->head_sent))
        cut(request);
    else if (failed && state->failure != FAILURE_MEMORY)
        replace_reply(request);

    if (reply->status != 0 && !state->head_sent)
        complete_head(request);
    reply->out_of_memory = reply->headers.failed || state->failure == FAILURE_MEMORY;
}

void exchange_end(struct tpoold_request *request)
{
    buffer_recycle(&request->reply.headers);
    buffer_recycle(&request->reply.body);
    if (request->arena.charged > 0)
        arena_reset(&request->arena);
}

void exchange_free(struct tpoold_request *request)
{
    buffer_free(&request->reply.headers);
    buffer_free(&request->reply.body);
    arena_free(&request->arena);
}
