/* The values that steer an endpoint, from its path and its query. A function that returns false
 * has made the reply: a 400 that names the parameter. Nothing is ever clamped. */
#ifndef SERVER_ENDPOINTS_PARAM_H
#define SERVER_ENDPOINTS_PARAM_H

#include "proto/url.h"
#include "server/exchange/builtin.h"

struct param {
    tpoold_request_t *request;
    const char *name;
    struct span text; /* decoded; `data` is NULL if it was not given */
};

/* Percent-decodes into memory of the request's. Empty if there is none: the request has failed. */
struct span param_decode(tpoold_request_t *request, struct span text, enum url_part part);

/* Takes the first pair off a query or a form, and decodes it. */
bool param_next(tpoold_request_t *request, struct span *rest, struct url_pair *pair);

/* All of the path below the route. It always counts as given. */
struct param param_from_path(tpoold_request_t *request, const char *name);

/* The first of that name, in any letter case. */
struct param param_from_query(tpoold_request_t *request, const char *name);

/* Reads a path below the route that must be exactly two segments, as `usage` shows. */
bool param_two_segments(tpoold_request_t *request, const char *usage, struct url_pair *segments);

/* Answers "NAME must be EXPECTED", and returns false. */
bool param_refuse(struct param param, const char *expected);

/* These leave the caller's default in place if the parameter was not given. A duration, and its
 * default too, must be within --max-delay. */
bool param_count(struct param param, uint64_t min, uint64_t max, uint64_t *count);
bool param_duration(struct param param, uint64_t *ns);
bool param_flag(struct param param, bool *flag);

/* Holds the name of a "header" or a "cookie" to what HTTP allows. */
bool param_check_name(tpoold_request_t *request, const char *kind, struct span name);

/* Holds a wait that several parameters add up to within --max-delay. */
bool param_check_wait(tpoold_request_t *request, const char *name, uint64_t ns);

#endif
