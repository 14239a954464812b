#include "server/endpoints/script_outcome.h"

#include "proto/grpc.h"
#include "server/base/macros.h"

#define FORMS "a code from 200 to 599, a fault such as reset, a gRPC code such as UNAVAILABLE, or "

static const char *const grpc_codes[] = {
    "OK",
    "CANCELLED",
    "UNKNOWN",
    "INVALID_ARGUMENT",
    "DEADLINE_EXCEEDED",
    "NOT_FOUND",
    "ALREADY_EXISTS",
    "PERMISSION_DENIED",
    "RESOURCE_EXHAUSTED",
    "FAILED_PRECONDITION",
    "ABORTED",
    "OUT_OF_RANGE",
    "UNIMPLEMENTED",
    "INTERNAL",
    "UNAVAILABLE",
    "DATA_LOSS",
    "UNAUTHENTICATED",
};

/* As under /fault, from SCRIPT_OUTCOME_FAULT on. */
static const char *const faults[] = {"reset",    "close",        "hang",
                                     "truncate", "stream-reset", "goaway"};

static bool read_outcome(struct span text, uint64_t *outcome)
{
    if (span_to_number(text, outcome))
        return *outcome >= STATUS_MIN && *outcome <= STATUS_MAX;

    for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
        *outcome = SCRIPT_OUTCOME_FAULT + i;
        if (span_equals_nocase(text, span_of(faults[i])))
            return true;
    }
    for (size_t i = 0; i < ARRAY_SIZE(grpc_codes); i++) {
        *outcome = SCRIPT_OUTCOME_GRPC + i;
        if (span_equals_nocase(text, span_of(grpc_codes[i])))
            return true;
    }
    return false;
}

const char *script_outcome_parse_weighted(struct span text, struct choices *outcomes)
{
    switch (choices_parse(text, read_outcome, outcomes)) {
    case CHOICES_MALFORMED:
        return FORMS "a list such as 200:70,503:30";
    case CHOICES_WEIGHTLESS:
        return "a list with some weight above 0";
    case CHOICES_LONE_WEIGHT:
        return "more than one outcome if it has a weight, as weights are shares of their sum and "
               "not percentages: for 503 30% of the time, write 200:70,503:30";
    case CHOICES_VALID:
        break;
    }
    return NULL;
}

const char *script_outcome_parse_sequence(struct span text, struct choices *outcomes)
{
    if (span_contains(text, ':'))
        return "a list with no weights, such as 503,503,200";
    if (choices_parse(text, read_outcome, outcomes) != CHOICES_VALID)
        return FORMS "a list such as 503,reset,200";
    return NULL;
}

int script_outcome_status(uint64_t outcome)
{
    return outcome < SCRIPT_OUTCOME_GRPC ? (int)outcome
                                         : grpc_status_for(outcome - SCRIPT_OUTCOME_GRPC);
}
