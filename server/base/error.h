/* A failure's cause as one line, carried up to the one place that prints or logs it. */
#ifndef SERVER_BASE_ERROR_H
#define SERVER_BASE_ERROR_H

#include "server/base/macros.h"

struct error {
    char text[1024];
};

/* Sets the text and returns -1. "%m" stands for errno's text. An argument may be error->text. */
int error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
