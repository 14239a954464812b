/* Patterns of paths: "/users/{id}/files" takes any one segment for {id}, "{id}.json" one with that
 * text around the name, and a last segment of "*" takes all the rest. A request's path is split as
 * it was sent, so "%2F" stays in its segment. */
#ifndef PROTO_PATTERN_H
#define PROTO_PATTERN_H

#include "proto/span.h"

#define PATTERN_MAX_BYTES 255

enum pattern_kind {
    PATTERN_LITERAL,
    PATTERN_FRAMED, /* {name} with text before or after it; the name takes at least a byte */
    PATTERN_NAME,   /* {name}, which takes no empty segment */
    PATTERN_REST,   /* a last "*", which may be empty */
};

/* Why this is no pattern, or NULL. The calls below take only patterns that have no flaw. */
const char *pattern_flaw(struct span pattern);

enum pattern_kind pattern_kind_of(struct span segment);

/* The text around a name. */
struct pattern_frame {
    struct span before;
    struct span after;
};

/* Of a segment that has a name. */
struct pattern_frame pattern_frame_of(struct span segment);

/* Both are decoded. */
bool pattern_frame_takes(struct pattern_frame frame, struct span segment);

/* Of two that take one segment: more text wins, and then more text before the name. */
bool pattern_frame_beats(struct pattern_frame frame, struct pattern_frame other);

/* Whether every segment is a literal. */
bool pattern_is_literal(struct span pattern);

/* In a path that the pattern takes: what {name} takes, still encoded. Its `data` is NULL if the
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

/* Whether HTTP or WebDAV has it, in any letter case. Any other is more likely a slip. */
bool route_line_knows_method(struct span method);

/* Each returns why the text is not valid, or NULL. */
const char *route_line_parse(struct span text, struct route_line *line);
const char *route_line_flaw_of_target(struct span target);

#endif
