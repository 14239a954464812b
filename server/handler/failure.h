/* Why a request's reply cannot be the one that its handler is making. The first failure sticks,
 * and step_run acts on it. */
#ifndef SERVER_HANDLER_FAILURE_H
#define SERVER_HANDLER_FAILURE_H

#include "server/base/macros.h"
#include "server/handler/request.h"

/* Each but the first is the status that it leads to. */
enum failure {
    FAILURE_ERROR = 1, /* the handler's own answer, until its step ends */
    FAILURE_INPUT = 400,
    FAILURE_TYPE = 415,
    FAILURE_HANDLER = 500,
    FAILURE_MEMORY = 503,
};

enum mistake {
    MISTAKE_STATUS,
    MISTAKE_HEADER,
    MISTAKE_FRAMING,
    MISTAKE_LENGTH,
    MISTAKE_LATE,
    MISTAKE_CALL,
    MISTAKE_NO_REPLY,
    MISTAKE_FILE,
    MISTAKE_EXIT,
    MISTAKE_AFTER_ERROR,
    MISTAKE_TWO_TYPES,
    MISTAKE_UPGRADE,
    MISTAKE_COUNT
};

void failure_set(struct tpoold_request *request, enum failure failure);

/* One that is the client's. `cause` is static, and becomes the reply's one line. */
void failure_refuse(struct tpoold_request *request, enum failure failure, const char *cause);

/* Returns `text`, which has a NUL after `size` bytes. A string that stopped at a NUL in its middle
 * would pass for another, so that is refused, and "" returned. */
const char *failure_check_string(struct tpoold_request *request, const char *text, size_t size);

/* The same, after putting the NUL there. */
static inline const char *failure_end_string(struct tpoold_request *request, char *text,
                                             size_t size)
{
    text[size] = '\0';
    return failure_check_string(request, text, size);
}

/* A FAILURE_HANDLER that is logged. The text goes on from "the handler of GET /path". */
void failure_blame(struct tpoold_request *request, enum mistake mistake, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Logs likewise a mistake that leaves the reply fit to send. */
void failure_warn(struct tpoold_request *request, enum mistake mistake, const char *text);

/* Blames the handler if it has passed NULL to `call`. */
static inline bool failure_is_null(struct tpoold_request *request, const void *argument,
                                   const char *call)
{
    if (argument == NULL)
        failure_blame(request, MISTAKE_CALL, "passed NULL to %s", call);
    return argument == NULL;
}

/* Whether there has been one, counting a buffer of the reply that could not grow. */
static inline bool failure_noticed(struct tpoold_request *request)
{
    const struct reply *reply = &request->reply;

    if (reply->hints.failed | reply->headers.failed | reply->body.failed | reply->trailers.failed)
        failure_set(request, FAILURE_MEMORY);
    return request->state.failure != 0;
}

#endif
