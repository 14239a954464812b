/* New values for live options: those of one call to /control, or the sum of all calls so far. */
#ifndef SERVER_CONFIG_CHANGE_H
#define SERVER_CONFIG_CHANGE_H

#include "server/base/buffer.h"
#include "server/base/error.h"
#include "server/config/config.h"
#include "server/config/edits.h"

#define CHANGE_NAME_SIZE 64

struct option_spec;

enum change_kind {
    CHANGE_NONE,
    CHANGE_SET,
    CHANGE_RESET, /* back to what was configured */
};

struct change_mark {
    uint64_t kind;    /* an enum change_kind */
    uint64_t version; /* in a sum: of the call that last named the option */
};

/* Starts as zeros. */
struct change {
    uint64_t version; /* of a sum: how many calls it holds; of a call: that of the sum it saw */
    uint64_t is_conditional;     /* not 0 in a call that must not follow one that it did not see */
    char name[CHANGE_NAME_SIZE]; /* of a call with edits: its method and route */
    struct change_mark marks[CONFIG_MAX_OPTIONS]; /* by place in the table of options */
    struct config values;                         /* of those that are CHANGE_SET */
    struct edits edits; /* of the stubs. A call has these or marks, and not both. */
};

struct change_mark change_mark(const struct change *change, const struct option_spec *option);

/* The option's name in /control: "when_full", or for a list "routes". Returns `text`. */
const char *change_name(const struct option_spec *option, char text[CHANGE_NAME_SIZE]);

/* The live option after `option`, or the first after NULL; NULL at the end. */
const struct option_spec *change_next(const struct option_spec *option);

/* Makes an empty change reset every live option. */
void change_reset_all(struct change *change);

/* Whether it leaves any option other than as it was configured. */
bool change_sets_any(const struct change *change);

/* Whether the call is conditional, and the sum has had an option changed that it did not see. */
bool change_is_outdated(const struct change *sum, const struct change *call);

/* What a call does, in words, cut to fit. */
struct error change_describe(const struct change *call);

/* Logs one call, and moves its values into the sum. False, with nothing done, if its edits find
 * no memory. */
bool change_commit(struct change *sum, struct change *call);

/* Frees its values, and makes it zeros again. */
void change_clear(struct change *change);

/* For another process of the same program. A failure to grow shows in `out`. change_decode trusts
 * nothing, fills an empty change, and needs change_clear even after a failure. */
void change_encode(const struct change *change, struct buffer *out);
int change_decode(struct change *change, struct span bytes, struct error *error);

#endif
