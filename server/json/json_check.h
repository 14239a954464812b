/* Tells whether bytes are JSON. */
#ifndef SERVER_JSON_JSON_CHECK_H
#define SERVER_JSON_JSON_CHECK_H

#include "proto/span.h"

/* Clients parse by recursion, and fail on a reply that nests much deeper. */
#define JSON_MAX_DEPTH 512

/* Checks by RFC 8259, in linear time and constant memory. The one document that `text` holds,
 * without a byte order mark or the space around it. Empty if `text` is anything else, or nests
 * deeper than JSON_MAX_DEPTH. */
struct span json_check(struct span text);

#endif
