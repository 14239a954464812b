/* One worker's live settings. Only the loop's thread calls these.
 *
 * The worker that takes a call to /control checks its change, and proposes it to the master. That
 * adds it to the sum of all changes, has every worker adopt the sum, and then tells the first
 * worker that its proposal is settled. Without a master, the one process does that part too. */
#ifndef SERVER_ADMIN_LIVE_H
#define SERVER_ADMIN_LIVE_H

#include "server/config/change.h"
#include "server/work/service.h"

struct app;

/* Starts as zeros, with the first five set. */
struct live {
    struct service *service;
    struct app *app;
    struct config *config; /* the service's, to change in place */

    /* Sends a change to the master. NULL if there is none. */
    int (*propose)(void *context, const struct change *change, struct error *error);
    void *context;

    struct config configured; /* shares the text of `config` */
    struct change sum;        /* as last adopted */
    uint64_t proposed;        /* how many proposals it has made */
    uint64_t settled;         /* and how many of them every worker has */
    uint64_t outdated;        /* the last that the master found outdated, and did not make */
    bool awaits_conditional;  /* a conditional call has yet to learn whether it was */
};

void live_open(struct live *live);
void live_close(struct live *live);

/* The settings that hold the option's present value. */
const struct config *live_values(const struct live *live, const struct option_spec *option);

/* Whether a worker could adopt the change. If not, `culprit` is the option at fault. */
int live_check(const struct live *live, const struct change *change,
               const struct option_spec **culprit, struct error *error);

/* Proposes a checked change, which it may empty. Its number is then `proposed`. */
int live_propose(struct live *live, struct change *change, struct error *error);

/* Puts a sum into effect, and empties it. On failure nothing has changed. */
int live_adopt(struct live *live, struct change *sum, struct error *error);

#endif
