#include "server/wire/http1/http_job.h"

#include <stdlib.h>

#include "server/base/clock.h"

/* Items are kept for reuse with their small buffers, so that a request needs no malloc. */
#define MAX_SPARES 1024

static struct http_job *allocate(struct http *http)
{
    struct http_job *job = malloc(sizeof(*job));
    if (job == NULL)
        return NULL;

    memset(job, 0, offsetof(struct http_job, requests[1]));
    job->job.type = &http_job_type;
    job->http = http;
    job->input.budget = http->budget;
    job->output.budget = http->budget;
    exchange_init(&job->exchange, http->budget);
    return job;
}

static void destroy(struct http_job *job)
{
    exchange_free(&job->exchange);
    buffer_free(&job->input);
    buffer_free(&job->output);
    free(job);
}

static struct http_job *take_spare(struct http *http)
{
    struct http_job *job = TAILQ_FIRST(&http->spares);

    if (job != NULL) {
        TAILQ_REMOVE(&http->spares, job, link);
        http->spare_count--;
    }
    return job;
}

struct http_job *http_job_new(struct connection *connection)
{
    struct http *http = http_of(connection);
    struct http_job *job = take_spare(http);

    if (job == NULL && (job = allocate(http)) == NULL) {
        connection_close(connection, CLOSE_NO_MEMORY);
        return NULL;
    }
    job->connection = connection;
    connection->session = &job->job;
    connection_hold(connection);
    return job;
}

void http_job_rewind(struct http_job *job)
{
    if (job->progress.in_exchange)
        exchange_end(&job->exchange);
    buffer_recycle(&job->output);
    job->progress = (struct http_progress){0};
    job->requests[0] = (struct http_request){.offset = job->input_used};
    job->phase = PHASE_HEAD;
    job->count = 0;
    job->recorded = 0;
    job->reply_started = false;
}

static bool has_room_for_spare(const struct http *http)
{
    return http->spare_count < MAX_SPARES &&
           (http->budget == NULL || budget_used(http->budget) <= http->budget->limit / 16);
}

void http_job_free(struct http_job *job)
{
    struct http *http = job->http;

    if (job->connection->session == &job->job)
        job->connection->session = NULL;
    connection_drop(job->connection);
    http_job_set_upload(job, false);
    job->input_used = 0;
    http_job_rewind(job);
    buffer_recycle(&job->input);
    buffer_free(&job->refusal);

    if (has_room_for_spare(http)) {
        TAILQ_INSERT_HEAD(&http->spares, job, link);
        http->spare_count++;
    } else {
        destroy(job);
    }
}

void http_job_free_spares(struct protocol *protocol)
{
    struct http *http = CONTAINER_OF(protocol, struct http, protocol);
    struct http_job *job = NULL;

    while ((job = take_spare(http)) != NULL)
        destroy(job);
}

void http_job_set_upload(struct http_job *job, bool is_upload)
{
    if (is_upload == job->is_upload)
        return;

    job->is_upload = is_upload;
    if (is_upload) {
        job->reserved_ns = clock_now_ns();
        TAILQ_INSERT_TAIL(&job->http->uploads, job, link);
    } else {
        TAILQ_REMOVE(&job->http->uploads, job, link);
    }
}

/* Otherwise a few uploads that trickle could hold all of --max-buffered for ever. */
static bool evict_old_upload(const struct http_job *newcomer)
{
    static const struct http_refusal gave_way = {
        REFUSAL_CLIENT_TIMEOUT, 408,
        "the upload held its memory for longer than --io-timeout, and others need it", false};
    uint64_t patience_ns = http_service(newcomer)->config->io_timeout_ns;
    struct http_job *oldest = TAILQ_FIRST(&newcomer->http->uploads);

    if (oldest == NULL || oldest == newcomer || patience_ns == 0 ||
        clock_now_ns() - oldest->reserved_ns <= patience_ns)
        return false;

    struct connection *connection = oldest->connection;
    http_refuse(oldest, gave_way);
    connection_resume(connection);
    return true;
}

bool http_job_reserve(struct http_job *job, size_t capacity)
{
    struct http *http = job->http;

    while (!buffer_grow_to(&job->input, capacity)) {
        if (http->spare_count > 0)
            http_job_free_spares(&http->protocol);
        else if (!budget_could_hold(http->budget, capacity) || !evict_old_upload(job))
            return false;
    }
    return true;
}
