/* Answering a gRPC call from one of the server's own handlers. */
#include "proto/http_reply.h"
#include "server/handler/builtin.h"

bool grpc_is_call(const struct head *head)
{
    return span_equals(head->method, SPAN("POST")) &&
           grpc_is_content_type(head_find(head, SPAN("content-type")));
}

void grpc_begin(tpoold_request_t *request)
{
    reply_set_type(request, GRPC_CONTENT_TYPE);
    request->reply.status = 200;
}

void grpc_finish(tpoold_request_t *request, enum grpc_code code, const char *message)
{
    /* A failure with no message is one block of fields. A client retries no call that had two. */
    bool is_head_only =
        code != GRPC_OK && !request->state.head_sent && reply_size(&request->reply) == 0;
    void (*add)(tpoold_request_t *, struct span, struct span) =
        is_head_only ? reply_add_header : reply_add_trailer;
    char digits[HTTP_NUMBER_MAX];

    if (!request->state.head_sent)
        grpc_begin(request);
    add(request, SPAN("grpc-status"), span_between(digits, http_put_number(digits, code)));
    if (message != NULL)
        add(request, SPAN("grpc-message"), span_of(message));
}
