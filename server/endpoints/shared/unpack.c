#include "server/endpoints/shared/unpack.h"

#include <limits.h>

#include "proto/http_head.h"
#include "server/base/macros.h"
#include "server/endpoints/shared/zlib_memory.h"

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

uint64_t unpack_most_bytes(struct span fields, uint64_t body_size, uint64_t limit)
{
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

static void *take_from_arena(void *arena, unsigned count, unsigned size)
{
    return arena_alloc_zeroed(arena, (size_t)count * size);
}

/* Counting first takes twice the time, and exactly the memory that is needed. */
struct unpacked unpack(struct arena *arena, struct span fields, struct span body, size_t limit)
{
    enum coding coding = body.size > 0 ? coding_of(fields) : AS_SENT;
    if (coding == AS_SENT)
        return (struct unpacked){UNPACK_DONE, body};

    z_stream stream = {.zalloc = take_from_arena, .zfree = zlib_memory_leave, .opaque = arena};
    size_t size = 0;
    int result = inflateInit2(&stream, window_bits(coding, body));

    if (result == Z_OK)
        result = run(&stream, body, NULL, limit, &size);
    if (size > limit)
        return (struct unpacked){UNPACK_TOO_LARGE, body};
    if (result != Z_STREAM_END)
        return (struct unpacked){result == Z_MEM_ERROR ? UNPACK_NO_MEMORY : UNPACK_CORRUPT, body,
                                 stream.msg != NULL ? stream.msg : "it ends too soon"};

    char *plain = arena_alloc(arena, size + 1);
    if (plain == NULL || run(&stream, body, plain, size, &size) != Z_STREAM_END)
        return (struct unpacked){UNPACK_NO_MEMORY, body};
    return (struct unpacked){UNPACK_DONE, {plain, size}};
}
