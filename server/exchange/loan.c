#include "server/exchange/loan.h"

#include "server/base/spare_buffers.h"
#include "server/work/dispatch.h"
#include "server/work/route_limit.h"

void loan_begin(struct exchange *exchange, struct exchange *leader)
{
    struct request_input *input = &exchange->request.input;
    const struct body *body = &exchange->body;

    input->is_screening = exchange->needs_screening && !body->is_streamed && !body->has_ended;
    if (!input->is_screening)
        body_hand_over(&exchange->body, input);
    exchange->is_lent = true;
    exchange->is_accepted = true;
    exchange->run.started_ns = 0;
    exchange->batch.leader = leader;
}

void loan_submit(struct exchange *exchange, const struct item_type *type)
{
    enum crossing crossing = exchange->is_accepted ? CROSSING_STEP : CROSSING_REQUEST;
    struct tpoold_request *request = &exchange->request;
    struct route_limit *limit = request->input.route->limit;
    struct dispatcher *dispatcher = exchange_service(exchange)->dispatcher;
    bool is_quick = (request->input.route->flags & TPOOLD_QUICK) != 0 &&
                    !exchange->needs_screening && request->state.hook == NULL;

    loan_begin(exchange, exchange);
    exchange->since_read = request->next.reads ? 0 : MIN(exchange->since_read + 1, UINT16_MAX);
    if (exchange->body.has_messages) {
        exchange->had_read = request->state.has_read;
        spare_buffers_take(&exchange->wire->all->message_buffers, &request->reply.body);
    }
    atomic_store_explicit(&exchange->batch.running, exchange, memory_order_relaxed);
    exchange->item.type = type;
    exchange->item.brief = is_quick && (!request->state.has_started || request->next.reads ||
                                        request->next.topic != 0);
    exchange->is_limited =
        limit != NULL && !request->input.is_screening && request->state.hook == NULL;
    if (exchange->is_limited)
        route_limit_submit(limit, dispatcher, &exchange->item, crossing);
    else
        dispatch_submit(dispatcher, &exchange->item, crossing);
}

bool loan_waits_for_route(const struct exchange *exchange)
{
    return exchange->is_limited &&
           route_limit_has(exchange->request.input.route->limit, &exchange->item);
}

bool loan_withdraw(struct exchange *exchange)
{
    if (!loan_waits_for_route(exchange))
        return dispatch_withdraw(exchange_service(exchange)->dispatcher, &exchange->item);
    route_limit_withdraw(exchange->request.input.route->limit, &exchange->item);
    exchange->is_limited = false;
    return true;
}

struct exchange *loan_end(struct exchange *exchange)
{
    struct exchange *next = exchange->batch.next;

    exchange->batch.next = NULL;
    exchange->is_lent = false;
    if (exchange->is_limited)
        route_limit_release(exchange->request.input.route->limit,
                            exchange_service(exchange)->dispatcher);
    exchange->is_limited = false;
    return next;
}
