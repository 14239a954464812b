/* HTTP's answers to the loop and the dispatcher: what each event means in each phase. */
#include "server/wire/http1/http.h"

#include <stdlib.h>

#include "server/wire/http1/http_job.h"
#include "server/work/dispatch.h"

#define ADMIN_MAX_BODY_BYTES ((size_t)64 * 1024)

static bool advance_once(struct connection *connection)
{
    if (connection->session == NULL) {
        return connection_has_input(connection) && connection_admit(connection) &&
               http_job_new(connection) != NULL;
    }

    struct http_job *job = http_job_of(connection->session);
    switch (job->phase) {
    case PHASE_HEAD:
    case PHASE_BODY:
        return connection_admit(connection) && http_receive(job);
    case PHASE_CONTINUE:
    case PHASE_SEND:
        return http_send(job);
    case PHASE_HANG:
        return http_hang(job);
    default:
        return false;
    }
}

static void advance(struct connection *connection)
{
    while (connection_is_open(connection) && advance_once(connection)) {
    }
}

static void expire(struct connection *connection)
{
    static const struct http_refusal slow_head = {
        REFUSAL_CLIENT_TIMEOUT, 408, "the head did not arrive within --header-timeout", false};
    static const struct http_refusal slow_body = {
        REFUSAL_CLIENT_TIMEOUT, 408, "the body stalled for longer than --io-timeout", false};
    struct http_job *job = connection->session == NULL ? NULL : http_job_of(connection->session);

    if (job == NULL || job->phase == PHASE_HANG) {
        connection_close(connection, CLOSE_QUIET);
    } else if (job->phase == PHASE_HEAD || job->phase == PHASE_BODY) {
        http_refuse(job, job->phase == PHASE_HEAD ? slow_head : slow_body);
        connection_resume(connection);
    } else {
        connection_close(connection, CLOSE_STALLED);
    }
}

/* The client is gone. A handler's next step still crosses the pool, to free its state. */
static void abandon(struct http_job *job)
{
    if (job->phase == PHASE_DELAY)
        evtimer_del(&job->delay);
    http_record_cancelled(job);
    if (!http_has_next_step(job)) {
        http_job_free(job);
        return;
    }
    job->phase = PHASE_POOL;
    job->job.brief = false;
    dispatch_submit(http_service(job)->dispatcher, &job->job, CROSSING_STEP);
    job_cancel(&job->job);
}

static void close_connection(struct connection *connection, enum close_reason reason)
{
    (void)reason;
    if (connection->session == NULL)
        return;

    struct http_job *job = http_job_of(connection->session);
    connection->session = NULL;
    if (job->phase == PHASE_POOL)
        job_cancel(&job->job);
    else
        abandon(job);
}

static bool has_client(const struct http_job *job)
{
    return job->connection->session == &job->job;
}

static void take_output(struct http_job *job)
{
    job->phase = PHASE_SEND;
    job->reply_started = job->progress.head_made;
    if (job->progress.out_of_memory) {
        struct http_refusal refusal = http_buffers_full;
        refusal.ran = true;
        http_refuse(job, refusal);
    }
}

void http_answer_on_loop(struct http_job *job)
{
    job_begin_on_loop(&job->job);
    http_run(&job->job);
    job->recorded = job->progress.finished;
    take_output(job);
}

static void on_done(struct job *base)
{
    struct http_job *job = http_job_of(base);
    struct connection *connection = job->connection;

    if (!has_client(job)) {
        abandon(job);
        return;
    }
    http_record_finished(job);
    take_output(job);
    connection_resume(connection);
}

static void on_refused(struct job *base, enum refusal why)
{
    struct http_job *job = http_job_of(base);
    struct connection *connection = job->connection;

    if (!has_client(job)) {
        abandon(job);
        return;
    }
    http_refuse(job, http_pool_refusal(why));
    connection_resume(connection);
}

static void on_overdue(struct job *base)
{
    static const struct http_refusal late = {
        REFUSAL_HANDLER_TIMEOUT, 504, "the handler did not return within --handler-timeout", true};
    struct http_job *job = http_job_of(base);

    if (has_client(job)) {
        http_refuse_running(job, late);
        connection_resume(job->connection);
    }
}

const struct job_type http_job_type = {
    .run = http_run,
    .done = on_done,
    .refuse = on_refused,
    .overdue = on_overdue,
};

struct protocol *http_new(struct service *service, const struct router *router,
                          struct listener_class class)
{
    struct http *http = malloc(sizeof(*http));
    if (http == NULL)
        return NULL;

    *http = (struct http){
        .protocol = {.service = service,
                     .class = class,
                     .advance = advance,
                     .expire = expire,
                     .close = close_connection,
                     .trim = http_job_free_spares},
        .router = router,
        .budget = class.is_budgeted ? &service->budget : NULL,
        .max_body_bytes =
            class.is_budgeted ? service->config->max_body_bytes : ADMIN_MAX_BODY_BYTES,
    };
    TAILQ_INIT(&http->uploads);
    TAILQ_INIT(&http->spares);
    return &http->protocol;
}
