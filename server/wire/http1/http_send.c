/* Writes what an item has made, and then moves on: to its next step, its next requests, or the
 * connection's close. */
#include "server/base/clock.h"
#include "server/wire/http1/http_job.h"

void http_submit(struct http_job *job, enum crossing crossing)
{
    job->phase = PHASE_POOL;
    job->job.brief = crossing == CROSSING_REQUEST && http_is_quick(&job->requests[0]);
    if (job->job.brief)
        connection_expect_write(job->connection);
    connection_keep_deadline(job->connection, DEADLINE_NONE);
    dispatch_submit(job->connection->protocol->service->dispatcher, &job->job, crossing);
}

static void on_delay(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    http_submit(context, CROSSING_STEP);
}

static bool take_next_step(struct http_job *job)
{
    uint64_t delay_ns = http_has_next_step(job) ? job->exchange.reply.delay_ns : 0;
    if (delay_ns == 0) {
        http_submit(job, CROSSING_STEP);
        return false;
    }

    struct timeval delay = clock_timeval(delay_ns);
    job->phase = PHASE_DELAY;
    connection_keep_deadline(job->connection, DEADLINE_NONE);
    evtimer_assign(&job->delay, http_service(job)->base, on_delay, job);
    if (evtimer_add(&job->delay, &delay) != 0)
        connection_close(job->connection, CLOSE_NO_MEMORY);
    return false;
}

static bool await_next_request(struct http_job *job)
{
    connection_restart_deadline(job->connection, DEADLINE_IDLE);
    if (job->input_used == job->input.size)
        http_job_free(job);
    else
        http_job_rewind(job);
    return true;
}

/* A client that asked for the close sends no more, and a small reply has left by the time that a
 * stray byte could turn the close into a reset. */
static bool may_skip_lingering(const struct http_job *job)
{
    if (job->refusal.size > 0 || job->input_used != job->input.size ||
        job->progress.finished != job->count || connection_has_input(job->connection))
        return false;

    const struct http_request *last = &job->requests[job->count - 1];
    return !last->head.keep_alive && job->progress.delimited &&
           last->reply_bytes <= BUDGET_SMALL_BYTES;
}

static bool move_on(struct http_job *job)
{
    struct connection *connection = job->connection;

    switch (job->progress.ending) {
    case EXCHANGE_KEEP:
        return job->progress.finished < job->count ? take_next_step(job) : await_next_request(job);
    case EXCHANGE_HANG:
        job->phase = PHASE_HANG;
        connection_restart_deadline(connection, DEADLINE_IDLE);
        return true;
    case EXCHANGE_RESET:
        connection_close(connection, CLOSE_ABORTED);
        return false;
    default:
        if (may_skip_lingering(job))
            connection_close(connection, CLOSE_FINISHED);
        else
            connection_linger(connection);
        return false;
    }
}

bool http_send(struct http_job *job)
{
    if (job->progress.head_made && job->progress.has_body && !job->progress.delimited)
        connection_reset_if_cut(job->connection, true);
    if (job->progress.ending == EXCHANGE_CLOSE)
        connection_expect_close(job->connection);
    if (connection_send(job->connection, job->progress.parts, PART_COUNT) != 0)
        return false;
    if (job->phase != PHASE_CONTINUE)
        return move_on(job);
    job->phase = PHASE_BODY;
    return true;
}

bool http_hang(struct http_job *job)
{
    struct connection *connection = job->connection;
    char dropped[4096];

    ssize_t count = connection_read(connection, dropped, sizeof(dropped));
    if (count == 0)
        connection_close(connection, CLOSE_FINISHED);
    return count > 0;
}
