/* Runs requests through a module with no socket, for its unit tests. The server's own code routes
 * them and runs their steps, on a real pool, between the module's hooks.
 *
 *     tpoold_test_t *test = tpoold_test_start(&tpoold_module, NULL);
 *     const tpoold_test_reply_t *reply = tpoold_test_get(test, "/hello?name=you");
 *     ck_assert_str_eq(reply->body, "hello, you\n");
 *     tpoold_test_stop(test);
 *
 * Link with libtpoold. One thread at a time uses a test. It has threads, so
 * start it after any fork: with Check, in the test itself or in a checked fixture. */
#ifndef TPOOLD_TEST_H
#define TPOOLD_TEST_H

#include "tpoold.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tpoold_test tpoold_test_t;

/* Only `target` is needed. The client's address is 127.0.0.1. */
typedef struct tpoold_test_request {
    const char *method;  /* NULL: GET, or POST if there is a body */
    const char *target;  /* the path and query, as a client sends them */
    const char *headers; /* "Name: value" lines. Host and the body's framing are added */
    const void *body;
    size_t body_size;   /* 0: `body` is a string */
    size_t piece_size;  /* if not 0, the body has no declared length, and comes in such pieces */
    size_t leave_after; /* if not 0, the client leaves once it has this many bytes of a reply */
} tpoold_test_request_t;

typedef struct tpoold_test_reply {
    int status;       /* 0 if no reply began */
    const char *body; /* of all the steps, with a NUL after it */
    size_t body_size;
    bool is_whole; /* false if the reply was cut, or the client left */
} tpoold_test_reply_t;

/* Runs the module's start hooks. `flags` is NULL, or tpoold's flags with a NULL after the last, as
 * {"--set", "key=value", NULL}; no listener is opened, no environment read, and --user, --pidfile
 * and --daemon are ignored. On failure it prints the cause, and returns NULL. */
tpoold_test_t *tpoold_test_start(const tpoold_module_t *module, const char *const *flags);

/* Runs the stop hooks. */
void tpoold_test_stop(tpoold_test_t *test);

/* Returns once the request's last step has run; a WebSocket's client leaves at the 101. The reply
 * lasts until the next request, or the stop. NULL for lack of memory. */
const tpoold_test_reply_t *tpoold_test_send(tpoold_test_t *test,
                                            const tpoold_test_request_t *request);
const tpoold_test_reply_t *tpoold_test_get(tpoold_test_t *test, const char *target);

/* The value of the reply's first header of that name, in any letter case; else of its first such
 * trailer; else NULL. */
const char *tpoold_test_header(const tpoold_test_reply_t *reply, const char *name);

#ifdef __cplusplus
}
#endif

#endif
