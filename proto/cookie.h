/* Cookies (RFC 6265). A value that a cookie cannot hold bare (4.1.1) travels in quotes with octal
 * escapes, as Python's libraries write and read it. */
#ifndef PROTO_COOKIE_H
#define PROTO_COOKIE_H

#include "proto/span.h"

#define COOKIE_VALUE_MAX(size) (sizeof("\"\"") + 4 * (size))

struct cookie {
    struct span name;
    struct span value; /* as it was sent */
};

/* Takes the first cookie off the value of a Cookie header. */
bool cookie_next(struct span *list, struct cookie *cookie);

/* Writes at most value.size bytes and no terminator, and returns how many. */
size_t cookie_unquote(char *out, struct span value);

/* Writes at most COOKIE_VALUE_MAX(value.size) bytes and no terminator, and returns their end. */
char *cookie_put_value(char *out, struct span value);

/* A browser neither sets nor deletes such a cookie without Secure (RFC 6265bis 4.1.3). */
bool cookie_must_be_secure(struct span name);

#endif
