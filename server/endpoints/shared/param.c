#include "server/endpoints/shared/param.h"

#include <inttypes.h>

#include "proto/ascii.h"
#include "proto/http_reply.h"
#include "server/base/macros.h"
#include "server/config/config.h"
#include "server/config/units.h"
#include "server/handler/dry_run.h"

#define SHOWN_BYTES 100 /* of a bad name */
#define SHORT_NAME_BYTES 4

struct span param_decode(tpoold_request_t *request, struct span text, enum url_part part)
{
    if (!url_is_encoded(text))
        return text.size > 0 ? text : SPAN("");

    char *decoded = request_alloc(request, text.size);
    if (decoded == NULL)
        return SPAN("");
    return (struct span){decoded, url_decode(decoded, text, part)};
}

struct span param_keep(tpoold_request_t *request, struct span text)
{
    if (dry_run_of(request) == NULL)
        return text;

    char *copy = dry_run_alloc(request, text.size);
    return copy != NULL ? span_between(copy, span_put(copy, text)) : SPAN("");
}

bool param_next(tpoold_request_t *request, struct span *rest, struct url_pair *pair)
{
    if (!url_next_pair(rest, pair))
        return false;
    pair->name = param_decode(request, pair->name, URL_FORM);
    pair->value = param_decode(request, pair->value, URL_FORM);
    return true;
}

static struct param from_path(tpoold_request_t *request, const char *name, struct span text)
{
    return (struct param){
        .request = request, .name = name, .text = param_decode(request, text, URL_PATH)};
}

struct param param_from_segment(tpoold_request_t *request, const char *name, unsigned index)
{
    struct span rest = request_subpath(request);

    for (; index > 0; index--)
        span_cut(&rest, '/');
    return from_path(request, name, span_cut(&rest, '/'));
}

struct param param_from_subpath(tpoold_request_t *request, const char *name)
{
    return from_path(request, name, request_subpath(request));
}

/* One slip away: two letters swapped, or one dropped, added or changed. In a short name the last
 * two make other words, which are a client's own: "speed" for "seed", or "mode" for "code". */
static bool is_near_miss(struct span written, struct span name)
{
    bool is_long = name.size > SHORT_NAME_BYTES;

    while (written.size > 0 && name.size > 0 && ascii_lower(written.data[0]) == name.data[0]) {
        written = span_after(written, 1);
        name = span_after(name, 1);
    }
    if (written.size + 1 == name.size)
        return span_equals_nocase(written, span_after(name, 1));
    if (written.size == name.size + 1)
        return is_long && span_equals_nocase(span_after(written, 1), name);
    if (written.size != name.size || name.size == 0)
        return false;
    if (span_equals_nocase(span_after(written, 1), span_after(name, 1)))
        return is_long;
    return ascii_lower(written.data[0]) == name.data[1] &&
           ascii_lower(written.data[1]) == name.data[0] &&
           span_equals_nocase(span_after(written, 2), span_after(name, 2));
}

struct param param_from_query(tpoold_request_t *request, const char *name)
{
    struct param param = {.request = request, .name = name};
    struct span rest = dry_run_params_for(request, (struct dry_run_name){name, false});
    struct url_pair pair;

    while (param.text.data == NULL && url_next_pair(&rest, &pair)) {
        struct span written = param_decode(request, pair.name, URL_FORM);

        if (pair.value.size > 0 && span_equals_nocase(written, span_of(name)))
            param.text = param_decode(request, pair.value, URL_FORM);
        else if (pair.value.size > 0 && is_near_miss(written, span_of(name)))
            param.near_miss = written;
    }
    return param;
}

static const char *printable(struct span name, char shown[SHOWN_BYTES + 1])
{
    size_t size = MIN(name.size, SHOWN_BYTES);

    for (size_t i = 0; i < size; i++)
        shown[i] = (char)(name.data[i] >= ' ' && name.data[i] <= '~' ? name.data[i] : '?');
    shown[size] = '\0';
    return shown;
}

bool param_may_default(struct param param)
{
    char shown[SHOWN_BYTES + 1];

    if (param.near_miss.size == 0)
        return true;
    tpoold_error(param.request, 400, "there is no parameter \"%s\"; did you mean \"%s\"?",
                 printable(param.near_miss, shown), param.name);
    return false;
}

bool param_refuse(struct param param, const char *expected)
{
    tpoold_error(param.request, 400, "%s must be %s", param.name, expected);
    return false;
}

bool param_count(struct param param, uint64_t min, uint64_t max, uint64_t *count)
{
    if (param.text.data == NULL)
        return param_may_default(param);

    struct span text = span_trim(param.text);
    if (units_parse_count(text, count) && *count >= min && *count <= max)
        return true;
    tpoold_error(param.request, 400, "%s must be a whole number from %" PRIu64 " to %" PRIu64,
                 param.name, min, max);
    return false;
}

bool param_check_name(tpoold_request_t *request, const char *kind, struct span name)
{
    if (http_is_field_name(name))
        return true;

    char shown[SHOWN_BYTES + 1];
    tpoold_error(request, 400, "\"%s\" cannot be the name of a %s", printable(name, shown), kind);
    return false;
}

static uint64_t longest_wait_ns(const tpoold_request_t *request)
{
    uint64_t max_ns = request_config(request)->max_delay_ns;

    return max_ns > 0 ? max_ns : UINT64_MAX;
}

bool param_check_wait(tpoold_request_t *request, const char *name, uint64_t ns)
{
    uint64_t max_ns = longest_wait_ns(request);
    char limit[UNITS_TEXT_SIZE];

    if (ns <= max_ns)
        return true;
    tpoold_error(request, 400, "%s must be at most %s (--max-delay)", name,
                 units_format_duration(max_ns, limit));
    return false;
}

bool param_duration(struct param param, uint64_t *ns)
{
    struct span text = span_trim(param.text);

    if (text.data == NULL) {
        *ns = MIN(*ns, longest_wait_ns(param.request));
        return param_may_default(param);
    }
    if (!units_parse_duration(text, ns))
        return param_refuse(param, "a length of time, such as 250us, 20ms or 1.5s");
    return param_check_wait(param.request, param.name, *ns);
}

bool param_delay_and_duration(tpoold_request_t *request, uint64_t *delay_ns, uint64_t *duration_ns)
{
    struct param duration = param_from_query(request, "duration");

    if (!param_duration(param_from_query(request, "delay"), delay_ns))
        return false;
    *duration_ns = MIN(*duration_ns, longest_wait_ns(request) - *delay_ns);
    return param_duration(duration, duration_ns) &&
           param_check_wait(request, "delay plus duration", *delay_ns + *duration_ns);
}

static bool is_one_of(struct span text, struct span words)
{
    struct span word;

    while (span_next_item(&words, ' ', &word)) {
        if (span_equals_nocase(span_trim(text), word))
            return true;
    }
    return false;
}

bool param_flag(struct param param, bool *flag)
{
    if (param.text.data == NULL)
        return param_may_default(param);

    *flag = is_one_of(param.text, SPAN("true t 1"));
    return *flag || is_one_of(param.text, SPAN("false f 0")) ||
           param_refuse(param, "true or false");
}

bool param_seed(struct param param, uint64_t *seed)
{
    bool negative = span_take_prefix(&param.text, SPAN("-"));

    if (!param_count(param, 0, UINT64_MAX, seed))
        return false;
    if (negative)
        *seed = -*seed;
    return true;
}
