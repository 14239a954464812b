/* The wire of tpoold_test.h. It is its own client: it takes a request from a struct, and keeps the
 * reply in another. */
#ifndef SERVER_TEST_WIRE_H
#define SERVER_TEST_WIRE_H

#include "server/exchange/exchange.h"
#include "server/worker/loop.h"
#include <tpoold_test.h>

struct test_wire {
    struct exchange_wire wire;
    struct loop *loop;
    struct peer peer;
    uint64_t count;  /* of requests */
    bool is_in_hand; /* the last has yet to be released */

    tpoold_test_reply_t reply;
    struct buffer body;
    struct buffer fields; /* of the head, and then the trailers */
    struct buffer values; /* the same, with a NUL after each value */
};

/* `wire` starts as zeros, and must outlive the loop. */
void test_wire_init(struct test_wire *wire, struct loop *loop);
void test_wire_free(struct test_wire *wire);

/* As tpoold_test_send. */
const tpoold_test_reply_t *test_wire_send(struct test_wire *wire,
                                          const tpoold_test_request_t *request);

#endif
