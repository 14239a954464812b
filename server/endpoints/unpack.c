#include "server/endpoints/unpack.h"

#include <limits.h>

#include "proto/http_head.h"
#include "server/base/macros.h"
#include "server/config/config.h"
#include "server/endpoints/zlib_memory.h"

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

uint64_t unpack_most_bytes(const struct config *config, struct span fields, uint64_t body_size)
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

bool unpack_body(tpoold_request_t *request, struct span *body)
{
    *body = request_body(request);

    enum coding coding = body->size > 0 ? coding_of(request_fields(request)) : AS_SENT;
    if (coding == AS_SENT)
        return true;

    z_stream stream = zlib_memory_stream(request);
    return inflateInit2(&stream, window_bits(coding, *body)) == Z_OK &&
           unpack(request, &stream, body);
}
