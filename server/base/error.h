/* A failure's cause as one line, carried up to the one place that prints or logs it. */
#ifndef SERVER_BASE_ERROR_H
#define SERVER_BASE_ERROR_H

#include "server/base/macros.h"

/* The most of a user's text that an error quotes, which leaves room for the cause. */
#define ERROR_QUOTE_BYTES 200

/* That much of a span, as the arguments of "%.*s". */
#define ERROR_QUOTE(span) (int)MIN((span).size, ERROR_QUOTE_BYTES), (span).data

struct error {
    char text[1024];
};

/* Sets the text and returns -1. "%m" stands for errno's text. An argument may be error->text. */
int error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* The text, which may quote anything that a user gave, with '?' for each control character. */
const char *error_line(struct error *error);

#endif
