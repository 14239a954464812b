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

/* ---- A line of --route ---- */

#define USAGE "expected [METHOD] PATTERN TARGET, such as 'GET /users/{id} /sleep/20ms'"

static struct span take_word(struct span *rest)
{
    struct span word = {rest->data, 0};

    while (word.size < rest->size && !ascii_is_blank(word.data[word.size]))
        word.size++;
    *rest = span_trim(span_after(*rest, word.size));
    return word;
}

static bool is_method(struct span word)
{
    for (size_t i = 0; i < word.size; i++) {
        if (!ascii_is(word.data[i], ASCII_TOKEN) || word.data[i] == '|' || word.data[i] == '*')
            return false;
    }
    return true;
}

const char *route_line_flaw_of_target(struct span target)
{
    if (!span_starts_with(target, SPAN("/")))
        return "expected a target that starts with /, such as /sleep/50ms";
    if (ascii_find_control(target) < target.size)
        return "it must hold no control character";

    struct span path = span_cut(&target, '?');
    take_word(&path);
    return path.size > 0 ? "the path of its target holds a space; parameters follow a ?" : NULL;
}

const char *route_line_parse(struct span text, struct route_line *line)
{
    text = span_trim(text);
    if (ascii_find_control(text) < text.size)
        return "it must hold no control character";

    line->method = span_starts_with(text, SPAN("/")) ? SPAN("") : take_word(&text);
    line->pattern = take_word(&text);
    line->target = text;
    if (line->target.size == 0)
        return USAGE;
    if (span_equals(line->method, SPAN("*")) || span_equals_nocase(line->method, SPAN("any")))
        line->method = SPAN("");
    if (!is_method(line->method))
        return "it takes one method, or none for any";

    const char *flaw = pattern_flaw(line->pattern);
    return flaw != NULL ? flaw : route_line_flaw_of_target(line->target);
}
