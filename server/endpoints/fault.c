/* Endpoints that misbehave, as failing servers do. */
#include "server/endpoints/fault.h"

#include "server/endpoints/routes.h"
#include "server/endpoints/script_outcome.h"
#include "server/handler/builtin.h"

void fault_reset(tpoold_request_t *request)
{
    reply_fault(request, REPLY_RESET);
}

void fault_close(tpoold_request_t *request)
{
    reply_fault(request, REPLY_DROP);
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
    reply_fault(request, REPLY_DROP);
}

void fault_stream_reset(tpoold_request_t *request)
{
    reply_fault(request, REPLY_CUT);
}

void fault_goaway(tpoold_request_t *request)
{
    reply_fault(request, REPLY_GOAWAY);
}

void fault_commit(tpoold_request_t *request, uint64_t outcome)
{
    static void (*const handlers[])(tpoold_request_t * request) = {
        [SCRIPT_OUTCOME_RESET - SCRIPT_OUTCOME_FAULT] = fault_reset,
        [SCRIPT_OUTCOME_CLOSE - SCRIPT_OUTCOME_FAULT] = fault_close,
        [SCRIPT_OUTCOME_HANG - SCRIPT_OUTCOME_FAULT] = fault_hang,
        [SCRIPT_OUTCOME_TRUNCATE - SCRIPT_OUTCOME_FAULT] = fault_truncate,
        [SCRIPT_OUTCOME_STREAM_RESET - SCRIPT_OUTCOME_FAULT] = fault_stream_reset,
        [SCRIPT_OUTCOME_GOAWAY - SCRIPT_OUTCOME_FAULT] = fault_goaway,
    };

    handlers[outcome - SCRIPT_OUTCOME_FAULT](request);
}
