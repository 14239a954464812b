/* What the exchanges of one class of listener share, and the making of one. */
#include "proto/compiler.h"
#include "server/exchange/private.h"
#include "server/handler/step.h"

#define ADMIN_MAX_BODY_BYTES ((uint64_t)64 * 1024)

void exchanges_open(struct exchanges *all, struct service *service, const struct router *router,
                    struct listener_class class)
{
    *all = (struct exchanges){
        .service = service,
        .router = router,
        .class = class,
        .max_body_bytes = ADMIN_MAX_BODY_BYTES,
        .accounts = {{.whole = &service->budget, .share = BUDGET_UPLOAD},
                     {.whole = &service->budget, .may_overdraw = true}},
        .subscribers = {.topics = router->modules->topics,
                        .base = service->base,
                        .wake = exchange_on_news},
    };
    if (class.is_budgeted) {
        all->max_body_bytes = service->config->max_body_bytes;
        all->budget = &service->budget;
        all->uploads = &all->accounts[0];
        all->overdraft = &all->accounts[1];
    }
    TAILQ_INIT(&all->holders);
    TAILQ_INIT(&all->waiters);
    alarm_open(&all->room_alarm, &service->alarms, exchanges_on_room);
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
    budget_free(exchange->maker->all->overdraft, exchange, exchange->maker->size);
}

void exchanges_add_wire(struct exchanges *all, struct exchange_wire *wire)
{
    wire->all = all;
    wire->spares.destroy = destroy;
    exchanges_add_spares(all, &wire->spares);
}

static NEVER_INLINE struct exchange *allocate(struct exchange_wire *wire)
{
    struct exchange *exchange = budget_alloc(wire->all->overdraft, wire->size);
    if (exchange == NULL)
        return NULL;

    exchange->wire = exchange->maker = wire;
    step_init(&exchange->request, wire->all->budget);
    exchange->head_bytes.budget = exchange->request.arena.budget;
    exchange->framed.budget = exchange->request.arena.budget;
    alarm_open(&exchange->alarm, &wire->all->service->alarms, exchange_on_timer);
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
    zero_small(exchange, offsetof(struct exchange, wire));
    exchange->is_attached = true;
    if (wire->all->service->record != NULL)
        outcome_note_arrival(exchange);
    zero_small(&request->input, sizeof(request->input));
    request->input.router = wire->all->router;
    request->input.peer = peer;
    request->input.number = number;
    request->state.has_started = false;
    request->account.may_overdraw = true; /* until it is known not to be a probe */
    atomic_store_explicit(&request->is_cancelled, false, memory_order_relaxed);
    return exchange;
}

struct service *request_service(tpoold_request_t *request)
{
    return CONTAINER_OF(request, struct exchange, request)->wire->all->service;
}

void request_keep_thread(tpoold_request_t *request, uint64_t longest_ns)
{
    CONTAINER_OF(request, struct exchange, request)->item.keep_ns = longest_ns;
}
