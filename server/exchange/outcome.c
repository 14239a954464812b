#include "server/exchange/outcome.h"

#include "server/base/clock.h"
#include "server/exchange/route.h"

/* Shown in the access log, as nginx does, for a client that left before its reply began. */
#define STATUS_CLIENT_LEFT 499

static bool is_counted(const struct exchange *exchange)
{
    const struct route *route = exchange->request.input.route;

    return exchange->wire->all->class.is_counted &&
           (route == NULL || (route->flags & ROUTE_ON_LOOP) == 0 ||
            exchange->outcome.refusal.status != 0);
}

static log_field_t text_field(const char *name, struct span text)
{
    return (log_field_t){.name = name, .text = text.size > 0 ? text.data : "", .size = text.size};
}

static log_field_t number_field(const char *name, uint64_t number)
{
    return (log_field_t){.name = name, .number = (long long)number};
}

/* Of an exchange that the pool still has, the times so far. */
static struct exchange_outcome outcome_so_far(const struct exchange *exchange)
{
    struct exchange_outcome outcome = exchange->outcome;
    if (!exchange->is_lent || outcome.was_queued)
        return outcome;

    const struct item *item = &exchange->batch.leader->item;
    uint64_t started_ns = item_started_ns(item);
    uint64_t now_ns = clock_now_ns();
    outcome.queue_ns = (started_ns == 0 ? now_ns : started_ns) - item->queued_ns;
    outcome.handler_ns = started_ns == 0 ? 0 : now_ns - started_ns;
    return outcome;
}

/* `reason` is NULL if it was served. */
static void log_access(const struct exchange *exchange, int status, const char *reason)
{
    const struct request_input *input = &exchange->request.input;
    struct exchange_outcome outcome = outcome_so_far(exchange);
    char host[INET6_ADDRSTRLEN];
    const log_field_t fields[] = {
        text_field("client", span_of(peer_host(input->peer, host))),
        text_field("method", input->head.method),
        text_field("target", input->head.target),
        number_field("status", (uint64_t)status),
        number_field("bytes_in", exchange->body.received),
        number_field("bytes_out", outcome.body_bytes),
        number_field("queue_us", outcome.queue_ns / NS_PER_US),
        number_field("handler_us", outcome.handler_ns / NS_PER_US),
        text_field("reason", span_of(reason == NULL ? "" : reason)),
    };

    log_record(exchange->wire->all->service->access_log, TPOOL_LOG_INFO, "request", fields,
               ARRAY_SIZE(fields) - (reason == NULL));
}

void outcome_count(const struct exchange *exchange, enum outcome_end end)
{
    struct service *service = exchange->wire->all->service;
    const struct exchange_refusal *refusal = &exchange->outcome.refusal;
    int status = exchange->outcome.status;
    const char *reason = NULL;

    if (!is_counted(exchange))
        return;
    if (refusal->status != 0) {
        service_count_refusal(service, refusal->reason, refusal->cause);
        reason = refusal_word(refusal->reason);
    } else if (end == OUTCOME_CANCELLED) {
        stats_add(&service->counters->cancelled, 1);
        status = status == 0 ? STATUS_CLIENT_LEFT : status;
        reason = "cancelled";
    } else {
        stats_add(&service->counters->requests, 1);
        stats_add(&service->counters->responses[end == OUTCOME_WHOLE ? status / 100 : 0], 1);
        reason = end == OUTCOME_WHOLE ? NULL : "cut";
    }
    if (service->access_log != NULL)
        log_access(exchange, status, reason);
}

void outcome_count_times(const struct exchange *exchange)
{
    struct stats_counters *counters = exchange->wire->all->service->counters;
    const struct exchange_outcome *outcome = &exchange->outcome;

    if (!outcome->was_queued || !is_counted(exchange))
        return;
    stats_observe(&counters->queue_wait, outcome->queue_ns);
    if (exchange->request.state.has_started)
        stats_observe(&counters->handler, outcome->handler_ns);
}
