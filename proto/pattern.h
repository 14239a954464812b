/* Patterns of paths: "/users/{id}/files" takes any one segment for {id}, and a last segment of "*"
 * takes all the rest. A request's path is split as it was sent, so "%2F" stays in its segment. */
#ifndef PROTO_PATTERN_H
#define PROTO_PATTERN_H

#include "proto/span.h"

#define PATTERN_MAX_BYTES 255

enum pattern_kind {
    PATTERN_LITERAL,
    PATTERN_NAME, /* {name}, which takes no empty segment */
    PATTERN_REST, /* a last "*", which may be empty */
};

/* Why this is no pattern, or NULL. The calls below take only patterns that have no flaw. */
const char *pattern_flaw(struct span pattern);

enum pattern_kind pattern_kind_of(struct span segment);

/* Whether every segment is a literal. */
bool pattern_is_literal(struct span pattern);

/* In a path that the pattern takes: the segment at {name}, still encoded. Its `data` is NULL if the
 * pattern has no such name. */
struct span pattern_argument(struct span pattern, struct span path, struct span name);

/* Likewise, what "*" takes, or else what follows the pattern's last segment and its slash. */
struct span pattern_rest(struct span pattern, struct span path);

/* A scripted route as people write it: "[METHOD] PATTERN TARGET", with blanks between. */
struct route_line {
    struct span method; /* in any letter case; empty for any */
    struct span pattern;
    struct span target; /* to the end of the line, so its query may hold spaces */
};

/* Each returns why the text is not valid, or NULL. */
const char *route_line_parse(struct span text, struct route_line *line);
const char *route_line_flaw_of_target(struct span target);

#endif
