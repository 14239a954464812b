/* Tells whether bytes are JSON (RFC 8259), in linear time and constant memory. */
#ifndef SERVER_JSON_JSON_CHECK_H
#define SERVER_JSON_JSON_CHECK_H

#include "proto/span.h"

/* Clients parse by recursion, and fail on a reply that nests much deeper. */
#define JSON_MAX_DEPTH 512

/* True for exactly one document, nested JSON_MAX_DEPTH deep at most. `line` must end in an LF. */
bool json_check(struct span line);

#endif
