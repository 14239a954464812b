#include "proto/pattern.h"

#include "proto/ascii.h"
#include "proto/url.h"

#define SPELLING "write {name} for one segment, at most once in it, and a last /* for the rest"

static bool is_between(struct span segment, char first, char last)
{
    return segment.size >= 2 && segment.data[0] == first && segment.data[segment.size - 1] == last;
}

/* What its first braces hold; `data` is NULL if it has none. */
static struct span name_of(struct span segment)
{
    span_cut(&segment, '{');
    if (segment.data == NULL)
        return segment;

    struct span name = span_cut(&segment, '}');
    return segment.data != NULL ? name : segment;
}

struct pattern_frame pattern_frame_of(struct span segment)
{
    struct span before = span_cut(&segment, '{');

    span_cut(&segment, '}');
    return (struct pattern_frame){before, segment};
}

bool pattern_frame_takes(struct pattern_frame frame, struct span segment)
{
    return segment.size > frame.before.size + frame.after.size &&
           span_starts_with(segment, frame.before) &&
           span_equals(span_after(segment, segment.size - frame.after.size), frame.after);
}

bool pattern_frame_beats(struct pattern_frame frame, struct pattern_frame other)
{
    size_t size = frame.before.size + frame.after.size;
    size_t other_size = other.before.size + other.after.size;

    return size != other_size ? size > other_size : frame.before.size > other.before.size;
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
    struct span name = name_of(segment);

    if (is_name(name))
        return name.size + 2 == segment.size ? PATTERN_NAME : PATTERN_FRAMED;
    return span_equals(segment, SPAN("*")) ? PATTERN_REST : PATTERN_LITERAL;
}

static bool has_pattern_marks(struct span text)
{
    return span_contains(text, '{') || span_contains(text, '}') || span_contains(text, '*');
}

/* ":id", "<id>", "[id]", "(.+)", "${id}", "{id:[0-9]+}", "*.png" and the like. As they are, they
 * would never take the requests that they were meant for. */
static bool is_other_dialect(struct span segment, enum pattern_kind kind)
{
    if (span_starts_with(segment, SPAN(":")) || is_between(segment, '<', '>') ||
        is_between(segment, '[', ']') || is_between(segment, '(', ')'))
        return true;
    if (kind != PATTERN_FRAMED)
        return kind == PATTERN_LITERAL && has_pattern_marks(segment);

    struct pattern_frame frame = pattern_frame_of(segment);
    return has_pattern_marks(frame.before) || has_pattern_marks(frame.after) ||
           span_equals(frame.before, SPAN("$"));
}

static bool has_name(struct span segments, struct span name)
{
    while (name.size > 0 && segments.data != NULL) {
        if (span_equals(name_of(span_cut(&segments, '/')), name))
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

        if (is_other_dialect(segment, kind))
            return "its pattern is in another dialect: " SPELLING;
        if (kind == PATTERN_REST && pattern.data != NULL)
            return "its * is not last: " SPELLING;
        if (has_name(pattern, name_of(segment)))
            return "its pattern has one name twice";
    }
    return NULL;
}

bool pattern_is_literal(struct span pattern)
{
    return !span_contains(pattern, '{') && !span_contains(pattern, '*');
}

static bool is_escape(const char *at)
{
    char decoded[3];

    return at[0] == '%' && url_decode(decoded, (struct span){at, sizeof(decoded)}, URL_PATH) == 1;
}

/* The frame is decoded, and the segment is not. */
static struct span unframe(struct span segment, struct pattern_frame frame)
{
    for (size_t i = 0; i < frame.before.size && segment.size > 0; i++)
        segment = span_after(segment, segment.size >= 3 && is_escape(segment.data) ? 3 : 1);
    for (size_t i = 0; i < frame.after.size && segment.size > 0; i++)
        segment.size -= segment.size >= 3 && is_escape(segment.data + segment.size - 3) ? 3 : 1;
    return segment;
}

struct span pattern_argument(struct span pattern, struct span path, struct span name)
{
    while (pattern.data != NULL) {
        struct span segment = span_cut(&pattern, '/');
        struct span value = span_cut(&path, '/');

        if (name.size > 0 && span_equals(name_of(segment), name))
            return unframe(value, pattern_frame_of(segment));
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

bool route_line_knows_method(struct span method)
{
    struct span known =
        SPAN("GET HEAD POST PUT PATCH DELETE OPTIONS TRACE CONNECT QUERY PURGE LINK "
             "UNLINK SEARCH REPORT PROPFIND PROPPATCH MKCOL MKCALENDAR COPY MOVE "
             "LOCK UNLOCK");

    while (known.data != NULL) {
        if (span_equals_nocase(span_cut(&known, ' '), method))
            return true;
    }
    return false;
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
