/* Makes any bytes safe inside a line of the log. */
#ifndef POOL_LOG_ESCAPE_H
#define POOL_LOG_ESCAPE_H

#include <stdbool.h>
#include <stddef.h>

#pragma GCC visibility push(hidden)

enum escape_style {
    ESCAPE_BARE,   /* a message in a text line */
    ESCAPE_QUOTED, /* between quotes: also " and \ */
    ESCAPE_JSON,
};

/* Writes as many whole characters of `text` as fit in `room` bytes. Returns the bytes written,
 * and says in *is_whole whether that was all of them. */
size_t log__escape(char *out, size_t room, const char *text, size_t size, enum escape_style style,
                   bool *is_whole);

/* Whether `text` can stand on either side of a = as it is. */
bool log__is_word(const char *text, size_t size);

#pragma GCC visibility pop

#endif
