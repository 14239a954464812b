/* When a scripted route is built, a built-in target's handler runs once with no client, as only it
 * knows which parameters are valid. It reads them, takes no time, and may keep what it has read. */
#ifndef SERVER_HANDLER_DRY_RUN_H
#define SERVER_HANDLER_DRY_RUN_H

#include <stdint.h>
#include <tpoold.h>

#include "server/handler/request.h"

#define DRY_RUN_MAX_NAMES 16

struct dry_run_name {
    const char *text;
    bool may_repeat;
    bool may_have_suffix; /* as in body.429, which the handler checks */
};

struct dry_run {
    /* For the handler. */
    struct arena *arena;  /* lasts as long as the route */
    const char *label;    /* the route's */
    uint64_t epoch;       /* tells the route from earlier ones with that label */
    bool is_configured;   /* its text did not come over the network */
    struct buffer *files; /* that configured targets name, each ended by a NUL */

    /* From the handler. */
    const void *prepared;                        /* becomes dry_run_prepared */
    unsigned flags;                              /* that the route gains with these parameters */
    void (*as_front)(tpoold_request_t *request); /* takes the handler's place, if it may pass */

    /* The parameters that it has asked for. */
    struct dry_run_name names[DRY_RUN_MAX_NAMES];
    size_t name_count;
    bool takes_any_name;
};

/* NULL for a client's request. */
static inline struct dry_run *dry_run_of(const tpoold_request_t *request)
{
    return request->input.dry_run;
}

/* What the handler left in the dry run of this scripted route, or NULL. */
static inline const void *dry_run_prepared(const tpoold_request_t *request)
{
    return request->input.route->prepared;
}

void dry_run_note_name(struct dry_run *run, struct dry_run_name name);

/* request_params, for a caller that looks only for that name. A dry run then knows which names in
 * its target nothing reads. */
static inline struct span dry_run_params_for(const tpoold_request_t *request,
                                             struct dry_run_name name)
{
    if (request->input.dry_run != NULL)
        dry_run_note_name(request->input.dry_run, name);
    return request_routed_query(&request->input);
}

/* request_alloc; but in a dry run, the memory lasts as long as the route. */
void *dry_run_alloc(tpoold_request_t *request, size_t size);

#endif
