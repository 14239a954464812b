/* Texts by key that calls have added to what was configured: those of one call, or the sum of all
 * calls so far. They travel in a change, and whoever carries them does not read the texts. */
#ifndef SERVER_CONFIG_EDITS_H
#define SERVER_CONFIG_EDITS_H

#include "server/base/buffer.h"

/* No call is taken that would make the sum larger. */
#define EDITS_MAX_BYTES ((size_t)64 << 20)

/* A sum's serials start here, so that lower ones can order what was configured. */
#define EDITS_FIRST_SERIAL (UINT64_C(1) << 32)

struct edit {
    struct span key;
    struct span text;
    bool forgets;    /* in a call: takes the key out of the sum */
    uint64_t serial; /* in a sum: a later edit's is higher */
    uint64_t order;  /* what the call gave; or if that is 0, the serial */
};

/* Starts as zeros. */
struct edits {
    uint64_t serials;     /* how many it has given out; more for each call, so 0 for none */
    uint64_t forgets_all; /* not 0 in a call that takes the place of the whole sum */
    struct buffer bytes;  /* in the order of their keys */
};

/* Fills an empty call from edits in the order in which they are made, and sorts them. Of two with
 * one key, the later counts. False without memory. */
bool edits_make_call(struct edits *call, struct edit *edits, size_t count);

/* Fills `result`, which is empty, with the sum after the call. False without memory. */
bool edits_add(const struct edits *sum, const struct edits *call, struct edits *result);

/* Takes the first edit off what is left of `bytes`. */
bool edits_next(struct span *rest, struct edit *edit);

#endif
