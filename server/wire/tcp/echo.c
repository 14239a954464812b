#include "server/wire/tcp/echo.h"

#include <stdlib.h>

#include "server/base/buffer.h"
#include "server/work/dispatch.h"

/* A stream's blocks grow while it fills them. The connection's `memo` holds their size. */
#define TINY_BLOCK_BYTES 768
#define MIN_BLOCK_BYTES (2 * BUDGET_SMALL_BYTES) /* leaves small requests their reserve */
#define MAX_BLOCK_BYTES ((size_t)256 * 1024)

struct echo_job {
    struct job job;
    struct connection *connection;
    bool in_pool;
    struct iovec input;
    struct iovec output;
    struct buffer block;
    char tiny[TINY_BLOCK_BYTES]; /* instead, so that a stream moves even when buffers are short */
};

static struct echo_job *echo_job_of(struct job *job)
{
    return CONTAINER_OF(job, struct echo_job, job);
}

static void free_job(struct echo_job *echo)
{
    echo->connection->session = NULL;
    connection_drop(echo->connection);
    buffer_free(&echo->block);
    free(echo);
}

static void run(struct job *job)
{
    struct echo_job *echo = echo_job_of(job);
    echo->output = echo->input;
}

static void done(struct job *job)
{
    struct echo_job *echo = echo_job_of(job);
    struct connection *connection = echo->connection;

    echo->in_pool = false;
    stats_add(&connection->protocol->service->counters->echo_blocks, echo->output.iov_len > 0);
    if (connection_is_open(connection))
        connection_resume(connection);
    else
        free_job(echo);
}

static void refuse(struct job *job, enum refusal why)
{
    struct connection *connection = echo_job_of(job)->connection;

    if (connection_is_open(connection))
        service_count_refusal(connection->protocol->service, why, dispatch_refusal_cause(why));
    free_job(echo_job_of(job));
    if (connection_is_open(connection))
        connection_linger(connection);
}

static const struct job_type echo_job_type = {.run = run, .done = done, .refuse = refuse};

/* Closes the connection on failure. */
static struct echo_job *new_job(struct connection *connection)
{
    struct echo_job *echo = malloc(sizeof(*echo));
    if (echo == NULL) {
        connection_close(connection, CLOSE_NO_MEMORY);
        return NULL;
    }

    memset(echo, 0, offsetof(struct echo_job, tiny));
    echo->job.type = &echo_job_type;
    echo->job.brief = true;
    echo->connection = connection;
    echo->block.budget = &connection->protocol->service->budget;
    connection->session = &echo->job;
    connection_hold(connection);
    return echo;
}

static void submit(struct echo_job *echo, enum crossing crossing)
{
    echo->in_pool = true;
    if (echo->job.brief)
        connection_expect_write(echo->connection);
    connection_keep_deadline(echo->connection, DEADLINE_NONE);
    dispatch_submit(echo->connection->protocol->service->dispatcher, &echo->job, crossing);
}

static struct iovec make_room(struct echo_job *echo, size_t wanted)
{
    struct buffer *block = &echo->block;

    if (wanted >= MIN_BLOCK_BYTES && buffer_grow_to(block, wanted))
        return (struct iovec){block->data, block->capacity};
    return (struct iovec){echo->tiny, sizeof(echo->tiny)};
}

static size_t next_block_size(size_t room, size_t count)
{
    if (count == room)
        return MIN(MAX(room * 4, MIN_BLOCK_BYTES), MAX_BLOCK_BYTES);
    return count < room / 64 ? room / 2 : room;
}

static void read_block(struct connection *connection)
{
    struct echo_job *echo = new_job(connection);
    if (echo == NULL)
        return;

    struct iovec room = make_room(echo, connection->memo);
    ssize_t count = connection_read(connection, room.iov_base, room.iov_len);
    if (count > 0) {
        connection->memo = next_block_size(room.iov_len, (size_t)count);
        echo->input = (struct iovec){room.iov_base, (size_t)count};
        submit(echo, CROSSING_BLOCK);
    } else if (count == IO_AGAIN) {
        free_job(echo);
    } else {
        connection_close(connection, CLOSE_FINISHED);
    }
}

static void advance(struct connection *connection)
{
    if (connection->session != NULL) {
        struct echo_job *echo = echo_job_of(connection->session);
        if (echo->in_pool || connection_send(connection, &echo->output, 1) != 0)
            return;
        free_job(echo);
    }
    if (connection_has_input(connection) && connection_admit(connection))
        read_block(connection);
    if (connection_is_open(connection) && connection->session == NULL)
        connection_keep_deadline(connection, DEADLINE_ECHO);
}

/* A newcomer that finds the pool full stands in line as an empty item, so that the same rule
 * decides about it as about a request. */
static void open_connection(struct connection *connection)
{
    const struct service *service = connection->protocol->service;

    if (!service->config->block_when_full && !dispatch_has_room(service->dispatcher)) {
        struct echo_job *echo = new_job(connection);
        if (echo != NULL)
            submit(echo, CROSSING_GREETING);
    }
}

static void expire(struct connection *connection)
{
    connection_close(connection, connection->session == NULL ? CLOSE_QUIET : CLOSE_STALLED);
}

static void close_connection(struct connection *connection, enum close_reason reason)
{
    (void)reason;
    if (connection->session == NULL)
        return;
    if (echo_job_of(connection->session)->in_pool)
        job_cancel(connection->session);
    else
        free_job(echo_job_of(connection->session));
}

struct protocol *echo_new(struct service *service)
{
    struct protocol *echo = malloc(sizeof(*echo));

    if (echo != NULL) {
        *echo = (struct protocol){
            .service = service,
            .class = LISTENER_CLASS_SERVICE,
            .open = open_connection,
            .advance = advance,
            .expire = expire,
            .close = close_connection,
        };
    }
    return echo;
}
