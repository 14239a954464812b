/* Endpoints whose reply has a content coding, whatever the client accepts. */
#include <assert.h>

#include "server/endpoints/describe.h"
#include "server/endpoints/routes.h"
#include "server/endpoints/zlib_memory.h"

/* The text is a few headers. These need 20 KiB, where zlib's defaults need 260. */
#define WINDOW_BITS 11
#define MEMORY_LEVEL 3

/* zlib can fail only for lack of memory, which has failed the request. */
static void compress_body(tpoold_request_t *request, struct buffer *body, int wrapper)
{
    z_stream stream = zlib_memory_stream(request);

    if (body->failed || deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, WINDOW_BITS + wrapper,
                                     MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        return;

    stream.next_in = (const Bytef *)body->data;
    stream.avail_in = (uInt)body->size;
    stream.avail_out = (uInt)deflateBound(&stream, body->size);
    Bytef *packed = stream.next_out = request_alloc(request, stream.avail_out);
    if (packed != NULL) {
        int result = deflate(&stream, Z_FINISH);
        assert(result == Z_STREAM_END);
        buffer_clear(body);
        buffer_append(body, packed, stream.total_out);
    }
}

static void send_coded(tpoold_request_t *request, const char *coding, const char *member,
                       int wrapper)
{
    struct json json;

    tpoold_add_header(request, "Content-Encoding", coding);
    json_begin(&json, request);
    json_name(&json, member);
    json_bool(&json, true);
    describe_members(&json, DESCRIBE_HEADERS | DESCRIBE_METHOD | DESCRIBE_ORIGIN);
    json_end(&json);
    compress_body(request, json.out, wrapper);
}

void coding_gzip(tpoold_request_t *request)
{
    send_coded(request, "gzip", "gzipped", ZLIB_GZIP_WRAPPER);
}

void coding_deflate(tpoold_request_t *request)
{
    send_coded(request, "deflate", "deflated", 0);
}
