/* The stubs that are in force at one time, and the handlers that answer from them. A set never
 * changes: a change makes a new one, and a request keeps the set that it began with. */
#ifndef SERVER_STUBS_SET_H
#define SERVER_STUBS_SET_H

#include "server/route/router.h"
#include "server/stubs/index.h"

struct stub_set {
    struct router_stubs hook; /* first; with the count of its holds */
    struct route quick, blocking;
    struct index index;
    int files; /* the folder __files, or -1 */

    struct arena arena;
};

/* ---- serve.c ---- */

/* Fills in the routes, and the hook but for its holds and `free`. */
void serve_open(struct stub_set *set);

/* ---- nearest.c ---- */

/* Answers 404 with the stub that comes nearest to taking the request, and logs it. */
void nearest_reply(tpoold_request_t *request, const struct stub_set *set,
                   struct received *received);

#endif
