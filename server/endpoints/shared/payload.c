#include "server/endpoints/shared/payload.h"

#include <limits.h>

#include "proto/http_head.h"
#include "proto/media_type.h"
#include "proto/multipart.h"
#include "proto/utf8.h"
#include "server/base/macros.h"
#include "server/config/config.h"
#include "server/endpoints/shared/zlib_memory.h"
#include "server/handler/failure.h"

#define FORM_MAX_BYTES ((size_t)INT32_MAX - 1)
#define PART_NAME_MAX_BYTES 1024

/* ---- Content-Encoding ---- */

#define MAX_RATIO 1032 /* of deflate: 258 bytes from two bits */
#define SCRATCH_BYTES 16384

enum coding {
    AS_SENT,
    GZIP,
    DEFLATE,
};

static enum coding coding_of(struct span fields)
{
    struct span list;
    struct span item;
    struct span name = SPAN("");

    while (http_field_find(&fields, SPAN("Content-Encoding"), &list)) {
        while (span_next_item(&list, ',', &item)) {
            if (span_equals_nocase(item, SPAN("identity")))
                continue;
            if (name.size > 0)
                return AS_SENT;
            name = item;
        }
    }
    if (span_equals_nocase(name, SPAN("gzip")) || span_equals_nocase(name, SPAN("x-gzip")))
        return GZIP;
    return span_equals_nocase(name, SPAN("deflate")) ? DEFLATE : AS_SENT;
}

/* The most that a body with these header lines can unpack to; 0 if it would be left as it is. */
static uint64_t unpack_most_bytes(const struct config *config, struct span fields,
                                  uint64_t body_size)
{
    uint64_t limit = config->max_body_bytes;

    if (coding_of(fields) == AS_SENT)
        return 0;
    return body_size > limit / MAX_RATIO ? limit : body_size * MAX_RATIO;
}

/* Some clients send deflate without its zlib wrapper (RFC 9110 8.4.1.2). */
static int window_bits(enum coding coding, struct span packed)
{
    const uint8_t *bytes = (const uint8_t *)packed.data;

    if (coding == GZIP)
        return MAX_WBITS + ZLIB_GZIP_WRAPPER;
    if (packed.size >= 2 && (bytes[0] & 15) == Z_DEFLATED && (bytes[0] << 8 | bytes[1]) % 31 == 0)
        return MAX_WBITS;
    return -MAX_WBITS;
}

/* Unpacks into `out`, or only counts if that is NULL, until the size exceeds `limit`. Returns
 * zlib's last result. `out` has room for one byte more than that. */
static int run(z_stream *stream, struct span packed, char *out, size_t limit, size_t *size)
{
    Bytef scratch[SCRATCH_BYTES];
    int result = Z_STREAM_END;

    /* A gzip body may be several streams, one after another (RFC 1952 2.2). */
    for (*size = 0; *size <= limit;) {
        if (result == Z_STREAM_END && packed.size > 0)
            inflateReset(stream);
        else if (result != Z_OK)
            break;

        uInt given = (uInt)MIN(packed.size, UINT_MAX);
        uInt room = out != NULL ? (uInt)MIN(limit + 1 - *size, UINT_MAX) : sizeof(scratch);
        stream->next_in = (const Bytef *)packed.data;
        stream->avail_in = given;
        stream->next_out = out != NULL ? (Bytef *)out + *size : scratch;
        stream->avail_out = room;
        result = inflate(stream, Z_NO_FLUSH);
        packed = span_after(packed, given - stream->avail_in);
        *size += room - stream->avail_out;
    }
    return result;
}

/* Counting first takes twice the time, and exactly the memory that is needed. */
static bool unpack(tpoold_request_t *request, z_stream *stream, struct span *body)
{
    size_t limit = request_config(request)->max_body_bytes;
    size_t size;
    int result = run(stream, *body, NULL, limit, &size);

    if (size > limit) {
        tpoold_error(request, 413, "the body unpacks to more than %zu bytes (--max-body)", limit);
        return false;
    }
    if (result != Z_STREAM_END) {
        tpoold_error(request, 400, "the body is not in its Content-Encoding: %s",
                     stream->msg != NULL ? stream->msg : "it ends too soon");
        return false;
    }

    char *plain = request_alloc(request, size + 1);
    if (plain == NULL || run(stream, *body, plain, size, &size) != Z_STREAM_END)
        return false;
    *body = (struct span){plain, size};
    return true;
}

/* Gives the body, as it was sent if it has no coding, another one, or several. False once it has
 * made the reply: a 400 for a corrupt body, or a 413 for one that grows too large. */
static bool unpack_body(tpoold_request_t *request, struct span *body)
{
    *body = request_body(request);

    enum coding coding = body->size > 0 ? coding_of(request_fields(request)) : AS_SENT;
    if (coding == AS_SENT)
        return true;

    z_stream stream = zlib_memory_stream(request);
    return inflateInit2(&stream, window_bits(coding, *body)) == Z_OK &&
           unpack(request, &stream, body);
}

static void *take_from_arena(void *arena, unsigned count, unsigned size)
{
    return arena_alloc_zeroed(arena, (size_t)count * size);
}

bool payload_try_unpacking(struct arena *arena, struct span fields, size_t limit, struct span *body)
{
    enum coding coding = body->size > 0 ? coding_of(fields) : AS_SENT;
    if (coding == AS_SENT)
        return true;

    z_stream stream = {.zalloc = take_from_arena, .zfree = zlib_memory_leave, .opaque = arena};
    size_t size;
    if (inflateInit2(&stream, window_bits(coding, *body)) != Z_OK)
        return false;

    int result = run(&stream, *body, NULL, limit, &size);
    if (result != Z_STREAM_END || size > limit)
        return result != Z_MEM_ERROR;

    char *plain = arena_alloc(arena, size + 1);
    if (plain == NULL || run(&stream, *body, plain, size, &size) != Z_STREAM_END)
        return false;
    *body = (struct span){size > 0 ? plain : NULL, size};
    return true;
}

/* ---- Multipart ---- */

struct census {
    size_t values;
    size_t files;
    size_t name_bytes;
};

static struct span type_of_file(const struct multipart_part *part)
{
    return part->filename.data != NULL && utf8_is_valid(part->content_type) ? part->content_type
                                                                            : SPAN("");
}

/* False if some part would be lost: the body is malformed, or a part has no name, or headers of
 * great length. */
static bool count_parts(struct span type, struct span body, struct census *census)
{
    struct multipart reader;
    struct multipart_part part;
    enum multipart_result result;

    multipart_start(&reader, type);
    multipart_feed(&reader, body, true);
    while ((result = multipart_next(&reader, &part)) == MULTIPART_PART) {
        if (part.name.data == NULL || part.name.size > PART_NAME_MAX_BYTES ||
            type_of_file(&part).size > JSON_TYPE_MAX)
            return false;
        census->values += part.filename.data == NULL;
        census->files += part.filename.data != NULL;
        census->name_bytes += part.name.size;
    }
    return result == MULTIPART_END;
}

static void read_parts(tpoold_request_t *request, struct span type, struct census census,
                       struct payload *payload)
{
    char *names = request_alloc(request, census.name_bytes);
    struct multipart reader;
    struct multipart_part part;

    payload->form = fields_new(request, census.values);
    payload->files = fields_new(request, census.files);
    payload->file_types = request_alloc(request, census.files * sizeof(*payload->file_types));
    if (failure_noticed(request))
        return;

    multipart_start(&reader, type);
    multipart_feed(&reader, payload->data, true);
    while (multipart_next(&reader, &part) == MULTIPART_PART) {
        struct span name = {names, multipart_unescape(names, part.name)};
        bool is_file = part.filename.data != NULL;

        names += name.size;
        if (is_file)
            payload->file_types[payload->files.count] = type_of_file(&part);
        fields_add(is_file ? &payload->files : &payload->form, name, part.content);
    }
}

/* A name's copy may be as long as the name, so a part costs the most for its size either when it is
 * the shortest possible, or when it is all name. */
static uint64_t parts_bytes(struct span type, uint64_t body_size)
{
    size_t boundary_size = http_value_parameter(type, SPAN("boundary")).size;
    uint64_t parts = body_size / (strlen("--\nContent-Disposition:;name=\n") + boundary_size) + 1;

    return MAX(fields_bytes(parts) + parts * sizeof(struct span), body_size);
}

/* ---- The payload ---- */

static bool is_type(struct span type, struct span wanted)
{
    return span_equals_nocase(http_value_base(type), wanted);
}

bool payload_read(tpoold_request_t *request, struct payload *payload)
{
    if (!unpack_body(request, &payload->data))
        return false;
    if (payload->data.size == 0 || payload->data.size > FORM_MAX_BYTES)
        return true;

    struct span type = request_header(request, "Content-Type");
    struct census census = {0};
    if (is_type(type, SPAN(MEDIA_TYPE_FORM_URL)))
        payload->form = fields_from_form(request, payload->data, 0);
    else if (is_type(type, SPAN(MEDIA_TYPE_FORM_PARTS)) &&
             count_parts(type, payload->data, &census))
        read_parts(request, type, census, payload);
    else
        return true;

    payload->data = SPAN("");
    fields_link(&payload->form, request);
    fields_link(&payload->files, request);
    return !failure_noticed(request);
}

uint64_t payload_working_bytes(const struct config *config, struct span fields, uint64_t body_size)
{
    uint64_t unpacked = unpack_most_bytes(config, fields, body_size);
    uint64_t form_size = MIN(unpacked > 0 ? unpacked : body_size, FORM_MAX_BYTES);
    struct span type = SPAN("");

    http_field_find(&fields, SPAN("Content-Type"), &type);
    if (is_type(type, SPAN(MEDIA_TYPE_FORM_URL)))
        return unpacked + form_size + fields_bytes(form_size / strlen("a&") + 1);
    if (is_type(type, SPAN(MEDIA_TYPE_FORM_PARTS)))
        return unpacked + parts_bytes(type, form_size);
    return unpacked;
}
