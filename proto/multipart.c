#include "proto/multipart.h"

#include "proto/ascii.h"
#include "proto/http_head.h"
#include "proto/http_reply.h"

/* `after` follows a boundary. If that ends its line, moves the reader past it. If not, the
 * boundary was only the start of some longer text. */
static bool pass_boundary(struct multipart *reader, struct span after, bool *bare_lf)
{
    if (span_starts_with(after, SPAN("--"))) {
        reader->ended = true;
        return true;
    }
    while (after.size > 0 && ascii_is_blank(after.data[0]))
        after = span_after(after, 1);
    *bare_lf = span_starts_with(after, SPAN("\n"));
    if (!*bare_lf && !span_starts_with(after, SPAN("\r\n")))
        return false;
    reader->rest = span_after(after, *bare_lf ? 1 : 2);
    return true;
}

/* Returns the LF before the next boundary line, and moves the reader past that line; or NULL. */
static const char *find_boundary(struct multipart *reader, bool *bare_lf)
{
    struct span rest = reader->rest;

    while (rest.size > 0) {
        const char *found = memmem(rest.data, rest.size, reader->delimiter, reader->delimiter_size);

        if (found == NULL)
            break;
        rest = span_between(found + reader->delimiter_size, rest.data + rest.size);
        if (pass_boundary(reader, rest, bare_lf))
            return found;
    }
    return NULL;
}

static bool skip_preamble(struct multipart *reader)
{
    struct span opening = {reader->delimiter + 1, reader->delimiter_size - 1};

    if (span_starts_with(reader->rest, opening) &&
        pass_boundary(reader, span_after(reader->rest, opening.size), &reader->bare_lf))
        return true;
    return find_boundary(reader, &reader->bare_lf) != NULL;
}

void multipart_start(struct multipart *reader, struct span content_type, struct span body)
{
    struct span boundary = http_value_parameter(content_type, SPAN("boundary"));

    *reader = (struct multipart){.rest = body};
    if (boundary.size == 0 || boundary.size > MULTIPART_BOUNDARY_MAX) {
        reader->error = "Content-Type names no multipart boundary of 1 to 70 bytes";
        return;
    }

    const char *end = http_put(http_put(reader->delimiter, SPAN("\n--")), boundary);
    reader->delimiter_size = (size_t)(end - reader->delimiter);
    if (!skip_preamble(reader))
        reader->error = "the multipart body does not contain its boundary";
}

static bool read_part(struct span text, struct multipart_part *part)
{
    struct http_field field;

    *part = (struct multipart_part){0};
    while (http_field_next(&text, &field)) {
        if (field.value.data == NULL)
            return false;
        if (span_equals_nocase(field.name, SPAN("Content-Type"))) {
            part->content_type = field.value;
        } else if (span_equals_nocase(field.name, SPAN("Content-Disposition"))) {
            part->name = http_value_parameter(field.value, SPAN("name"));
            part->filename = http_value_parameter(field.value, SPAN("filename"));
        }
    }
    part->content = text.data != NULL ? text : SPAN("");
    return true;
}

static enum multipart_result fail(struct multipart *reader, const char *cause)
{
    reader->error = cause;
    return MULTIPART_BAD;
}

enum multipart_result multipart_next(struct multipart *reader, struct multipart_part *part)
{
    const char *start = reader->rest.data;
    bool bare_lf;

    if (reader->error != NULL)
        return MULTIPART_BAD;
    if (reader->ended)
        return MULTIPART_END;

    const char *end = find_boundary(reader, &bare_lf);
    if (end == NULL)
        return fail(reader, "the multipart body ends before its closing boundary");
    if (!reader->bare_lf && end > start && end[-1] == '\r')
        end--;
    if (!read_part(span_between(start, end), part))
        return fail(reader, "a header line of a multipart body has no colon");
    return MULTIPART_PART;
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
