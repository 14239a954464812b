/* The values that steer an endpoint, from its path and its query. A function that returns false
 * has made the reply: a 400 that names the parameter. Nothing that is given is clamped. */
#ifndef SERVER_ENDPOINTS_SHARED_PARAM_H
#define SERVER_ENDPOINTS_SHARED_PARAM_H

#include "proto/url.h"
#include "server/handler/builtin.h"

struct param {
    tpoold_request_t *request;
    const char *name;
    struct span text;      /* decoded; `data` is NULL if it was not given */
    struct span near_miss; /* if it was not: a name in the query that was surely meant for it */
};

/* Percent-decodes into memory of the request's. Empty if there is none: the request has failed. */
struct span param_decode(tpoold_request_t *request, struct span text, enum url_part part);

/* Text that must last as long as what dry_run_alloc gives. Empty without memory. */
struct span param_keep(tpoold_request_t *request, struct span text);

/* Takes the first pair off a query or a form, and decodes it. */
bool param_next(tpoold_request_t *request, struct span *rest, struct url_pair *pair);

/* A segment of the path below the route, from 0, or all of that path. These always count as given.
 * Segments that an endpoint does not read are free for a client to append. */
struct param param_from_segment(tpoold_request_t *request, const char *name, unsigned index);
struct param param_from_subpath(tpoold_request_t *request, const char *name);

static inline struct param param_from_path(tpoold_request_t *request, const char *name)
{
    return param_from_segment(request, name, 0);
}

/* The first of that name, in any letter case, that has a value. */
struct param param_from_query(tpoold_request_t *request, const char *name);

/* For one that was not given: true if its default applies, and false if its name was misspelt. */
bool param_may_default(struct param param);

/* Answers "NAME must be EXPECTED", and returns false. */
bool param_refuse(struct param param, const char *expected);

/* These leave the caller's default in place if the parameter was not given. A duration must be
 * within
 * --max-delay, and its default is lowered to that. */
bool param_count(struct param param, uint64_t min, uint64_t max, uint64_t *count);
bool param_duration(struct param param, uint64_t *ns);
bool param_flag(struct param param, bool *flag);
bool param_seed(struct param param, uint64_t *seed);

/* delay= and duration=, which must together be within --max-delay. The default duration is lowered
 * to what the delay leaves. */
bool param_delay_and_duration(tpoold_request_t *request, uint64_t *delay_ns, uint64_t *duration_ns);

/* Holds the name of a "header" or a "cookie" to what HTTP allows. */
bool param_check_name(tpoold_request_t *request, const char *kind, struct span name);

/* Holds a wait that several parameters add up to within --max-delay. */
bool param_check_wait(tpoold_request_t *request, const char *name, uint64_t ns);

#endif
