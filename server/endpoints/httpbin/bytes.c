/* Endpoints that generate as many bytes as they are asked for. */
#include <inttypes.h>
#include <stdio.h>

#include "proto/http_conditional.h"
#include "proto/http_reply.h"
#include "server/base/clock.h"
#include "server/base/macros.h"
#include "server/endpoints/httpbin/httpbin.h"
#include "server/endpoints/shared/chosen.h"
#include "server/endpoints/shared/flow.h"
#include "server/endpoints/shared/param.h"
#include "server/endpoints/shared/random.h"

#define MAX_CHUNK_BYTES (UINT64_C(1) << 20)
#define DEFAULT_CHUNK_BYTES (UINT64_C(10) << 10)

static bool read_chunk_size(tpoold_request_t *request, struct flow *flow)
{
    flow->piece_size = DEFAULT_CHUNK_BYTES;
    return param_count(param_from_query(request, "chunk_size"), 1, MAX_CHUNK_BYTES,
                       &flow->piece_size);
}

static void send_random(tpoold_request_t *request, struct flow *flow)
{
    struct param seed = param_from_query(request, "seed");

    flow->fill = seed.text.size > 0 ? random_fill : random_fill_fast;
    flow->seed = random_next();
    flow->status = 200;
    if (param_count(param_from_path(request, "n"), 0, FLOW_MAX_BYTES, &flow->size) &&
        param_seed(seed, &flow->seed))
        flow_start(request, flow);
}

void bytes_random(tpoold_request_t *request)
{
    send_random(request, &(struct flow){.piece_size = FLOW_PIECE_BYTES});
}

void bytes_chunked(tpoold_request_t *request)
{
    struct flow flow = {.chunked = true};

    if (read_chunk_size(request, &flow))
        send_random(request, &flow);
}

static void fill_stars(char *out, size_t size, uint64_t seed, uint64_t offset)
{
    (void)seed;
    (void)offset;
    memset(out, '*', size);
}

static bool read_drip_status(tpoold_request_t *request, int *status)
{
    struct param param = param_from_query(request, "code");
    uint64_t code = 200;

    if (!param_count(param, HTTP_STATUS_MIN, HTTP_STATUS_MAX, &code))
        return false;
    *status = (int)code;
    return chosen_status_allows_content(*status) || param_refuse(param, "a status that has a body");
}

void bytes_drip(tpoold_request_t *request)
{
    struct flow flow = {
        .fill = fill_stars, .size = 10, .piece_size = 1, .duration_ns = 2 * NS_PER_S};

    if (param_count(param_from_query(request, "numbytes"), 1, FLOW_MAX_BYTES, &flow.size) &&
        read_drip_status(request, &flow.status) &&
        param_delay_and_duration(request, &flow.delay_ns, &flow.duration_ns))
        flow_start(request, &flow);
}

static void fill_alphabet(char *out, size_t size, uint64_t seed, uint64_t offset)
{
    enum {
        LETTERS = 26
    };
    size_t done = 0;

    (void)seed;
    for (; done < size && done < LETTERS; done++)
        out[done] = (char)('a' + (offset + done) % LETTERS);
    for (; done < size; done *= 2)
        memcpy(out + done, out, MIN(done, size - done));
}

static void send_range(tpoold_request_t *request, struct flow *flow)
{
    char etag[32];
    char range[HTTP_CONTENT_RANGE_MAX];

    snprintf(etag, sizeof(etag), "\"range%" PRIu64 "\"", flow->size);
    struct http_resource letters = {
        .etag = span_of(etag), .size = flow->size, .serves_ranges = true};
    struct http_selection selection =
        http_select(&letters, request_method(request), request_fields(request), time(NULL));

    tpoold_set_status(request, selection.status);
    tpoold_add_header(request, "Accept-Ranges", "bytes");
    tpoold_add_header(request, "ETag", etag);
    if (selection.size > 0 || selection.status == 416) /* with a 200 too, as from httpbin */
        reply_add_header(
            request, SPAN("Content-Range"),
            span_between(range, http_put_content_range(range, selection, letters.size)));
    if (selection.size == 0)
        return;

    flow->status = selection.status;
    flow->offset = selection.offset;
    flow->size = selection.size;
    flow->duration_ns =
        (uint64_t)((double)flow->duration_ns * (double)flow->size / (double)letters.size);
    flow_start(request, flow);
}

void bytes_range(tpoold_request_t *request)
{
    struct flow flow = {.fill = fill_alphabet};

    if (param_count(param_from_path(request, "n"), 1, FLOW_MAX_BYTES, &flow.size) &&
        read_chunk_size(request, &flow) &&
        param_duration(param_from_query(request, "duration"), &flow.duration_ns))
        send_range(request, &flow);
}
