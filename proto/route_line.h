/* A scripted route as people write it: "[METHOD] PATTERN TARGET", with blanks between. */
#ifndef PROTO_ROUTE_LINE_H
#define PROTO_ROUTE_LINE_H

#include "proto/span.h"

struct route_line {
    struct span method; /* in any letter case; empty for any */
    struct span pattern;
    struct span target; /* to the end of the line, so its query may hold spaces */
};

/* Each returns why the text is not valid, or NULL. */
const char *route_line_parse(struct span text, struct route_line *line);
const char *route_line_flaw_of_target(struct span target);

#endif
