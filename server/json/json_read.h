/* Reads a flat JSON object: one whose members are plain values, or lists of strings. */
#ifndef SERVER_JSON_JSON_READ_H
#define SERVER_JSON_JSON_READ_H

#include "proto/span.h"
#include "server/base/error.h"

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
