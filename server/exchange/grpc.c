#include "server/exchange/grpc.h"

#include "proto/http_reply.h"
#include "server/exchange/builtin.h"

bool grpc_is_call(const struct head *head)
{
    return span_equals(head->method, SPAN("POST")) &&
           grpc_is_content_type(head_find(head, SPAN("content-type")));
}

void grpc_begin(tpoold_request_t *request)
{
    if (!request->state.has_type)
        reply_set_type(request, GRPC_CONTENT_TYPE);
    request->reply.status = 200;
}

void grpc_finish(tpoold_request_t *request, enum grpc_code code, const char *message)
{
    char digits[HTTP_NUMBER_MAX];

    if (!request->state.head_sent)
        grpc_begin(request);
    reply_add_trailer(request, SPAN("grpc-status"),
                      span_between(digits, http_put_number(digits, code)));
    if (message != NULL)
        reply_add_trailer(request, SPAN("grpc-message"), span_of(message));
}
