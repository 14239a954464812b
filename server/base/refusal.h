/* Why the server did not serve something. The word is the same in replies, logs and metrics. */
#ifndef SERVER_BASE_REFUSAL_H
#define SERVER_BASE_REFUSAL_H

enum refusal {
    REFUSAL_QUEUE_FULL,
    REFUSAL_QUEUE_TIMEOUT,
    REFUSAL_QUEUE_TARGET,
    REFUSAL_BUFFERS_FULL,
    REFUSAL_HANDLER_TIMEOUT,
    REFUSAL_BAD_REQUEST,    /* malformed, or asks for what HTTP here does not do */
    REFUSAL_TOO_LARGE,      /* 413, 414, 431 */
    REFUSAL_CLIENT_TIMEOUT, /* 408 */
    REFUSAL_DRAIN_TIMEOUT,
    REFUSAL_ROUTE_FULL,
    REFUSAL_COUNT
};

const char *refusal_word(enum refusal refusal);

#endif
