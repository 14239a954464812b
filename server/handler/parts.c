/* The fields and files of a form in a request's body. */
#include "proto/http_reply.h"
#include "proto/media_type.h"
#include "proto/multipart.h"
#include "proto/url.h"
#include "server/handler/builtin.h"
#include "server/handler/failure.h"

enum encoding {
    ENCODING_OTHER,
    ENCODING_URL,
    ENCODING_MULTIPART,
};

/* Where tpoold_next_part has got to. Its size does not grow with the number of parts. */
struct parts {
    enum encoding encoding;
    tpoold_part_t part;
    struct span pairs; /* of ENCODING_URL, yet to be given */

    struct multipart reader;
    bool wants_piece;
    uint64_t piece_start; /* in the body, of the last that it was fed */
    uint64_t fed;         /* where that ends */

    char text[]; /* the part's strings */
};

static enum encoding encoding_of(const tpoold_request_t *request)
{
    struct span type = http_value_base(request_header(request, "Content-Type"));
    struct span coding = request_header(request, "Content-Encoding");

    if (coding.size > 0 && !span_equals_nocase(coding, SPAN("identity")))
        return ENCODING_OTHER;
    if (span_equals_nocase(type, SPAN(MEDIA_TYPE_FORM_URL)))
        return ENCODING_URL;
    return span_equals_nocase(type, SPAN(MEDIA_TYPE_FORM_PARTS)) ? ENCODING_MULTIPART
                                                                 : ENCODING_OTHER;
}

static bool is_named(const struct multipart_part *part, struct span name)
{
    char plain[MULTIPART_HEAD_MAX];
    return span_equals((struct span){plain, multipart_unescape(plain, part->name)}, name);
}

static struct span find_part(tpoold_request_t *request, struct span name)
{
    struct multipart reader;
    struct multipart_part part;
    enum multipart_result result;

    multipart_start(&reader, request_header(request, "Content-Type"));
    multipart_feed(&reader, request_body(request), true);
    while ((result = multipart_next(&reader, &part)) == MULTIPART_PART) {
        if (part.filename.data == NULL && is_named(&part, name))
            return part.content;
    }
    if (result == MULTIPART_BAD)
        failure_refuse(request, FAILURE_INPUT, reader.error);
    return (struct span){NULL, 0};
}

const char *tpoold_form(tpoold_request_t *request, const char *name)
{
    enum encoding encoding = encoding_of(request);
    struct span value = {NULL, 0};

    if (failure_is_null(request, name, __func__))
        return "";
    if (request->state.message_type != TPOOLD_NO_MESSAGE)
        return NULL;
    if (request_streams_body(request))
        failure_blame(request, MISTAKE_CALL, "called tpoold_form on a streamed body");
    else if (encoding == ENCODING_URL)
        value = url_find(request_body(request), span_of(name));
    else if (encoding == ENCODING_MULTIPART)
        value = find_part(request, span_of(name));
    return request_string(request, value,
                          encoding == ENCODING_URL ? request_decode_form : request_decode_plain);
}

static struct parts *open_parts(tpoold_request_t *request)
{
    enum encoding encoding = encoding_of(request);
    struct span body = request_body(request);

    if (encoding != ENCODING_MULTIPART &&
        (encoding != ENCODING_URL || request_streams_body(request))) {
        failure_refuse(request, FAILURE_TYPE,
                       request_streams_body(request)
                           ? "the body must be multipart/form-data, uncompressed"
                           : "the body must be a form, uncompressed");
        return NULL;
    }

    /* The names of a head's fields leave room for its strings' NULs. */
    size_t text_size = encoding == ENCODING_URL ? body.size + 1 : MULTIPART_HEAD_MAX;
    struct parts *parts = request_alloc(request, sizeof(*parts) + text_size + 1);
    if (parts == NULL)
        return NULL;
    parts->encoding = encoding;
    parts->pairs = body;
    parts->wants_piece = true;
    parts->fed = 0;
    multipart_start(&parts->reader, request_header(request, "Content-Type"));
    return parts;
}

static bool next_pair(tpoold_request_t *request, struct parts *parts)
{
    struct url_pair pair;
    if (!url_next_pair(&parts->pairs, &pair))
        return false;

    size_t name_size = url_decode(parts->text, pair.name, URL_FORM);
    char *value = parts->text + name_size + 1;
    parts->part = (tpoold_part_t){
        .name = failure_end_string(request, parts->text, name_size),
        .data = value,
        .size = url_decode(value, pair.value, URL_FORM),
        .is_first = true,
        .is_last = true,
    };
    return true;
}

/* Makes a string of the `size` bytes at `*out`, and moves past it. */
static const char *end_string(tpoold_request_t *request, char **out, size_t size)
{
    const char *text = failure_end_string(request, *out, size);

    *out += size + 1;
    return text;
}

static void begin_part(tpoold_request_t *request, struct parts *parts,
                       const struct multipart_part *found)
{
    tpoold_part_t *part = &parts->part;
    char *out = parts->text;

    *part =
        (tpoold_part_t){.name = end_string(request, &out, multipart_unescape(out, found->name))};
    if (found->filename.data != NULL)
        part->filename = end_string(request, &out, multipart_unescape(out, found->filename));
    if (found->content_type.data != NULL) {
        span_put(out, found->content_type);
        part->type = end_string(request, &out, found->content_type.size);
    }
}

/* Gives the reader what it has not had of this step's piece. False if bytes have been lost: the
 * reader was not done with an earlier step's piece, or never saw it. */
static bool feed(tpoold_request_t *request, struct parts *parts)
{
    struct span piece = request_body(request);
    uint64_t start = request->state.body_offset;

    if (!parts->wants_piece)
        return parts->piece_start == start;
    if (parts->fed < start)
        return false;
    multipart_feed(&parts->reader, span_after(piece, parts->fed - start),
                   request_has_read_all(request));
    parts->piece_start = start;
    parts->fed = start + piece.size;
    return true;
}

static bool next_part(tpoold_request_t *request, struct parts *parts)
{
    struct multipart_part found;
    if (!feed(request, parts)) {
        failure_blame(request, MISTAKE_CALL, "left some of a step's parts unread");
        return false;
    }

    enum multipart_result result = multipart_next(&parts->reader, &found);
    parts->wants_piece = result != MULTIPART_PART;
    if (result == MULTIPART_BAD)
        failure_refuse(request, FAILURE_INPUT, parts->reader.error);
    if (result != MULTIPART_PART)
        return false;

    if (found.is_first)
        begin_part(request, parts, &found);
    parts->part.data = found.content.data;
    parts->part.size = found.content.size;
    parts->part.is_first = found.is_first;
    parts->part.is_last = found.is_last;
    return true;
}

const tpoold_part_t *tpoold_next_part(tpoold_request_t *request)
{
    if (request->state.parts == NULL)
        request->state.parts = open_parts(request);
    if (request->state.parts == NULL || tpoold_cancelled(request))
        return NULL;

    struct parts *parts = request->state.parts;
    bool has_part =
        parts->encoding == ENCODING_URL ? next_pair(request, parts) : next_part(request, parts);
    return has_part && !failure_noticed(request) ? &parts->part : NULL;
}
