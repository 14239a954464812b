#include "server/exchange/access_log.h"

#include "proto/ascii.h"
#include "server/base/clock.h"
#include "server/config/options.h"

#define HEADER_PREFIX "http_"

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

void access_log_write(const struct exchange *exchange, const struct exchange_outcome *outcome,
                      const char *reason)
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
