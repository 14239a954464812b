/* Tells whether bytes are JSON, and reads a flat object: one whose members are plain values, or
 * lists of strings. */
#ifndef SERVER_JSON_JSON_READ_H
#define SERVER_JSON_JSON_READ_H

#include "proto/span.h"
#include "server/base/error.h"

/* Clients parse by recursion, and fail on a reply that nests much deeper. */
#define JSON_MAX_DEPTH 512

/* Checks by RFC 8259, in linear time and constant memory. The one document that `text` holds,
 * without a byte order mark or the space around it. Empty if `text` is anything else, or nests
 * deeper than JSON_MAX_DEPTH. */
struct span json_check(struct span text);

enum json_token {
    JSON_NAME, /* which one of the next three follows */
    JSON_NULL,
    JSON_SCALAR, /* a string; or a number, true or false, as it is written */
    JSON_LIST,
    JSON_ITEM, /* each string of that list */
};

/* `text` lasts for the call, and may hold NULs. Returns 0 to go on, or -1 with the error set. */
typedef int json_visitor(void *context, enum json_token token, struct span text,
                         struct error *error);

/* Shows `visit` nothing unless all of `text` is JSON. */
int json_read(struct span text, json_visitor *visit, void *context, struct error *error);

#endif
