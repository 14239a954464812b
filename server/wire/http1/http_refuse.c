/* The replies that the loop makes itself, when a request is not served. Each names its reason and
 * its cause, and ends the connection. */
#include <stdio.h>

#include "proto/http_reply.h"
#include "server/exchange/cors.h"
#include "server/wire/http1/http_job.h"
#include "server/work/dispatch.h"

const struct http_refusal http_buffers_full = {
    REFUSAL_BUFFERS_FULL, 503, "the server has no memory for this within --max-buffered", false};

struct http_refusal http_pool_refusal(enum refusal reason)
{
    return (struct http_refusal){reason, 503, dispatch_refusal_cause(reason), false};
}

static void add_head(struct buffer *out, const struct http_job *job, struct http_refusal refusal,
                     size_t body_bytes)
{
    struct http_framing framing = {.length = (int64_t)body_bytes, .minor_version = 1};
    const struct http_request *request = &job->requests[job->recorded];
    const struct string_list *origins = router_cors_origins(job->http->router);
    struct span served_by = router_served_by(job->http->router);
    char start[HTTP_STATUS_LINE_MAX + HTTP_DATE_LINE_BYTES + HTTP_FRAMING_MAX];
    char *end = http_put_date_line(http_put_status_line(start, refusal.status));

    buffer_append(out, start, (size_t)(http_put_framing(end, framing) - start));
    size_t fields = out->size;
    buffer_append(out, served_by.data, served_by.size);
    buffer_append_text(out, "Content-Type: text/plain\r\n");
    if (refusal.status == 503)
        buffer_append_text(out, "Retry-After: 1\r\n");
    if (!refusal.ran) {
        buffer_append_text(out, "X-Tpoold-Refused: ");
        buffer_append_text(out, refusal_word(refusal.reason));
        buffer_append_text(out, "\r\n");
    }
    if (origins != NULL && request->route != NULL)
        cors_add_headers(origins, job->input.data + request->offset, &request->head, out, fields);
    buffer_append_text(out, "\r\n");
}

/* `sender` carries the reply to a request of `job`. */
static void answer(struct http_job *sender, struct http_job *job, struct http_refusal refusal)
{
    struct buffer *out = &sender->refusal;
    bool is_head = job->requests[job->recorded].head.is_head;
    char body[256];

    (void)snprintf(body, sizeof(body), "%s: %s\n", refusal_word(refusal.reason), refusal.cause);
    add_head(out, job, refusal, strlen(body));
    if (!is_head)
        buffer_append_text(out, body);
    http_record_refused(job, refusal, is_head ? 0 : strlen(body));

    http_job_set_upload(sender, false);
    buffer_free(&sender->input);
    sender->phase = PHASE_SEND;
    sender->progress.ending = EXCHANGE_CLOSE;
    sender->progress.parts[PART_BODY] = (struct iovec){out->data, out->size};
    if (out->failed)
        connection_close(sender->connection, CLOSE_NO_MEMORY);
}

void http_refuse(struct http_job *job, struct http_refusal refusal)
{
    answer(job, job, refusal);
}

void http_refuse_running(struct http_job *job, struct http_refusal refusal)
{
    struct connection *connection = job->connection;

    job_cancel(&job->job);
    connection->session = NULL;

    struct http_job *sender = http_job_new(connection);
    if (sender == NULL)
        return;
    answer(sender, job, refusal);

    /* Too late for a status: the client learns of it from the broken reply. */
    if (job->reply_started)
        connection_close(connection, CLOSE_ABORTED);
}
