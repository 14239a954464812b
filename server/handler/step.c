#include "server/handler/step.h"

#include <inttypes.h>
#include <stdlib.h>

#include "proto/http_reply.h"
#include "proto/media_type.h"
#include "server/handler/builtin.h"
#include "server/handler/error.h"
#include "server/handler/failure.h"
#include "server/handler/guard.h"
#include "server/handler/message.h"
#include "server/module/module.h"

void step_init(struct tpoold_request *request, struct budget *budget)
{
    struct budget *account = budget != NULL ? &request->account : NULL;

    *request = (struct tpoold_request){
        .reply = {.hints.budget = account,
                  .headers.budget = account,
                  .body.budget = account,
                  .trailers.budget = account},
        .arena.budget = account,
        .account.whole = budget,
    };
}

void step_begin(struct tpoold_request *request)
{
    unsigned flags = request->input.route->flags;

    zero_small(&request->state, sizeof(request->state));
    request->state.is_screened =
        (flags & (ROUTE_ON_LOOP | ROUTE_MESSAGE)) != 0 || !request_modules(request)->screens;
    request->state.sandboxed = (flags & TPOOLD_SANDBOX) != 0;
    reply_discard(request);
}

bool tpoold_cancelled(tpoold_request_t *request)
{
    request->state.cancelled |= request->state.unwanted ||
                                atomic_load_explicit(&request->is_cancelled, memory_order_relaxed);
    return request->state.cancelled || failure_noticed(request);
}

static bool schedule(struct tpoold_request *request, struct request_next next)
{
    if (request->state.last_step)
        return false;
    if (next.step == NULL || request->next.step != NULL) {
        failure_blame(request, MISTAKE_CALL, "scheduled %s",
                      next.step == NULL ? "a NULL step" : "two steps at once");
        return false;
    }
    request->next = next;
    return true;
}

bool tpoold_continue(tpoold_request_t *request, tpoold_step_t *step, void *state, uint64_t delay_ns)
{
    /* Capped so that a deadline cannot wrap. */
    return schedule(request,
                    (struct request_next){step, state, .delay_ns = MIN(delay_ns, INT64_MAX / 2)});
}

bool tpoold_read(tpoold_request_t *request, tpoold_step_t *step, void *state)
{
    if (request_has_read_all(request) || request->state.hook != NULL)
        return false;
    request->state.has_read = true;
    return schedule(request, (struct request_next){step, state, .reads = true});
}

bool tpoold_wait(tpoold_request_t *request, const char *topic, tpoold_step_t *step, void *state,
                 uint64_t timeout_ns)
{
    if (topic == NULL) {
        failure_blame(request, MISTAKE_CALL, "passed NULL to tpoold_wait");
        return false;
    }
    if (!tpoold_continue(request, step, state, timeout_ns))
        return false;
    request->next.topic = topics_key(topic);
    request->next.reads = reply_is_websocket(&request->reply);
    request->state.has_read |= request->next.reads;
    return true;
}

bool step_follow(struct tpoold_request *request, tpoold_step_t *step, void *state)
{
    return schedule(request, (struct request_next){step, state, .follows = true});
}

/* Not in the arena, as a cleanup must run even when --max-buffered is spent. */
struct deferred {
    struct deferred *next;
    void (*cleanup)(void *);
    void *arg;
};

void tpoold_defer(tpoold_request_t *request, void (*cleanup)(void *), void *arg)
{
    if (failure_is_null(request, (const void *)cleanup, __func__))
        return;

    struct deferred *deferred = malloc(sizeof(*deferred));
    if (deferred == NULL) {
        failure_set(request, FAILURE_MEMORY);
        return;
    }
    *deferred = (struct deferred){request->state.deferred, cleanup, arg};
    request->state.deferred = deferred;
    tpoold_charge(request, sizeof(*deferred));
}

static void run_cleanup(struct tpoold_request *request, void *state)
{
    struct deferred deferred = *(struct deferred *)state;

    free(state);
    request->state.deferred = deferred.next;
    deferred.cleanup(deferred.arg);
}

static void run_deferred(struct tpoold_request *request)
{
    while (request->state.deferred != NULL)
        guard_call(request, run_cleanup, request->state.deferred);
}

static void do_nothing(struct tpoold_request *request, void *state)
{
    (void)request;
    (void)state;
}

void step_schedule_deferred(struct tpoold_request *request)
{
    request->state.has_started = true;
    if (request->next.step == NULL)
        request->next = (struct request_next){.step = do_nothing};
}

/* Moves what has come of the body, or nothing, into the next step's view. */
static inline void show_body(struct tpoold_request *request, bool takes_unread)
{
    struct request_state *state = &request->state;

    state->body_offset += state->body.size;
    state->body = (struct span){NULL, 0};
    state->body_text = NULL;
    if (takes_unread) {
        state->body = request->input.unread;
        request->input.unread = (struct span){NULL, 0};
    }
}

static void run_handler(struct tpoold_request *request, void *state)
{
    (void)state;
    request->input.route->handler(request);
}

/* A streamed body waits until the handler asks for it. */
static inline void call_handler(struct tpoold_request *request)
{
    request->state.has_started = true;
    if (request->input.unread.data != NULL && !request_streams_body(request))
        show_body(request, true);
    if (request->input.route->server != NULL)
        guard_call(request, run_handler, NULL);
    else
        request->input.route->handler(request);
}

void request_pass(tpoold_request_t *request, const struct route *route)
{
    if (!tpoold_continue(request, do_nothing, NULL, 0))
        return;
    request->next.route = route;
    request->input.unread = request->state.body;
    request->state.body = (struct span){NULL, 0};
}

void step_change_route(struct tpoold_request *request)
{
    const struct route *route = request->next.route;

    request->input.route = route;
    request_set_label(request, route->label);
    request->state.sandboxed = (route->flags & TPOOLD_SANDBOX) != 0;
    request->state.has_started = false;
    request->next = (struct request_next){0};
}

static void call_next_step(struct tpoold_request *request)
{
    struct request_next next = request->next;

    request->state.last_step = tpoold_cancelled(request);
    if (reply_is_websocket(&request->reply))
        message_show(request, next.reads && !request->state.last_step);
    else if (request->state.hook == NULL && request_streams_body(request))
        show_body(request, next.reads);
    request->next = (struct request_next){0};
    if (tpoold_server(request) != NULL)
        guard_call(request, next.step, next.state);
    else
        next.step(request, next.state);
}

static NEVER_INLINE void check_length(struct tpoold_request *request, bool ended)
{
    uint64_t declared = (uint64_t)request->reply.length;
    uint64_t written = request->state.written;
    bool may_fall_short = !ended || (request->input.head.is_head && written == 0);

    if (written > declared || (written < declared && !may_fall_short))
        failure_blame(request, MISTAKE_LENGTH,
                      "declared a length of %" PRIu64 " and wrote %" PRIu64, declared, written);
}

/* Finds the mistakes that show only once a step has returned. */
static inline void check_step(struct tpoold_request *request)
{
    struct reply *reply = &request->reply;

    request->state.written += reply_size(reply);
    if ((reply->status != 0 && reply->length < 0) || request->state.cancelled)
        return;

    bool ended = request->next.step == NULL && reply->ending <= REPLY_CLOSE;
    if (ended && reply->status == 0 && (request->input.route->flags & ROUTE_MESSAGE))
        reply->status = 200;
    if (ended && reply->status == 0)
        failure_blame(request, MISTAKE_NO_REPLY, "made no reply");
    if (reply->length >= 0 && http_status_has_body(reply->status))
        check_length(request, ended);
}

/* A WebSocket's messages are whole, and may be those of earlier steps. */
static RARE void cut(struct tpoold_request *request)
{
    if (!request->state.head_sent)
        reply_discard(request);
    else if (!reply_is_websocket(&request->reply))
        reply_discard_body(request);
    request->reply.ending = REPLY_CUT;
}

static void complete_head(struct tpoold_request *request)
{
    struct reply *reply = &request->reply;

    /* Without a type, a browser would guess one from the bytes. */
    if (!request->state.has_type && http_status_has_body(reply->status) &&
        (request->state.written > 0 || reply_size(reply) > 0 || reply->length > 0 ||
         !reply->is_last))
        buffer_append_text(&reply->headers, "Content-Type: " MEDIA_TYPE_TEXT "\r\n");
    if (request->state.sandboxed)
        buffer_append_text(&reply->headers, "X-Content-Type-Options: nosniff\r\n"
                                            "Content-Security-Policy: sandbox\r\n");
    if (request->input.router->adds_headers)
        router_add_headers(request->input.router, &request->input.head, &reply->headers);

    if (!http_status_has_body(reply->status))
        reply->length = -1;
    else if (reply->length < 0 && reply_is_whole(reply) && reply->trailers.size == 0)
        reply->length = (int64_t)reply_size(reply);
    reply->has_head = true;
    request->state.head_sent = true;
    request->account.share = BUDGET_REPLY_UNDER_WAY;
}

void step_discard(struct tpoold_request *request)
{
    request->state.unwanted = true;
    if (request->next.step != NULL)
        call_next_step(request);
    run_deferred(request);
}

/* A head that allows no body is the whole reply, whatever a later step does to it. */
static void end_at_head(struct tpoold_request *request)
{
    struct reply *reply = &request->reply;

    step_discard(request);
    reply_discard_body(request);
    buffer_clear(&reply->trailers);
    reply->is_last = true;
}

static void end_at_close(struct tpoold_request *request)
{
    step_discard(request);
    request->reply.is_last = true;
}

bool step_run(struct tpoold_request *request)
{
    buffer_clear(&request->reply.hints);
    request->reply.has_head = false;
    if (request->next.step != NULL) {
        reply_discard_body(request);
        call_next_step(request);
    } else {
        call_handler(request);
    }
    return step_finish(request);
}

bool step_run_more(struct tpoold_request *request)
{
    request->state.written -= reply_size(&request->reply); /* check_step counts it again */
    call_next_step(request);
    return step_finish(request);
}

static void run_hook(struct tpoold_request *request, void *passes)
{
    *(bool *)passes = request->state.hook->declared.before(request);
}

static bool passes_hook(struct tpoold_request *request, tpoold_server_t *module)
{
    bool passes = false;

    request->state.hook = module;
    guard_call(request, run_hook, &passes);
    if (passes && !failure_noticed(request))
        error_keep_hook_headers(request);
    if (!passes || failure_noticed(request))
        return false;
    if (request->reply.status == 0 && request->next.step == NULL)
        return true;
    failure_blame(request, MISTAKE_CALL, "was answered by a before hook that returned true");
    return false;
}

bool step_screen(struct tpoold_request *request)
{
    const struct modules *modules = request_modules(request);

    buffer_clear(&request->reply.hints);
    request->reply.has_head = false;
    for (size_t i = 0; i < modules->count; i++) {
        tpoold_server_t *module = &modules->items[i];

        if (module->declared.before != NULL && !passes_hook(request, module)) {
            request->state.has_started = true;
            return false;
        }
    }
    request->state.hook = NULL;
    request->state.body_text = NULL;
    request->state.parts = NULL;
    request->state.is_screened = true;
    return true;
}

bool step_finish(struct tpoold_request *request)
{
    struct reply *reply = &request->reply;
    struct request_state *state = &request->state;

    if (request->next.follows)
        call_next_step(request);
    check_step(request);
    if (request->next.step != NULL && tpoold_cancelled(request))
        call_next_step(request);

    bool failed = failure_noticed(request);
    if (state->cancelled || (failed && state->head_sent))
        cut(request);
    else if (failed && state->failure != FAILURE_MEMORY)
        error_make_reply(request);

    reply->is_last = request->next.step == NULL;
    if (reply->status != 0 && !state->head_sent)
        complete_head(request);
    if (reply->headers.failed || reply->body.failed || state->failure == FAILURE_MEMORY) {
        step_discard(request);
        return false;
    }
    if (reply->has_close)
        end_at_close(request);
    else if (reply->has_head && !reply_is_websocket(reply) &&
             (request->input.head.is_head || !http_status_has_body(reply->status)))
        end_at_head(request);
    else if (state->deferred != NULL && reply->is_last)
        run_deferred(request);
    return true;
}

void step_end(struct tpoold_request *request)
{
    struct reply *reply = &request->reply;

    buffer_recycle(&reply->hints);
    buffer_recycle(&reply->headers);
    buffer_recycle(&reply->body);
    buffer_recycle(&reply->trailers);
    if (request->arena.charged > 0)
        arena_reset(&request->arena);
    budget_settle(&request->account);
    request->account.share = BUDGET_REPLY;
}

void step_free_reply(struct tpoold_request *request)
{
    buffer_free(&request->reply.hints);
    buffer_free(&request->reply.headers);
    buffer_free(&request->reply.body);
    buffer_free(&request->reply.trailers);
}

void step_free(struct tpoold_request *request)
{
    step_free_reply(request);
    arena_free(&request->arena);
}
