#include "server/base/spares.h"

#define MAX_SPARES 8192 /* in one list */

void spares_put(struct spares *spares, struct spare *spare)
{
    if (spares->count == MAX_SPARES ||
        budget_used(spares->budget) > budget_limit(spares->budget) / 16) {
        spares->destroy(spare);
        return;
    }
    spare->next = spares->newest;
    spares->newest = spare;
    spares->count++;
}

bool spares_free(struct spares *chain)
{
    bool any = false;

    for (; chain != NULL; chain = chain->next) {
        any |= chain->count > 0;
        while (chain->count > 0)
            chain->destroy(spares_take(chain));
    }
    return any;
}
