/* httpbin's endpoints that describe the request, or a part of it. */
#include <assert.h>
#include <inttypes.h>

#include "server/endpoints/httpbin/httpbin.h"
#include "server/endpoints/shared/describe.h"
#include "server/endpoints/shared/flow.h"
#include "server/endpoints/shared/headers.h"
#include "server/endpoints/shared/param.h"
#include "server/endpoints/shared/zlib_memory.h"

void inspect_get(tpoold_request_t *request)
{
    describe_reply(request, DESCRIBE_GET);
}

void inspect_body(tpoold_request_t *request)
{
    describe_reply(request, DESCRIBE_POST);
}

void inspect_anything(tpoold_request_t *request)
{
    describe_reply(request, DESCRIBE_POST | DESCRIBE_METHOD);
}

void inspect_headers(tpoold_request_t *request)
{
    describe_reply(request, DESCRIBE_HEADERS);
}

void inspect_ip(tpoold_request_t *request)
{
    describe_reply(request, DESCRIBE_ORIGIN);
}

void inspect_user_agent(tpoold_request_t *request)
{
    struct fields headers = headers_read(request);
    struct span agent = fields_find(&headers, SPAN("User-Agent"));
    struct json json;

    json_begin(&json, request);
    json_name(&json, "user-agent");
    if (agent.data != NULL)
        json_latin1(&json, agent);
    else
        json_null(&json);
    json_end(&json);
}

/* ---- In a content coding, whatever the client accepts ---- */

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

void inspect_gzip(tpoold_request_t *request)
{
    send_coded(request, "gzip", "gzipped", ZLIB_GZIP_WRAPPER);
}

void inspect_deflate(tpoold_request_t *request)
{
    send_coded(request, "deflate", "deflated", 0);
}

/* ---- /stream/N: N times, as numbered lines of JSON ---- */

#define MAX_LINES 1000000

/* Each of the first lines is a chunk of its own, as from httpbin. Later ones share chunks. */
#define LONE_LINES 100

struct lines {
    uint64_t count;
    uint64_t sent;
    size_t opening_size;
    char opening[]; /* what every line has, up to the value of "id" */
};

static void send_lines(tpoold_request_t *request, void *state)
{
    struct lines *lines = state;
    if (lines->sent == lines->count || tpoold_cancelled(request))
        return;

    struct buffer *body = reply_body(request);
    do {
        buffer_append(body, lines->opening, lines->opening_size);
        tpoold_printf(request, ":%" PRIu64 "}\n", lines->sent++);
    } while (lines->sent > LONE_LINES && lines->sent < lines->count &&
             body->size < FLOW_PIECE_BYTES && !body->failed);
    tpoold_continue(request, send_lines, lines, 0);
}

static struct lines *prepare_lines(tpoold_request_t *request, uint64_t count)
{
    struct json json;

    json_begin(&json, request);
    describe_members(&json, DESCRIBE_GET);
    json_name(&json, "id");

    struct lines *lines = tpoold_alloc(request, sizeof(*lines) + json.out->size);
    if (lines == NULL || json.out->failed)
        return NULL;
    lines->count = count;
    lines->opening_size = json.out->size;
    memcpy(lines->opening, json.out->data, json.out->size);
    buffer_clear(json.out);
    return lines;
}

void inspect_stream(tpoold_request_t *request)
{
    uint64_t count = 0;
    if (!param_count(param_from_path(request, "n"), 0, MAX_LINES, &count))
        return;

    struct lines *lines = prepare_lines(request, count);
    if (lines != NULL)
        send_lines(request, lines);
}
