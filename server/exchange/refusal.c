/* The replies that the server makes itself, when a request is not served. Each names its reason and
 * its cause. */
#include "server/exchange/private.h"
#include "server/handler/error.h"

static void add_headers(struct buffer *lines, struct exchange_refusal refusal, bool has_run)
{
    if (refusal.status == 503)
        buffer_append_text(lines, "Retry-After: 1\r\n");
    if (refusal.status == 426)
        buffer_append_text(lines, "Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n");
    if (!has_run) {
        buffer_append_text(lines, "X-Tpoold-Refused: ");
        buffer_append_text(lines, refusal_word(refusal.reason));
        buffer_append_text(lines, "\r\n");
    }
}

static void add_body(struct reply *reply, const struct request_input *input,
                     struct exchange_refusal refusal)
{
    struct problem problem = {refusal.status, refusal_word(refusal.reason), refusal.cause};

    if (problem_format(input, problem, reply))
        return;
    buffer_append_text(&reply->headers, "Content-Type: text/plain\r\n");
    buffer_append_text(&reply->body, problem.reason);
    buffer_append_text(&reply->body, ": ");
    buffer_append_text(&reply->body, problem.cause);
    buffer_append_text(&reply->body, "\n");
}

struct reply *refusal_reply_new(const struct exchange *exchange, bool has_run)
{
    const struct request_input *input = &exchange->request.input;
    struct exchange_refusal refusal = exchange->outcome.refusal;
    struct budget *budget = exchange->wire->all->overdraft;
    struct reply *reply = budget_alloc(budget, sizeof(*reply));
    if (reply == NULL)
        return NULL;

    *reply = (struct reply){.has_head = true, .status = refusal.status, .is_last = true};
    reply->headers.budget = reply->body.budget = budget;
    add_body(reply, input, refusal);
    add_headers(&reply->headers, refusal, has_run);
    error_add_hook_headers(input, &reply->headers);
    router_add_headers(input->router, &input->head, &reply->headers);
    if (reply->headers.failed || reply->body.failed) {
        refusal_reply_free(reply);
        return NULL;
    }
    reply->length = (int64_t)reply->body.size;
    if (input->head.is_head)
        buffer_clear(&reply->body);
    return reply;
}

void refusal_reply_free(struct reply *reply)
{
    buffer_free(&reply->headers);
    buffer_free(&reply->body);
    budget_free(reply->body.budget, reply, sizeof(*reply));
}
