#include "server/base/error.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

int error_set(struct error *error, const char *format, ...)
{
    struct error next;
    va_list args;

    va_start(args, format);
    (void)vsnprintf(next.text, sizeof(next.text), format, args);
    va_end(args);
    *error = next;
    return -1;
}

const char *error_line(struct error *error)
{
    for (char *at = error->text; *at != '\0'; at++)
        if (iscntrl((unsigned char)*at))
            *at = '?';
    return error->text;
}
