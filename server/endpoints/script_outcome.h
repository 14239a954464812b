/* How a scripted request ends: with an HTTP status, a gRPC code or a fault. */
#ifndef SERVER_ENDPOINTS_SCRIPT_OUTCOME_H
#define SERVER_ENDPOINTS_SCRIPT_OUTCOME_H

#include "server/endpoints/choices.h"

enum {
    STATUS_MIN = 200,
    STATUS_MAX = 599,
};

/* An outcome is a number, so that it can be a choice: an HTTP status, or one of these. */
enum {
    SCRIPT_OUTCOME_GRPC = 1000, /* plus the code */

    SCRIPT_OUTCOME_FAULT = 2000,
    SCRIPT_OUTCOME_RESET = SCRIPT_OUTCOME_FAULT,
    SCRIPT_OUTCOME_CLOSE,
    SCRIPT_OUTCOME_HANG,
    SCRIPT_OUTCOME_TRUNCATE,
    SCRIPT_OUTCOME_STREAM_RESET,
    SCRIPT_OUTCOME_GOAWAY,
};

/* These take room for choices_count(text) items. They return NULL, or what the text must be. */
const char *script_outcome_parse_weighted(struct span text, struct choices *outcomes);
const char *script_outcome_parse_sequence(struct span text, struct choices *outcomes);

/* For one that is no fault. A gRPC code gives the status that stands for it in plain HTTP. */
int script_outcome_status(uint64_t outcome);

#endif
