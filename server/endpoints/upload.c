/* /upload: hashes a body of any size as it arrives, and keeps none of it. */
#include "server/base/clock.h"
#include "server/config/units.h"
#include "server/endpoints/endpoints.h"
#include "server/endpoints/shared/hash.h"
#include "server/endpoints/shared/param.h"
#include "server/json/json.h"

struct upload {
    struct hash hash;
    uint64_t bytes;
    size_t bytes_per_s; /* 0: as fast as they come */
    uint64_t started_ns;
};

/* The schedule counts from the start, so that the lateness of steps does not add up. */
static uint64_t pause_ns(const struct upload *upload)
{
    if (upload->bytes_per_s == 0)
        return 0;

    double due_ns = (double)upload->bytes * NS_PER_S / (double)upload->bytes_per_s;
    double early_ns = due_ns - (double)(clock_now_ns() - upload->started_ns);
    return early_ns > 0 ? (uint64_t)early_ns : 0;
}

static void answer(tpoold_request_t *request, struct upload *upload)
{
    char hex[HASH_HEX_MAX];
    struct json json;

    json_begin(&json, request);
    json_number_member(&json, "bytes", upload->bytes);
    json_name(&json, "sha256");
    json_utf8(&json, hash_finish(&upload->hash, hex));
    json_end(&json);
}

static void step(tpoold_request_t *request, void *state)
{
    struct upload *upload = state;
    struct span piece = request_body(request);

    if (tpoold_cancelled(request))
        return;
    hash_add(&upload->hash, piece);
    upload->bytes += piece.size;

    uint64_t wait_ns = pause_ns(upload);
    if (wait_ns > 0)
        tpoold_continue(request, step, upload, wait_ns);
    else if (!tpoold_read(request, step, upload) && !tpoold_cancelled(request))
        answer(request, upload);
}

static bool read_rate(struct param rate, size_t *bytes_per_s)
{
    struct span text = span_trim(rate.text);

    if (text.data == NULL)
        return param_may_default(rate);
    return (units_parse_size(text, bytes_per_s) && *bytes_per_s > 0) ||
           param_refuse(rate, "a number of bytes above 0, such as 4096, 64k or 1M");
}

void upload_hash(tpoold_request_t *request)
{
    struct upload *upload = tpoold_alloc(request, sizeof(*upload));

    if (upload == NULL || !read_rate(param_from_query(request, "rate"), &upload->bytes_per_s))
        return;
    hash_start(&upload->hash, &nettle_sha256);
    upload->started_ns = clock_now_ns();
    step(request, upload);
}
