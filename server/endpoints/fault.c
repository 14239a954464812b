/* Endpoints that misbehave at the socket, as failing servers do. */
#include "server/endpoints/routes.h"
#include "server/exchange/builtin.h"

void fault_reset(tpoold_request_t *request)
{
    reply_fault(request, REPLY_RESET);
}

void fault_close(tpoold_request_t *request)
{
    reply_fault(request, REPLY_CUT);
}

void fault_hang(tpoold_request_t *request)
{
    reply_fault(request, REPLY_HANG);
}

void fault_truncate(tpoold_request_t *request)
{
    struct span half = SPAN("This is half of the body that Content-Length promised.\n");

    tpoold_set_length(request, 2 * half.size);
    reply_borrow(request, half);
    reply_fault(request, REPLY_CUT);
}
