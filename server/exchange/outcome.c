/* Tells the counters, the access log and the record what became of a request. */
#include "proto/ascii.h"
#include "proto/compiler.h"
#include "proto/grpc.h"
#include "server/base/clock.h"
#include "server/config/options.h"
#include "server/exchange/private.h"
#include "server/stats/series.h"

#define HEADER_PREFIX "http_"

/* As in nginx, for a client that left before its reply began. */
#define STATUS_CLIENT_LEFT 499

static bool is_counted(const struct exchange *exchange)
{
    const struct route *route = exchange->request.input.route;

    return exchange->wire->all->class.is_counted &&
           (route == NULL || (route->flags & ROUTE_ON_LOOP) == 0 ||
            exchange->outcome.refusal.status != 0);
}

/* Of an exchange that the pool still has, the times so far. */
static struct exchange_outcome outcome_so_far(const struct exchange *exchange)
{
    struct exchange_outcome outcome = exchange->outcome;
    if (!exchange_is_lent(exchange) || outcome.queued_ns != 0)
        return outcome;

    const struct item *item = &exchange->batch.leader->item;
    uint64_t started_ns = item_started_ns(item);
    uint64_t now_ns = clock_now_ns();
    outcome.queued_ns = item->queued_ns;
    outcome.queue_ns = (started_ns == 0 ? now_ns : started_ns) - item->queued_ns;
    outcome.handler_ns = started_ns == 0 ? 0 : now_ns - started_ns;
    return outcome;
}

/* A pool thread may change the label while the exchange is lent, as when it finds a stub. The first
 * reading stands, so that the counters and the record agree. */
static const char *route_label(struct exchange *exchange)
{
    struct exchange_outcome *outcome = &exchange->outcome;

    if (outcome->route == NULL)
        outcome->route = atomic_load_explicit(&exchange->request.input.label, memory_order_relaxed);
    return outcome->route != NULL ? outcome->route : "none";
}

static unsigned refusal_or(const struct exchange *exchange, enum record_outcome end)
{
    const struct exchange_refusal *refusal = &exchange->outcome.refusal;

    return refusal->status != 0 ? (unsigned)refusal->reason : (unsigned)end;
}

/* The code is among the trailers, or in a head that is the whole reply. 0 if there is none. */
static int status_of_call(const struct reply *last)
{
    const struct buffer *fields = last->trailers.size > 0 ? &last->trailers : &last->headers;
    uint64_t code = 0;

    if (!span_to_number(http_field_first(buffer_span(fields), SPAN("grpc-status")), &code))
        return 0;
    return grpc_status_for(code);
}

/* A call's 200 says only that its reply began. */
static int call_status_or(const struct exchange *exchange, int status, enum record_outcome end)
{
    const struct exchange_outcome *outcome = &exchange->outcome;

    if (status != 200 || !outcome->is_call)
        return status;
    if (outcome->refusal.status != 0)
        return outcome->refusal.status;
    if (end == RECORD_CANCELLED)
        return STATUS_CLIENT_LEFT;
    if (end == RECORD_CUT)
        return grpc_status_for(GRPC_INTERNAL);
    return outcome->call_status != 0 ? outcome->call_status : status;
}

/* ---- The record ---- */

void outcome_note_arrival(struct exchange *exchange)
{
    exchange->outcome.time_ns = clock_read_ns(CLOCK_REALTIME);
    exchange->body_start.budget = exchange->wire->all->uploads;
    buffer_recycle(&exchange->body_start);
}

void outcome_note_body(struct exchange *exchange, struct span bytes)
{
    const struct service *service = exchange_service(exchange);
    struct buffer *start = &exchange->body_start;

    if (exchange->outcome.record_id != 0)
        record_add_body(service->record, exchange->outcome.record_id, bytes);
    else if (!start->failed)
        buffer_append(start, bytes.data,
                      MIN(bytes.size, service->config->record_body_bytes - start->size));
}

/* A call that was let in may end whenever its server says. */
static bool lacks_body(const struct exchange *exchange)
{
    return exchange->request.input.head.length != 0 && !exchange->body.has_ended &&
           (!exchange->outcome.is_call || exchange_is_refused(exchange));
}

static NEVER_INLINE void record(struct exchange *exchange, int status, unsigned end)
{
    const struct service *service = exchange_service(exchange);
    const struct request_input *input = &exchange->request.input;
    struct exchange_outcome outcome = outcome_so_far(exchange);
    uint64_t now_ns = clock_read_ns(CLOCK_REALTIME);
    struct record_ending ending = {status,
                                   end,
                                   outcome.handler_ns / NS_PER_US,
                                   (now_ns - MIN(now_ns, outcome.time_ns)) / NS_PER_US,
                                   .is_final = exchange_is_done(exchange),
                                   .lacks_body = end != RECORD_STREAMING && lacks_body(exchange)};

    if (outcome.record_id != 0) {
        record_amend(service->record, outcome.record_id, ending);
        return;
    }

    const char *nearest = exchange_is_lent(exchange) ? NULL : exchange->request.state.nearest;
    const struct record_entry entry = {
        .facts = {.time_ns = outcome.time_ns,
                  .connection = input->peer->connection_id,
                  .queue_us = outcome.queue_ns / NS_PER_US,
                  .worker = service->pid,
                  .is_tls = input->peer->tls != NULL,
                  .peer = input->peer->address},
        .ending = ending,
        .body_bytes = exchange->body.received,
        .texts = {[RECORD_PROTOCOL] = span_of(input->head.protocol ? input->head.protocol : ""),
                  [RECORD_ROUTE] = span_of(route_label(exchange)),
                  [RECORD_BODY] = {exchange->body_start.data,
                                   MIN(exchange->body_start.size, exchange->body.received)},
                  [RECORD_METHOD] = input->head.method,
                  [RECORD_TARGET] = input->head.target,
                  [RECORD_FIELDS] = input->head.fields,
                  [RECORD_NEAREST] = span_of(nearest != NULL ? nearest : "")},
    };
    exchange->outcome.record_id = record_add(service->record, &entry);
    buffer_recycle(&exchange->body_start);
}

void outcome_note_output(struct exchange *exchange)
{
    const struct reply *output = exchange->output;

    if (exchange->outcome.is_call)
        exchange->outcome.call_status = reply_is_whole(output) ? status_of_call(output) : 0;
    if (exchange_service(exchange)->record == NULL || !(output->has_head || output->is_last) ||
        !is_counted(exchange))
        return;

    enum record_outcome last = reply_is_whole(output) ? RECORD_SERVED : RECORD_CUT;
    enum record_outcome end = output->is_last ? last : RECORD_STREAMING;
    int status = output->has_head ? output->status : exchange->outcome.status;
    record(exchange, call_status_or(exchange, status, end), refusal_or(exchange, end));
}

/* ---- The access log ---- */

static log_field_t text_field(const char *name, struct span text)
{
    return (log_field_t){.name = name, .text = text.size > 0 ? text.data : "", .size = text.size};
}

static log_field_t number_field(const char *name, uint64_t number)
{
    return (log_field_t){.name = name, .number = (long long)number};
}

/* As nginx names it, which keeps it apart from the other fields: http_x_request_id. */
static log_field_t header_field(const struct head *head, const char *header, char *name)
{
    char *end = stpcpy(name, HEADER_PREFIX);

    for (const char *at = header; *at != '\0'; at++)
        *end++ = (char)(*at == '-' ? '_' : ascii_lower(*at));
    *end = '\0';
    return text_field(name, head_find(head, span_of(header)));
}

static NEVER_INLINE void log_access(const struct exchange *exchange,
                                    const struct exchange_outcome *outcome, const char *reason)
{
    const struct service *service = exchange_service(exchange);
    const struct string_list *headers = &service->config->log_headers;
    const struct request_input *input = &exchange->request.input;
    char host[INET6_ADDRSTRLEN];
    const log_field_t usual[] = {
        text_field("client", span_of(peer_host(input->peer, host))),
        text_field("method", input->head.method),
        text_field("target", input->head.target),
        number_field("status", (uint64_t)outcome->status),
        number_field("bytes_in", exchange->body.received),
        number_field("bytes_out", outcome->body_bytes),
        number_field("queue_us", outcome->queue_ns / NS_PER_US),
        number_field("handler_us", outcome->handler_ns / NS_PER_US),
        text_field("protocol", span_of(input->head.protocol ? input->head.protocol : "")),
        number_field("connection", input->peer->connection_id),
    };
    log_field_t fields[ARRAY_SIZE(usual) + CONFIG_MAX_LOG_HEADERS + 1];
    char names[CONFIG_MAX_LOG_HEADERS][sizeof(HEADER_PREFIX) + OPTIONS_NAME_SIZE];
    size_t count = ARRAY_SIZE(usual);

    memcpy(fields, usual, sizeof(usual));
    for (size_t i = 0; i < headers->count; i++)
        fields[count++] = header_field(&input->head, headers->items[i], names[i]);
    if (reason != NULL)
        fields[count++] = text_field("reason", span_of(reason));
    log_record(service->access_log, TPOOL_LOG_INFO, "request", fields, count);
}

/* ---- The end ---- */

/* A request that was served ended with its last step, whose time is known already. */
static uint64_t duration_ns(const struct exchange *exchange, unsigned end)
{
    if (end == RECORD_SERVED && !exchange_is_lent(exchange) && exchange->request.reply.is_last)
        return exchange->run.ended_ns - exchange->outcome.queued_ns;

    uint64_t queued_ns = outcome_so_far(exchange).queued_ns;
    return queued_ns == 0 ? 0 : clock_now_ns() - queued_ns;
}

void outcome_count(struct exchange *exchange, enum record_outcome end)
{
    struct service *service = exchange_service(exchange);
    const struct exchange_refusal *refusal = &exchange->outcome.refusal;
    unsigned result = refusal_or(exchange, end);
    int status = call_status_or(exchange, exchange->outcome.status, end);
    enum series_outcome counted_as = SERIES_SERVED;

    if (!is_counted(exchange))
        return;
    if (refusal->status != 0) {
        service_count_refusal(service, refusal->reason, refusal->cause);
        counted_as = SERIES_REFUSED;
    } else if (end == RECORD_CANCELLED) {
        stats_add(&service->counters->cancelled, 1);
        status = status == 0 ? STATUS_CLIENT_LEFT : status;
        counted_as = SERIES_CANCELLED;
    } else {
        stats_add(&service->counters->requests, 1);
        stats_add(&service->counters->responses[end == RECORD_SERVED ? status / 100 : 0], 1);
    }
    series_observe(service->series, service->slot_number, route_label(exchange),
                   (struct series_end){status, counted_as}, duration_ns(exchange, result));
    if (service->record != NULL)
        record(exchange, status, result);
    if (service->access_log != NULL) {
        struct exchange_outcome outcome = outcome_so_far(exchange);

        outcome.status = status;
        log_access(exchange, &outcome,
                   result == RECORD_SERVED ? NULL : record_outcome_word(result));
    }
}

void outcome_count_times(const struct exchange *exchange)
{
    struct stats_counters *counters = exchange_service(exchange)->counters;
    const struct exchange_outcome *outcome = &exchange->outcome;

    if (outcome->queued_ns == 0 || !is_counted(exchange))
        return;
    stats_observe(&counters->queue_wait, outcome->queue_ns);
    if (exchange->request.state.has_started)
        stats_observe(&counters->handler, outcome->handler_ns);
}
