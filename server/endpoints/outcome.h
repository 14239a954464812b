/* How a scripted request ends: with an HTTP status, a gRPC code or a fault. */
#ifndef SERVER_ENDPOINTS_OUTCOME_H
#define SERVER_ENDPOINTS_OUTCOME_H

#include "server/endpoints/choices.h"

enum {
    STATUS_MIN = 200,
    STATUS_MAX = 599,
};

/* An outcome is a number, so that it can be a choice: an HTTP status, or one of these. */
enum {
    OUTCOME_GRPC = 1000, /* plus the code */

    OUTCOME_FAULT = 2000,
    OUTCOME_RESET = OUTCOME_FAULT,
    OUTCOME_CLOSE,
    OUTCOME_HANG,
    OUTCOME_TRUNCATE,
    OUTCOME_STREAM_RESET,
    OUTCOME_GOAWAY,
};

/* These take room for choices_count(text) items. They return NULL, or what the text must be. */
const char *outcome_parse_weighted(struct span text, struct choices *outcomes);
const char *outcome_parse_sequence(struct span text, struct choices *outcomes);

/* For one that is no fault. A gRPC code gives the status that stands for it in plain HTTP. */
int outcome_status(uint64_t outcome);

#endif
