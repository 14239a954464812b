#include "server/base/refusal.h"

const char *refusal_word(enum refusal refusal)
{
    static const char *const words[REFUSAL_COUNT] = {
        [REFUSAL_QUEUE_FULL] = "queue_full",
        [REFUSAL_QUEUE_TIMEOUT] = "queue_timeout",
        [REFUSAL_QUEUE_TARGET] = "queue_target",
        [REFUSAL_BUFFERS_FULL] = "buffers_full",
        [REFUSAL_HANDLER_TIMEOUT] = "handler_timeout",
        [REFUSAL_BAD_REQUEST] = "bad_request",
        [REFUSAL_TOO_LARGE] = "too_large",
        [REFUSAL_CLIENT_TIMEOUT] = "client_timeout",
        [REFUSAL_DRAIN_TIMEOUT] = "drain_timeout",
        [REFUSAL_ROUTE_FULL] = "route_full",
    };
    return words[refusal];
}
