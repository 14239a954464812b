/* Frames requests in an item's input, where they then stay: nothing is copied on the way to a
 * handler. Until the item is submitted, the request being read is requests[0]. */
#include "proto/http_reply.h"
#include "server/exchange/router.h"
#include "server/wire/http1/http_job.h"
#include "server/work/dispatch.h"

#define FIRST_READ_BYTES ((size_t)2048)

/* Decoding moves what was read, and what follows the body, so keep that within the cache. */
#define CHUNKED_READ_BYTES ((size_t)256 * 1024)

static bool refuse(struct http_job *job, struct http_refusal refusal)
{
    http_refuse(job, refusal);
    return true;
}

static bool refuse_input(struct http_job *job, const struct http_error *error)
{
    bool too_large = error->status == 413 || error->status == 414 || error->status == 431;

    return refuse(job, (struct http_refusal){too_large ? REFUSAL_TOO_LARGE : REFUSAL_BAD_REQUEST,
                                             error->status, error->cause, false});
}

static enum http_result parse_head(struct http_job *job, struct http_request *request)
{
    const char *data = job->input.data + request->offset;
    enum http_result result =
        http_head_parse(&request->head, data, job->input.size - request->offset,
                        http_service(job)->config->max_header_bytes);

    if (result == HTTP_DONE)
        request->route = router_find(job->http->router, data, &request->head);
    return result;
}

/* Of the request's body so far, and whatever follows it. */
static size_t bytes_after_head(const struct http_job *job, const struct http_request *request)
{
    return job->input.size - request->offset - request->head.size;
}

static void add_request(struct http_job *job, struct http_request *request)
{
    job->input_used = request->offset + request->head.size + request->body_bytes;
    job->count++;
}

static bool runs_on_loop(const struct http_job *job, const struct http_request *request)
{
    return !job->http->protocol.class.uses_pool || (request->route->flags & ROUTE_ON_LOOP) != 0;
}

/* Takes the next request too if it is whole, sound and quick. Any other is left for its own item,
 * and is parsed again then. */
static bool extend_batch(struct http_job *job)
{
    const struct http_request *last = &job->requests[job->count - 1];
    if (job->input_used == job->input.size || job->count == HTTP_BATCH || !http_is_quick(last) ||
        !last->head.keep_alive)
        return false;

    struct http_request *next = &job->requests[job->count];
    *next = (struct http_request){.offset = job->input_used};
    if (parse_head(job, next) != HTTP_DONE || !http_is_quick(next) || next->head.chunked ||
        next->head.content_length > MIN(bytes_after_head(job, next), job->http->max_body_bytes))
        return false;
    next->body_bytes = next->head.content_length;
    add_request(job, next);
    return true;
}

static bool start(struct http_job *job)
{
    struct connection *connection = job->connection;
    bool on_loop = runs_on_loop(job, &job->requests[0]);

    http_job_set_upload(job, false);
    add_request(job, &job->requests[0]);
    while (!on_loop && extend_batch(job)) {
    }
    job->first_number = connection->memo + 1;
    connection->memo += job->count;
    job->moves = !on_loop && connection_should_move(connection);
    if (on_loop)
        http_answer_on_loop(job);
    else
        http_submit(job, CROSSING_REQUEST);
    return on_loop;
}

/* Moves the unfinished request to the front, and lets go of a large buffer that it inherited. */
static void compact(struct http_job *job)
{
    if (job->input_used == 0)
        return;
    buffer_remove(&job->input, 0, job->input_used);
    buffer_shrink_to(&job->input, MAX(job->input.size, BUDGET_SMALL_BYTES));
    job->input_used = 0;
    job->requests[0].offset = 0;
}

/* A declared body has its room already. A head or a chunked body doubles its own, though not far
 * past the largest body, and by less if memory is short. */
static bool make_room(struct http_job *job)
{
    const struct http_head *head = &job->requests[0].head;
    size_t size = job->input.size;
    size_t capacity = job->input.capacity;

    if (capacity - size > capacity / 4 || (job->phase == PHASE_BODY && !head->chunked))
        return true;

    size_t wanted = MAX(capacity * 2, FIRST_READ_BYTES);
    if (job->phase == PHASE_BODY && size - head->size <= job->http->max_body_bytes &&
        wanted - head->size > job->http->max_body_bytes)
        wanted = MIN(wanted, head->size + job->http->max_body_bytes + BUDGET_SMALL_BYTES);
    return buffer_grow_to(&job->input, wanted) || capacity - size >= FIRST_READ_BYTES ||
           http_job_reserve(job, size + size / 8 + FIRST_READ_BYTES);
}

static bool end_of_input(struct http_job *job)
{
    static const struct http_error cut_short = {400, "the request ended before it was complete"};

    if (job->input.size > 0)
        return refuse_input(job, &cut_short);
    connection_close(job->connection, CLOSE_FINISHED);
    return false;
}

static bool wait_for_input(struct http_job *job)
{
    if (job->input.size == 0)
        http_job_free(job);
    else
        connection_keep_deadline(job->connection,
                                 job->phase == PHASE_HEAD ? DEADLINE_HEAD : DEADLINE_IO);
    return false;
}

static bool read_more(struct http_job *job)
{
    struct buffer *input = &job->input;

    compact(job);
    if (!connection_has_input(job->connection))
        return wait_for_input(job);
    if (!make_room(job))
        return refuse(job, http_buffers_full);

    size_t room = input->capacity - input->size;
    if (job->requests[0].head.chunked)
        room = MIN(room, CHUNKED_READ_BYTES);

    ssize_t count = connection_read(job->connection, input->data + input->size, room);
    if (count == IO_FAILED)
        return false;
    if (count == IO_AGAIN)
        return wait_for_input(job);
    if (count == 0)
        return end_of_input(job);
    input->size += (size_t)count;
    if (job->phase == PHASE_BODY)
        connection_restart_deadline(job->connection, DEADLINE_IO);
    return true;
}

/* Decodes in place, and closes the gap that the framing leaves. */
static enum http_result decode_chunks(struct http_job *job)
{
    struct http_request *request = &job->requests[0];
    struct buffer *input = &job->input;
    size_t at = request->offset + request->head.size + request->body_bytes;
    bool keeps_framing = (request->route->flags & ROUTE_RAW_BODY) != 0;
    struct http_chunked_io io = {
        .input = {input->data + at, input->size - at},
        .output = keeps_framing ? NULL : input->data + at,
        .max_body_bytes = job->http->max_body_bytes,
        .max_trailer_bytes = http_service(job)->config->max_header_bytes,
    };

    enum http_result result = http_chunked_decode(&job->chunked, &io);
    size_t used = input->size - at - io.input.size;
    size_t kept = keeps_framing ? used : (size_t)(io.output - (input->data + at));
    buffer_remove(input, at + kept, used - kept);
    request->body_bytes += kept;
    return result;
}

static bool receive_body(struct http_job *job)
{
    struct http_request *request = &job->requests[0];

    if (request->head.chunked) {
        enum http_result result = decode_chunks(job);
        if (result == HTTP_BAD)
            return refuse_input(job, job->chunked.error);
        return result == HTTP_DONE ? start(job) : read_more(job);
    }
    request->body_bytes = MIN(bytes_after_head(job, request), request->head.content_length);
    return request->body_bytes == request->head.content_length ? start(job) : read_more(job);
}

/* All of a declared body is reserved now, or half-sent uploads could starve each other. */
static bool expect_body(struct http_job *job)
{
    const struct http_request *request = &job->requests[0];
    bool asks_first = request->head.expects_continue && bytes_after_head(job, request) == 0;

    if (asks_first && !runs_on_loop(job, request) &&
        dispatch_is_refusing(http_service(job)->dispatcher))
        return refuse(job, http_pool_refusal(REFUSAL_QUEUE_FULL));
    if (!request->head.chunked) {
        compact(job);
        if (!http_job_reserve(job, request->head.size + request->head.content_length))
            return refuse(job, http_buffers_full);
    }

    http_job_set_upload(job, true);
    job->chunked = (struct http_chunked){0};
    job->phase = asks_first ? PHASE_CONTINUE : PHASE_BODY;
    if (asks_first)
        job->progress.parts[PART_OUTPUT] = http_part(SPAN(HTTP_CONTINUE));
    return true;
}

static bool receive_head(struct http_job *job)
{
    static const struct http_error too_large = {413, "the body is larger than --max-body"};
    struct http_request *request = &job->requests[0];
    size_t available = job->input.size - request->offset;

    enum http_result result = available == 0 ? HTTP_MORE : parse_head(job, request);
    if (result == HTTP_BAD)
        return refuse_input(job, request->head.error);
    if (result == HTTP_MORE) {
        /* Empty lines alone, as some clients send after a body, begin no request. */
        if (available > 0 && request->head.method.size == 0 && request->head.size == available) {
            job->input_used = job->input.size;
            http_job_rewind(job);
        }
        return read_more(job);
    }

    if (request->head.content_length > job->http->max_body_bytes)
        return refuse_input(job, &too_large);
    if (request->head.chunked || request->head.content_length > bytes_after_head(job, request))
        return expect_body(job);
    return receive_body(job);
}

bool http_receive(struct http_job *job)
{
    return job->phase == PHASE_HEAD ? receive_head(job) : receive_body(job);
}
