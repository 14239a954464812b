/* Runs an item's requests through their handlers, and frames the replies. This is the only HTTP
 * code that a pool thread runs. */
#include "proto/http_reply.h"
#include "server/base/clock.h"
#include "server/wire/http1/http_job.h"

/* A body up to this size is copied behind its head, and so lets the batch go on. */
#define COPY_BYTES ((size_t)4096)

#define HEAD_BYTES (HTTP_STATUS_LINE_MAX + HTTP_DATE_LINE_BYTES + HTTP_FRAMING_MAX + 2)
#define CHUNK_BYTES (HTTP_CHUNK_SIZE_MAX + sizeof("\r\n" HTTP_LAST_CHUNK))

char *http_put_date_line(char *out)
{
    static _Thread_local time_t cached_at;
    static _Thread_local char line[HTTP_DATE_LINE_BYTES];
    time_t now = time(NULL);

    if (now != cached_at) {
        http_put(http_put_date(http_put(line, SPAN("Date: ")), now), SPAN("\r\n"));
        cached_at = now;
    }
    return http_put(out, (struct span){line, sizeof(line)});
}

static struct http_request *current(struct http_job *job)
{
    return &job->requests[job->progress.finished];
}

static bool is_cancelled(struct tpoold_request *exchange)
{
    const struct http_job *job = CONTAINER_OF(exchange, struct http_job, exchange);
    return job->progress.unwanted || job_state(&job->job) == JOB_CANCELLED;
}

static void begin_exchange(struct http_job *job, uint64_t now_ns)
{
    struct http_request *request = current(job);
    const char *raw = job->input.data + request->offset;

    if (job->progress.in_exchange)
        exchange_end(&job->exchange);
    job->progress.in_exchange = true;
    job->progress.unwanted = false;
    request->queue_ns = now_ns - job->job.queued_ns;
    job->exchange.input = (struct exchange_input){
        .router = job->http->router,
        .route = request->route,
        .peer = &job->connection->peer,
        .head = &request->head,
        .raw = {raw, request->head.size + request->body_bytes},
        .body = {raw + request->head.size, request->body_bytes},
        .number = job->first_number + job->progress.finished,
        .queue_ns = request->queue_ns,
        .is_cancelled = is_cancelled,
    };
    exchange_begin(&job->exchange);
}

/* In a drain, the reply to the last request whose head has been read closes the connection. */
static bool ends_drain(const struct http_job *job)
{
    const struct service *service = http_service(job);
    if (!(service_is_draining(service) || job->moves) || job->progress.finished + 1 < job->count)
        return false;

    struct http_head next = {0};
    return http_head_parse(&next, job->input.data + job->input_used,
                           job->input.size - job->input_used,
                           service->config->max_header_bytes) != HTTP_DONE;
}

static struct http_framing choose_framing(struct http_job *job, size_t body_bytes)
{
    const struct http_head *head = &current(job)->head;
    const struct exchange_reply *reply = &job->exchange.reply;
    bool is_whole = !reply->more && reply->ending <= EXCHANGE_CLOSE;
    struct http_framing framing = {
        .length = reply->length < 0 && is_whole ? (int64_t)body_bytes : reply->length,
        .keep_alive = head->keep_alive && reply->ending != EXCHANGE_CLOSE && !ends_drain(job),
        .minor_version = head->minor_version,
    };

    if (!http_status_has_body(reply->status))
        framing.length = -1;
    else if (framing.length < 0 && head->minor_version > 0)
        framing.chunked = true;
    else if (framing.length < 0)
        framing.keep_alive = false; /* HTTP/1.0 knows a body's end only by the close */
    return framing;
}

static char *put_head(struct http_job *job, char *out, size_t body_bytes)
{
    const struct exchange_reply *reply = &job->exchange.reply;
    struct http_progress *progress = &job->progress;
    struct http_framing framing = choose_framing(job, body_bytes);

    current(job)->status = reply->status;
    progress->head_made = true;
    progress->has_body = http_status_has_body(reply->status) && !current(job)->head.is_head;
    progress->chunked = framing.chunked && progress->has_body;
    progress->delimited = framing.chunked || framing.length >= 0;
    progress->keep_alive = framing.keep_alive;

    out = http_put_status_line(out, reply->status);
    if (!reply->has_date)
        out = http_put_date_line(out);
    out = http_put(out, (struct span){reply->headers.data, reply->headers.size});
    return http_put(http_put_framing(out, framing), SPAN("\r\n"));
}

static char *put_body(struct http_job *job, char *out, struct span body)
{
    const struct exchange_reply *reply = &job->exchange.reply;
    struct http_progress *progress = &job->progress;
    struct span end = {0};

    if (progress->chunked) {
        bool is_last = !reply->more && reply->ending <= EXCHANGE_CLOSE;
        end = is_last ? SPAN("\r\n" HTTP_LAST_CHUNK) : SPAN("\r\n");
        if (body.size > 0)
            out = http_put_chunk_size(out, body.size);
        else
            end = span_after(end, 2);
    }
    current(job)->reply_bytes += body.size;
    if (body.size <= COPY_BYTES)
        return http_put(http_put(out, body), end);
    progress->parts[PART_BODY] = http_part(body);
    progress->parts[PART_CHUNK_END] = http_part(end);
    return out;
}

/* Frames what the last step made. False for lack of memory. */
static bool frame(struct http_job *job)
{
    const struct exchange_reply *reply = &job->exchange.reply;
    struct span body = reply->borrowed.size > 0 ? reply->borrowed
                                                : (struct span){reply->body.data, reply->body.size};
    if (reply->status == 0)
        return true;

    size_t bound = HEAD_BYTES + reply->headers.size + CHUNK_BYTES + MIN(body.size, COPY_BYTES);
    char *out = buffer_reserve(&job->output, bound);
    if (out == NULL)
        return false;
    if (!job->progress.head_made)
        out = put_head(job, out, body.size);
    if (job->progress.has_body)
        out = put_body(job, out, body);
    job->output.size = (size_t)(out - job->output.data);
    return true;
}

/* A step that nobody will see still runs, cancelled, so that it can free its state. */
static void discard_steps(struct http_job *job)
{
    job->progress.unwanted = true;
    while (job->exchange.reply.more)
        exchange_step(&job->exchange);
}

static void finish_request(struct http_job *job, enum exchange_ending ending)
{
    struct http_progress *progress = &job->progress;

    if (ending == EXCHANGE_KEEP && !progress->keep_alive)
        ending = EXCHANGE_CLOSE;

    /* Where the close marks the body's end, only a reset shows that the body is unfinished. */
    if (ending == EXCHANGE_CUT && progress->head_made && !progress->delimited)
        ending = EXCHANGE_RESET;
    progress->ending = ending;
    progress->head_made = false;
    progress->finished++;
    discard_steps(job);
}

static void take_step(struct http_job *job)
{
    const struct exchange_reply *reply = &job->exchange.reply;
    struct http_progress *progress = &job->progress;

    exchange_step(&job->exchange);
    if (!reply->out_of_memory && frame(job)) {
        if (!reply->more || (progress->head_made && !progress->has_body))
            finish_request(job, reply->ending);
    } else if (progress->head_made) {
        finish_request(job, EXCHANGE_CUT);
    } else {
        progress->out_of_memory = true;
        discard_steps(job);
    }
}

static bool may_go_on(const struct http_job *job)
{
    const struct http_progress *progress = &job->progress;

    return progress->finished < job->count && progress->ending == EXCHANGE_KEEP &&
           !progress->out_of_memory && progress->parts[PART_BODY].iov_len == 0 &&
           !http_has_next_step(job) && job_state(&job->job) != JOB_CANCELLED;
}

void http_run(struct job *base)
{
    struct http_job *job = http_job_of(base);
    uint64_t now = job_started_ns(base);

    buffer_clear(&job->output);
    while (http_has_next_step(job) || may_go_on(job)) {
        struct http_request *request = current(job);
        uint64_t start = now;

        if (!http_has_next_step(job))
            begin_exchange(job, now);
        take_step(job);
        now = clock_now_ns();
        request->handler_ns += now - start;
        if (http_has_next_step(job))
            break;
    }
    job->progress.parts[PART_OUTPUT] = (struct iovec){job->output.data, job->output.size};
}
