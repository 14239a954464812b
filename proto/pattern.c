#include "proto/pattern.h"

#include "proto/ascii.h"

#define SPELLING "write {name} for one whole segment, and a last /* for the rest"

static bool is_between(struct span segment, char first, char last)
{
    return segment.size >= 2 && segment.data[0] == first && segment.data[segment.size - 1] == last;
}

static struct span name_of(struct span segment)
{
    return (struct span){segment.data + 1, segment.size - 2};
}

static bool is_name(struct span name)
{
    for (size_t i = 0; i < name.size; i++) {
        char byte = ascii_lower(name.data[i]);
        if ((byte < 'a' || byte > 'z') && !ascii_is_digit(byte) && byte != '_' && byte != '-')
            return false;
    }
    return name.size > 0;
}

enum pattern_kind pattern_kind_of(struct span segment)
{
    if (is_between(segment, '{', '}') && is_name(name_of(segment)))
        return PATTERN_NAME;
    return span_equals(segment, SPAN("*")) ? PATTERN_REST : PATTERN_LITERAL;
}

/* ":id", "<id>", "[id]", "(.+)", "{id:[0-9]+}", "*.png" and the like. As literals, they would
 * never take the requests that they were meant for. */
static bool is_other_dialect(struct span literal)
{
    return span_starts_with(literal, SPAN(":")) || is_between(literal, '<', '>') ||
           is_between(literal, '[', ']') || is_between(literal, '(', ')') ||
           span_contains(literal, '{') || span_contains(literal, '}') ||
           span_contains(literal, '*');
}

static bool has_segment(struct span segments, struct span wanted)
{
    while (segments.data != NULL) {
        if (span_equals(span_cut(&segments, '/'), wanted))
            return true;
    }
    return false;
}

const char *pattern_flaw(struct span pattern)
{
    if (!span_starts_with(pattern, SPAN("/")))
        return "its path must start with a slash";
    if (span_contains(pattern, '?'))
        return "its path cannot hold a query";
    if (pattern.size > PATTERN_MAX_BYTES)
        return "its path is longer than 255 bytes";

    while (pattern.data != NULL) {
        struct span segment = span_cut(&pattern, '/');
        enum pattern_kind kind = pattern_kind_of(segment);

        if (kind == PATTERN_LITERAL && is_other_dialect(segment))
            return "its pattern is in another dialect: " SPELLING;
        if (kind == PATTERN_REST && pattern.data != NULL)
            return "its * is not last: " SPELLING;
        if (kind == PATTERN_NAME && has_segment(pattern, segment))
            return "its pattern has one name twice";
    }
    return NULL;
}

bool pattern_is_literal(struct span pattern)
{
    return !span_contains(pattern, '{') && !span_contains(pattern, '*');
}

struct span pattern_argument(struct span pattern, struct span path, struct span name)
{
    while (pattern.data != NULL) {
        struct span segment = span_cut(&pattern, '/');
        struct span value = span_cut(&path, '/');

        if (pattern_kind_of(segment) == PATTERN_NAME && span_equals(name_of(segment), name))
            return value;
    }
    return (struct span){NULL, 0};
}

struct span pattern_rest(struct span pattern, struct span path)
{
    while (pattern.data != NULL) {
        struct span segment = span_cut(&pattern, '/');

        if (pattern.data != NULL || (segment.size > 0 && pattern_kind_of(segment) != PATTERN_REST))
            span_cut(&path, '/');
    }
    return path.data != NULL ? path : SPAN("");
}
