/* Endpoints that generate as many bytes as they are asked for. */
#include <inttypes.h>
#include <stdio.h>

#include "server/base/clock.h"
#include "server/base/macros.h"
#include "server/endpoints/flow.h"
#include "server/endpoints/random.h"
#include "server/endpoints/routes.h"
#include "server/endpoints/status.h"

#define MAX_BYTES (UINT64_C(16) << 30)
#define MAX_CHUNK_BYTES (UINT64_C(1) << 20)
#define DEFAULT_CHUNK_BYTES (UINT64_C(10) << 10)

static bool read_chunk_size(tpoold_request_t *request, struct flow *flow)
{
    flow->piece_size = DEFAULT_CHUNK_BYTES;
    return param_count(param_from_query(request, "chunk_size"), 1, MAX_CHUNK_BYTES,
                       &flow->piece_size);
}

static bool read_seed(tpoold_request_t *request, uint64_t *seed)
{
    struct param param = param_from_query(request, "seed");
    bool negative = span_starts_with(param.text, SPAN("-"));

    *seed = random_next();
    param.text = span_after(param.text, negative);
    if (!param_count(param, 0, UINT64_MAX, seed))
        return false;
    if (negative)
        *seed = -*seed;
    return true;
}

static void send_random(tpoold_request_t *request, struct flow *flow)
{
    flow->fill = random_fill;
    flow->status = 200;
    if (param_count(param_from_path(request, "n"), 0, MAX_BYTES, &flow->size) &&
        read_seed(request, &flow->seed))
        flow_start(request, flow);
}

void bytes_random(tpoold_request_t *request)
{
    send_random(request, &(struct flow){.piece_size = FLOW_STEP_BYTES});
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

    if (!param_count(param, STATUS_MIN, STATUS_MAX, &code))
        return false;
    *status = (int)code;
    return status_allows_content(*status) || param_refuse(param, "a status that has a body");
}

void bytes_drip(tpoold_request_t *request)
{
    struct flow flow = {
        .fill = fill_stars, .size = 10, .piece_size = 1, .duration_ns = 2 * NS_PER_S};

    if (param_count(param_from_query(request, "numbytes"), 1, MAX_BYTES, &flow.size) &&
        read_drip_status(request, &flow.status) &&
        param_duration(param_from_query(request, "duration"), &flow.duration_ns) &&
        param_duration(param_from_query(request, "delay"), &flow.delay_ns) &&
        param_check_wait(request, "delay plus duration", flow.delay_ns + flow.duration_ns))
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

/* Narrows the flow to the range that `header` asks for; false if that holds none of it. Anything
 * but one range of bytes is ignored, as RFC 9110 14.2 allows. */
static bool select_range(struct span header, struct flow *flow)
{
    struct span unit = span_trim(span_cut(&header, '='));
    struct span from = span_trim(span_cut(&header, '-'));
    struct span to = span_trim(header);
    uint64_t first = 0;
    uint64_t last = flow->size - 1;

    if (!span_equals_nocase(unit, SPAN("bytes")) || header.data == NULL ||
        (from.size > 0 && !span_to_number(from, &first)) ||
        (to.size > 0 && !span_to_number(to, &last)))
        return true;

    if (from.size == 0 && to.size > 0) { /* the last so many */
        first = last < flow->size ? flow->size - last : 0;
        last = flow->size - 1;
    }
    last = MIN(last, flow->size - 1); /* RFC 9110 14.1.2 */
    if (first > last)
        return false;
    flow->offset = first;
    flow->size = last - first + 1;
    return true;
}

static void send_range(tpoold_request_t *request, struct flow *flow)
{
    uint64_t total = flow->size;
    char text[80];

    if (select_range(request_header(request, "Range"), flow)) {
        snprintf(text, sizeof(text), "bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64, flow->offset,
                 flow->offset + flow->size - 1, total);
        flow->status = flow->size < total ? 206 : 200;
        flow->duration_ns =
            (uint64_t)((double)flow->duration_ns * (double)flow->size / (double)total);
        flow_start(request, flow);
    } else {
        snprintf(text, sizeof(text), "bytes */%" PRIu64, total);
        tpoold_set_status(request, 416);
    }
    tpoold_add_header(request, "Content-Range", text);
    tpoold_add_header(request, "Accept-Ranges", "bytes");
    snprintf(text, sizeof(text), "range%" PRIu64, total);
    tpoold_add_header(request, "ETag", text);
}

void bytes_range(tpoold_request_t *request)
{
    struct flow flow = {.fill = fill_alphabet};

    if (param_count(param_from_path(request, "n"), 1, MAX_BYTES, &flow.size) &&
        read_chunk_size(request, &flow) &&
        param_duration(param_from_query(request, "duration"), &flow.duration_ns))
        send_range(request, &flow);
}
