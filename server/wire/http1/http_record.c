/* Records each request's outcome exactly once, before its client can see it. */
#include "server/base/clock.h"
#include "server/wire/http1/http_job.h"

/* Shown in the access log, as nginx does, for a client that left before its reply began. */
#define STATUS_CLIENT_LEFT 499

struct outcome {
    const char *word; /* NULL if it was served */
    int status;
    uint64_t reply_bytes;
    uint64_t queue_ns;
    uint64_t handler_ns;
};

static log_field_t text_field(const char *name, struct span text)
{
    return (log_field_t){.name = name, .text = text.size > 0 ? text.data : "", .size = text.size};
}

static log_field_t number_field(const char *name, uint64_t number)
{
    return (log_field_t){.name = name, .number = (long long)number};
}

static struct span head_part(const struct http_job *job, const struct http_request *request,
                             struct http_range range)
{
    return range.size == 0 ? SPAN("") : http_span(job->input.data + request->offset, range);
}

static void log_access(const struct http_job *job, const struct http_request *request,
                       struct outcome outcome)
{
    char host[INET6_ADDRSTRLEN];
    const log_field_t fields[] = {
        text_field("client", span_of(peer_host(&job->connection->peer, host))),
        text_field("method", head_part(job, request, request->head.method)),
        text_field("target", head_part(job, request, request->head.target)),
        number_field("status", (uint64_t)outcome.status),
        number_field("bytes_in", request->body_bytes),
        number_field("bytes_out", outcome.reply_bytes),
        number_field("queue_us", outcome.queue_ns / NS_PER_US),
        number_field("handler_us", outcome.handler_ns / NS_PER_US),
        text_field("reason", span_of(outcome.word == NULL ? "" : outcome.word)),
    };

    log_record(http_service(job)->access_log, TPOOL_LOG_INFO, "request", fields,
               ARRAY_SIZE(fields) - (outcome.word == NULL));
}

static struct outcome outcome_of(const struct http_request *request)
{
    return (struct outcome){NULL, request->status, request->reply_bytes, request->queue_ns,
                            request->handler_ns};
}

void http_record_finished(struct http_job *job)
{
    const struct service *service = http_service(job);
    struct stats_counters *counters = service->counters;

    for (; job->recorded < job->progress.finished; job->recorded++) {
        const struct http_request *request = &job->requests[job->recorded];
        stats_add(&counters->requests, 1);
        stats_add(&counters->responses[request->status / 100], 1);
        stats_observe(&counters->queue_wait, request->queue_ns);
        stats_observe(&counters->handler, request->handler_ns);
        if (service->access_log != NULL)
            log_access(job, request, outcome_of(request));
    }
}

/* A pool thread may still have the item, so its times come from the crossing. */
static struct outcome outcome_of_refusal(const struct http_job *job, struct http_refusal refusal)
{
    struct outcome outcome = {.word = refusal_word(refusal.reason), .status = refusal.status};

    if (job->count > 0) {
        uint64_t now = clock_now_ns();
        uint64_t started = job_started_ns(&job->job) == 0 ? now : job_started_ns(&job->job);
        outcome.queue_ns = started - job->job.queued_ns;
        outcome.handler_ns = now - started;
    }
    return outcome;
}

/* The requests pipelined behind a refused one get no reply, and are not counted. */
void http_record_refused(struct http_job *job, struct http_refusal refusal, size_t reply_bytes)
{
    struct service *service = http_service(job);

    if (job->http->protocol.class.is_counted) {
        service_count_refusal(service, refusal.reason, refusal.cause);
        if (service->access_log != NULL) {
            struct outcome outcome = outcome_of_refusal(job, refusal);
            outcome.reply_bytes = reply_bytes;
            log_access(job, &job->requests[job->recorded], outcome);
        }
    }
    job->recorded = job->count;
}

void http_record_cancelled(struct http_job *job)
{
    const struct service *service = http_service(job);

    for (; job->recorded < job->count; job->recorded++) {
        struct outcome outcome = outcome_of(&job->requests[job->recorded]);
        outcome.word = "cancelled";
        if (!job->reply_started)
            outcome.status = STATUS_CLIENT_LEFT;
        job->reply_started = false;
        stats_add(&service->counters->cancelled, 1);
        if (service->access_log != NULL)
            log_access(job, &job->requests[job->recorded], outcome);
    }
}
