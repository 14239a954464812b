#include "proto/multipart.h"

#include <sys/param.h>

#include "proto/ascii.h"
#include "proto/http_head.h"
#include "proto/http_reply.h"

enum match {
    MATCH_NO,
    MATCH_MAYBE, /* the next bytes will tell */
    MATCH_YES,
};

/* What comes before the next boundary; or, if none is in sight, what is sure to. */
struct text {
    struct span bytes;
    struct span after; /* past the boundary's line, if there is one */
    bool has_boundary;
    bool closes; /* that boundary is the last */
    bool bare_lf;
};

static inline enum match match_prefix(struct span *bytes, struct span prefix)
{
    if (!span_starts_with(*bytes, prefix))
        return span_starts_with(prefix, *bytes) ? MATCH_MAYBE : MATCH_NO;
    *bytes = span_after(*bytes, prefix.size);
    return MATCH_YES;
}

/* `after` follows a boundary. Unless its line ends there, it was only the start of longer text. */
static enum match match_line_end(struct span after, struct text *text)
{
    enum match match = match_prefix(&after, SPAN("--"));

    text->closes = match == MATCH_YES;
    if (match == MATCH_NO) {
        for (int i = 0; i < MULTIPART_PADDING_MAX && after.size > 0 && ascii_is_blank(*after.data);
             i++)
            after = span_after(after, 1);
        text->bare_lf = span_starts_with(after, SPAN("\n"));
        match = match_prefix(&after, text->bare_lf ? SPAN("\n") : SPAN("\r\n"));
    }
    text->after = after;
    text->has_boundary = match == MATCH_YES;
    return match;
}

/* As memmem, which takes longer to set up than a small part takes to search. */
static const char *search(struct span text, struct span delimiter)
{
    size_t last = delimiter.size - 1;

    while (text.size > last) {
        size_t at = vector_first((vector_of(text) == '\n') & (vector_of(span_after(text, last)) ==
                                                              (int8_t)delimiter.data[last]));

        if (at < VECTOR_BYTES && span_starts_with(span_after(text, at), delimiter))
            return text.data + at;
        text = span_after(text, MIN(MIN(at + 1, VECTOR_BYTES), text.size));
    }
    return NULL;
}

/* Where the first delimiter that counts, or yet may, begins; or else the end of `rest`. */
static const char *find_delimiter(const struct multipart *reader, struct text *text)
{
    struct span delimiter = {reader->delimiter, reader->delimiter_size};
    struct span rest = reader->rest;
    const char *end = rest.data + rest.size;
    const char *found = NULL;

    while ((found = search(rest, delimiter)) != NULL) {
        rest = span_between(found + delimiter.size, end);
        if (match_line_end(rest, text) != MATCH_NO)
            return found;
    }

    size_t tail_size = MIN(rest.size, delimiter.size);
    found = memrchr(end - tail_size, '\n', tail_size);
    return found != NULL && span_starts_with(delimiter, span_between(found, end)) ? found : end;
}

static struct text find_text(const struct multipart *reader)
{
    struct text text = {0};
    const char *end = find_delimiter(reader, &text);

    if (!reader->bare_lf && end > reader->rest.data && end[-1] == '\r')
        end--;
    text.bytes = span_between(reader->rest.data, end);
    if (!text.has_boundary)
        text.after = span_after(reader->rest, text.bytes.size);
    return text;
}

static void pass_text(struct multipart *reader, const struct text *text)
{
    reader->rest = text->after;
    if (text->has_boundary)
        reader->stage = text->closes ? MULTIPART_ENDED : MULTIPART_IN_HEAD;
}

/* The first boundary needs no line break before it. */
static void read_start(struct multipart *reader)
{
    struct span rest = reader->rest;
    struct text text = {0};
    enum match match =
        match_prefix(&rest, (struct span){reader->delimiter + 1, reader->delimiter_size - 1});

    if (match == MATCH_YES)
        match = match_line_end(rest, &text);
    if (match == MATCH_NO)
        reader->stage = MULTIPART_IN_PREAMBLE;
    if (match == MATCH_YES) {
        reader->bare_lf = text.bare_lf;
        pass_text(reader, &text);
    }
}

static void read_preamble(struct multipart *reader)
{
    struct text text = find_text(reader);

    reader->bare_lf = text.has_boundary && text.bare_lf;
    pass_text(reader, &text);
}

static enum multipart_result fail(struct multipart *reader, const char *cause)
{
    reader->error = cause;
    return MULTIPART_BAD;
}

static bool has_empty_line(struct span lines)
{
    struct http_field field;

    while (http_field_next(&lines, &field)) {
    }
    return lines.data != NULL;
}

/* The first of each parameter counts. */
static void read_disposition(struct span value, struct multipart_part *part)
{
    struct http_field parameter;

    part->name = part->filename = (struct span){NULL, 0};
    span_cut(&value, ';');
    while (http_parameter_next(&value, &parameter)) {
        if (part->name.data == NULL && span_equals_nocase(parameter.name, SPAN("name")))
            part->name = parameter.value;
        else if (part->filename.data == NULL &&
                 span_equals_nocase(parameter.name, SPAN("filename")))
            part->filename = parameter.value;
    }
}

static bool read_fields(struct span *lines, struct multipart_part *part)
{
    struct http_field field;

    while (http_field_next(lines, &field)) {
        if (field.value.data == NULL)
            return false;
        if (span_equals_nocase(field.name, SPAN("Content-Disposition")))
            read_disposition(field.value, part);
        else if (span_equals_nocase(field.name, SPAN("Content-Type")))
            part->content_type = field.value;
    }
    return true;
}

/* Takes the header lines off the text. */
static enum multipart_result read_head(struct multipart *reader, struct text *text,
                                       struct multipart_part *part)
{
    bool is_whole = text->has_boundary || has_empty_line(text->bytes);
    struct span content = is_whole ? text->bytes : SPAN("");

    if (!read_fields(&content, part))
        return fail(reader, "a header line of a multipart body has no colon");
    if (text->bytes.size - content.size > MULTIPART_HEAD_MAX)
        return fail(reader, "a part of a multipart body has over 8 KiB of header lines");
    if (!is_whole)
        return MULTIPART_MORE;
    text->bytes = content.data != NULL ? content : SPAN("");
    reader->stage = MULTIPART_IN_CONTENT;
    return MULTIPART_PART;
}

static bool has_seen_all(const struct multipart *reader)
{
    return reader->is_last_piece && reader->pending.size == 0;
}

static enum multipart_result read_part(struct multipart *reader, struct multipart_part *part)
{
    struct text text = find_text(reader);
    enum multipart_result result = MULTIPART_PART;

    if (!text.has_boundary && (text.bytes.size == 0 || has_seen_all(reader)))
        return MULTIPART_MORE;
    *part = (struct multipart_part){.is_first = reader->stage == MULTIPART_IN_HEAD,
                                    .is_last = text.has_boundary};
    if (part->is_first && (result = read_head(reader, &text, part)) != MULTIPART_PART)
        return result;
    part->content = text.bytes;
    pass_text(reader, &text);
    return MULTIPART_PART;
}

/* MULTIPART_MORE if `rest` decides nothing more. */
static enum multipart_result read_rest(struct multipart *reader, struct multipart_part *part)
{
    if (reader->stage == MULTIPART_AT_START)
        read_start(reader);
    if (reader->stage == MULTIPART_IN_PREAMBLE)
        read_preamble(reader);
    if (reader->stage == MULTIPART_ENDED)
        return MULTIPART_END;
    return reader->stage >= MULTIPART_IN_HEAD ? read_part(reader, part) : MULTIPART_MORE;
}

/* Keeps what is undecided, and joins to it as much of the piece as fits. That is enough to decide
 * it, as it is at most a head and a boundary's line. */
static void hold(struct multipart *reader)
{
    size_t kept = reader->rest.size;
    size_t added = MIN(reader->pending.size, sizeof(reader->held) - kept);

    memmove(reader->held, reader->rest.data, kept);
    span_put(reader->held + kept, (struct span){reader->pending.data, added});
    reader->rest = (struct span){reader->held, kept + added};
    reader->pending = span_after(reader->pending, added);
    reader->copied += added;
}

/* Goes back to reading in place as soon as all that is undecided lies in the piece. */
static void take_pending(struct multipart *reader)
{
    struct span pending = reader->pending;

    if (reader->rest.size > reader->copied) {
        hold(reader);
        return;
    }
    reader->rest = span_between(pending.data - reader->rest.size, pending.data + pending.size);
    reader->pending.size = 0;
}

void multipart_start(struct multipart *reader, struct span content_type)
{
    struct span boundary = http_value_parameter(content_type, SPAN("boundary"));

    memset(reader, 0, offsetof(struct multipart, held));
    reader->rest = SPAN("");
    if (boundary.size == 0 || boundary.size > MULTIPART_BOUNDARY_MAX) {
        reader->error = "Content-Type names no multipart boundary of 1 to 70 bytes";
        return;
    }

    const char *end = span_put(span_put(reader->delimiter, SPAN("\n--")), boundary);
    reader->delimiter_size = (size_t)(end - reader->delimiter);
}

void multipart_feed(struct multipart *reader, struct span piece, bool is_last)
{
    reader->pending = piece;
    reader->copied = 0;
    reader->is_last_piece = is_last;
}

enum multipart_result multipart_next(struct multipart *reader, struct multipart_part *part)
{
    enum multipart_result result;

    if (reader->error != NULL)
        return MULTIPART_BAD;
    while ((result = read_rest(reader, part)) == MULTIPART_MORE && reader->pending.size > 0)
        take_pending(reader);
    if (result != MULTIPART_MORE)
        return result;
    if (has_seen_all(reader))
        return fail(reader, reader->stage < MULTIPART_IN_HEAD
                                ? "the multipart body does not contain its boundary"
                                : "the multipart body ends before its closing boundary");
    hold(reader);
    return MULTIPART_MORE;
}

size_t multipart_unescape(char *out, struct span name)
{
    size_t size = 0;

    while (name.size > 0) {
        int escaped = ascii_percent_value(name);

        if (escaped == '"' || escaped == '\r' || escaped == '\n') {
            out[size++] = (char)escaped;
            name = span_after(name, 3);
            continue;
        }
        if (span_starts_with(name, SPAN("\\\"")) || span_starts_with(name, SPAN("\\\\")))
            name = span_after(name, 1);
        out[size++] = name.data[0];
        name = span_after(name, 1);
    }
    return size;
}
