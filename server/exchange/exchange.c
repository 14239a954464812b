#include "server/exchange/exchange.h"

#include <assert.h>
#include <stdlib.h>

#include "server/base/clock.h"
#include "server/base/spare_buffers.h"
#include "server/exchange/life.h"
#include "server/exchange/outcome.h"
#include "server/exchange/room.h"
#include "server/exchange/upgrade.h"
#include "server/handler/builtin.h"
#include "server/handler/failure.h"
#include "server/handler/step.h"
#include "server/route/router.h"
#include "server/work/dispatch.h"

#define ADMIN_MAX_BODY_BYTES ((uint64_t)64 * 1024)

/* A half-close comes with the request. One that comes this much later is likely a client's close.
 */
#define HANGUP_GRACE_NS (10 * NS_PER_MS)

/* A hook that takes longer learns that its client has left. */
#define SCREENING_GRACE_NS NS_PER_S

const struct exchange_refusal exchange_slow_head = {
    REFUSAL_CLIENT_TIMEOUT, 408, "the head did not arrive within --header-timeout"};

const struct exchange_refusal exchange_slow_body = {
    REFUSAL_CLIENT_TIMEOUT, 408, "the body stalled for longer than --io-timeout"};

const struct exchange_refusal exchange_drain_timeout = {
    REFUSAL_DRAIN_TIMEOUT, 503, "the server stopped, and --drain-timeout had passed"};

static void on_room_alarm(struct alarm *alarm, uint64_t now_ns)
{
    static const struct exchange_refusal gave_way = {
        REFUSAL_CLIENT_TIMEOUT, 408,
        "at this pace the transfer would hold its memory for too long, and others need it"};
    struct exchanges *all = CONTAINER_OF(alarm, struct exchanges, room_alarm);
    struct exchange *exchange = NULL;
    enum room_verdict verdict;

    (void)now_ns;
    while ((exchange = room_decide(all, &verdict)) != NULL) {
        if (verdict == ROOM_GIVE_WAY)
            life_refuse(exchange, gave_way, REPLY_RESET);
        else if (verdict != ROOM_GRANTED)
            exchange_refuse(exchange, verdict == ROOM_NEVER ? life_never_fits : exchange_no_memory);
        exchange->wire->wake(exchange);
    }
}

void exchanges_open(struct exchanges *all, struct service *service, const struct router *router,
                    struct listener_class class)
{
    *all = (struct exchanges){
        .service = service,
        .router = router,
        .class = class,
        .max_body_bytes =
            class.is_budgeted ? service->config->max_body_bytes : ADMIN_MAX_BODY_BYTES,
        .budget = class.is_budgeted ? &service->budget : NULL,
        .uploads = class.is_budgeted ? &all->upload_account : NULL,
        .subscribers = {.topics = router->modules->topics,
                        .base = service->base,
                        .wake = life_note_news},
        .upload_account = {.whole = &service->budget, .share = BUDGET_UPLOAD},
        .message_buffers.destroy = spare_buffers_destroy,
    };
    exchanges_add_spares(all, &all->message_buffers);
    TAILQ_INIT(&all->holders);
    TAILQ_INIT(&all->waiters);
    alarm_open(&all->room_alarm, &service->alarms, on_room_alarm);
}

void exchanges_close(struct exchanges *all)
{
    alarm_cancel(&all->room_alarm);
    subscribers_close(&all->subscribers);
    exchanges_trim(all);
}

void exchanges_begin_drain(struct exchanges *all)
{
    subscribers_begin_drain(&all->subscribers);
}

void exchanges_add_spares(struct exchanges *all, struct spares *spares)
{
    spares->budget = all->budget;
    spares->next = all->spares;
    all->spares = spares;
}

void exchanges_trim(struct exchanges *all)
{
    spares_free(all->spares);
}

static void destroy(struct spare *spare)
{
    struct exchange *exchange = CONTAINER_OF(spare, struct exchange, spare);

    buffer_free(&exchange->head_bytes);
    buffer_free(&exchange->framed);
    buffer_free(&exchange->body_start);
    body_free(&exchange->body);
    step_free(&exchange->request);
    free(exchange);
}

void exchanges_add_wire(struct exchanges *all, struct exchange_wire *wire)
{
    wire->all = all;
    wire->spares.destroy = destroy;
    exchanges_add_spares(all, &wire->spares);
}

static struct exchange *allocate(struct exchange_wire *wire)
{
    struct exchange *exchange = calloc(1, wire->size);
    if (exchange == NULL)
        return NULL;

    exchange->wire = exchange->maker = wire;
    step_init(&exchange->request, wire->all->budget);
    exchange->head_bytes.budget = exchange->request.arena.budget;
    exchange->framed.budget = exchange->request.arena.budget;
    body_init(&exchange->body, wire->all->uploads);
    return exchange;
}

struct exchange *exchange_open(struct exchange_wire *wire, const struct peer *peer, uint64_t number)
{
    struct spare *spare = spares_take(&wire->spares);
    struct exchange *exchange =
        spare != NULL ? CONTAINER_OF(spare, struct exchange, spare) : allocate(wire);
    if (exchange == NULL)
        return NULL;

    struct tpoold_request *request = &exchange->request;
    memset(exchange, 0, offsetof(struct exchange, wire));
    exchange->is_attached = true;
    if (wire->all->service->record != NULL)
        outcome_note_arrival(exchange);
    request->input =
        (struct request_input){.router = wire->all->router, .peer = peer, .number = number};
    request->state.has_started = false;
    request->account.may_overdraw = true; /* until it is known not to be a probe */
    atomic_store_explicit(&request->is_cancelled, false, memory_order_relaxed);
    return exchange;
}

struct service *request_service(tpoold_request_t *request)
{
    return CONTAINER_OF(request, struct exchange, request)->wire->all->service;
}

void exchange_set_head(struct exchange *exchange)
{
    struct request_input *input = &exchange->request.input;

    exchange_set_route(exchange, router_find(input->router, &input->head, &input->sets));
}

void exchange_set_route(struct exchange *exchange, const struct route *route)
{
    struct request_input *input = &exchange->request.input;

    input->route = route;
    exchange->request.account.may_overdraw = exchange_runs_on_loop(exchange);
    exchange->body.is_streamed = (route->flags & TPOOLD_STREAM_BODY) != 0;
    exchange->body.length = input->head.length;
    exchange->body.limit =
        route->max_body != 0 ? route->max_body : exchange->wire->all->max_body_bytes;
    step_begin(&exchange->request);
    exchange->needs_screening = !exchange->request.state.is_screened;
}

struct exchange_refusal exchange_refusal_for(const struct http_error *error)
{
    bool too_large = error->status == 413 || error->status == 414 || error->status == 431;

    return (struct exchange_refusal){too_large ? REFUSAL_TOO_LARGE : REFUSAL_BAD_REQUEST,
                                     error->status, error->cause};
}

void exchange_refuse(struct exchange *exchange, struct exchange_refusal refusal)
{
    life_refuse(exchange, refusal, REPLY_CUT);
}

void exchange_note_close(struct exchange *exchange, enum close_reason reason)
{
    if (reason == CLOSE_DRAIN_TIMEOUT)
        exchange_refuse(exchange, exchange_drain_timeout);
    else if (reason == CLOSE_NO_MEMORY)
        exchange_refuse(exchange, exchange_no_memory);
}

void exchange_refuse_size(struct exchange *exchange)
{
    const char *cause = exchange->request.input.route->max_body != 0
                            ? "the body is larger than this route takes"
                            : "the body is larger than --max-body";

    exchange_refuse(exchange, (struct exchange_refusal){REFUSAL_TOO_LARGE, 413, cause});
}

static void admit_upgrade(struct exchange *exchange)
{
    const struct exchange_refusal *refusal = upgrade_check(exchange);

    if (refusal != NULL)
        exchange_refuse(exchange, *refusal);
}

void exchange_admit(struct exchange *exchange)
{
    const struct exchanges *all = exchange->wire->all;
    const struct body *body = &exchange->body;

    if (!exchange_runs_on_loop(exchange) && budget_used(all->budget) > budget_limit(all->budget))
        exchange_refuse(exchange, exchange_no_memory);
    else if (upgrade_is_asked(&exchange->request.input))
        admit_upgrade(exchange);
    else if (body->length == 0)
        return;
    else if (body->length > 0 && (uint64_t)body->length > body->limit)
        exchange_refuse_size(exchange);
    else if (!exchange_runs_on_loop(exchange) && dispatch_is_refusing(all->service->dispatcher))
        exchange_refuse(exchange,
                        (struct exchange_refusal){REFUSAL_QUEUE_FULL, 503,
                                                  dispatch_refusal_cause(REFUSAL_QUEUE_FULL)});
    else if (!life_refuse_if_route_is_full(exchange) && !body->is_streamed &&
             !exchange->needs_screening)
        life_make_room(exchange);
}

bool exchange_needs_body(const struct exchange *exchange)
{
    if (exchange->body.is_streamed)
        return (exchange->awaits & EXCHANGE_INPUT) != 0;
    return exchange->state == EXCHANGE_RECEIVING && !exchange->body.has_ended &&
           !exchange->waits_for_room && !exchange->needs_screening;
}

bool exchange_invites_body(const struct exchange *exchange)
{
    return exchange_needs_body(exchange) ||
           (exchange->output == &exchange->request.reply && exchange->request.next.reads);
}

struct iovec exchange_body_space(struct exchange *exchange)
{
    struct body *body = &exchange->body;
    bool is_wanted = body->is_streamed ? !body->has_ended : exchange_needs_body(exchange);

    if (!is_wanted || exchange_ignores_body(exchange) || !life_make_room(exchange) ||
        body_wanted(body) == 0)
        return (struct iovec){NULL, 0};
    return (struct iovec){body->inbox.data + body->inbox.size, body_wanted(body)};
}

void exchange_add_body(struct exchange *exchange, struct span bytes)
{
    struct body *body = &exchange->body;

    if (bytes.size == 0 || exchange_ignores_body(exchange))
        return;
    if (exchange_service(exchange)->record != NULL)
        outcome_note_body(exchange, bytes);
    if (bytes.size > body->limit - MIN(body->received, body->limit) &&
        !exchange_keeps_framing(exchange))
        exchange_refuse_size(exchange);
    else if (!body_add(body, bytes))
        exchange_refuse(exchange, exchange_no_memory);
    else if (exchange->is_holder)
        room_note_progress(exchange, bytes.size);
    if (exchange->awaits & EXCHANGE_INPUT)
        life_note(exchange, EXCHANGE_INPUT);
}

void exchange_shorten_body(struct exchange *exchange, size_t size)
{
    exchange->body.received = exchange->body.inbox.size = size;
}

void exchange_add_trailers(struct exchange *exchange, struct span lines)
{
    if (lines.size > 0 && !exchange_ignores_body(exchange) &&
        !buffer_append(&exchange->body.trailers, lines.data, lines.size))
        exchange_refuse(exchange, exchange_no_memory);
}

void exchange_end_body(struct exchange *exchange)
{
    struct body *body = &exchange->body;

    body->has_ended = true;
    if (body->length != 0)
        room_note_body_end(exchange);
    if (exchange->awaits & EXCHANGE_INPUT)
        life_note(exchange, EXCHANGE_INPUT);
}

void exchange_submit(struct exchange *exchange)
{
    life_submit(exchange);
}

bool exchange_is_quick(const struct exchange *exchange)
{
    const struct route *route = exchange->request.input.route;

    return (route->flags & (TPOOLD_QUICK | ROUTE_ON_LOOP)) == TPOOLD_QUICK &&
           route->limit == NULL && !exchange->needs_screening;
}

bool exchange_seems_brief(const struct exchange *exchange)
{
    return exchange_is_quick(exchange) ||
           (dispatch_expects_brief(exchange_service(exchange)->dispatcher) &&
            exchange->request.input.route->limit == NULL);
}

bool exchange_keeps_framing(const struct exchange *exchange)
{
    return (exchange->request.input.route->flags & ROUTE_RAW_BODY) != 0;
}

void exchange_follow(struct exchange *exchange, struct exchange *last)
{
    life_follow(exchange, last);
}

bool exchange_is_in_screening(const struct exchange *exchange)
{
    return exchange->state == EXCHANGE_IN_POOL && exchange->request.input.is_screening &&
           exchange->item.has_thread &&
           clock_now_ns() - exchange->item.queued_ns < SCREENING_GRACE_NS;
}

bool exchange_note_hangup(struct exchange *exchange)
{
    struct item *item = &exchange->item;
    if (exchange->state != EXCHANGE_IN_POOL || exchange->batch.leader != exchange)
        return false;

    uint64_t now_ns = clock_now_ns();
    bool is_late = now_ns - item->queued_ns >= HANGUP_GRACE_NS;
    if (is_late)
        item->left_ns = now_ns;
    return is_late || !item->has_thread;
}

const char *exchange_failure_word(const struct exchange *exchange)
{
    if (exchange_is_refused(exchange))
        return refusal_word(exchange->outcome.refusal.reason);
    if (exchange->request.state.failure == FAILURE_INPUT)
        return refusal_word(REFUSAL_BAD_REQUEST);
    if (exchange->request.state.failure != 0 || exchange->output->ending >= REPLY_CUT)
        return "handler_failed";
    return NULL;
}

void exchange_sent(struct exchange *exchange, size_t body_bytes)
{
    outcome_note_sent(exchange, body_bytes);
    if (exchange->is_holder)
        room_note_progress(exchange, body_bytes);
}

void exchange_written(struct exchange *exchange)
{
    life_note(exchange, EXCHANGE_WRITTEN);
}

void exchange_move(struct exchange *exchange, struct exchange_wire *wire)
{
    assert(!exchange->is_lent && wire->size <= exchange->maker->size);
    exchange->wire = wire;
}

void exchange_finish(struct exchange *exchange)
{
    life_finish(exchange);
}

void exchange_detach(struct exchange *exchange)
{
    life_detach(exchange, true);
}

void exchange_drop(struct exchange *exchange)
{
    life_detach(exchange, exchange->is_accepted && exchange->state != EXCHANGE_RECEIVING);
}
