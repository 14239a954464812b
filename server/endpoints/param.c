#include "server/endpoints/param.h"

#include <inttypes.h>

#include "proto/http_reply.h"
#include "server/base/macros.h"
#include "server/config/config.h"
#include "server/config/units.h"

#define SHOWN_BYTES 100 /* of a bad name */

static bool is_encoded(struct span text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '%' || text.data[i] == '+')
            return true;
    }
    return false;
}

struct span param_decode(tpoold_request_t *request, struct span text, enum url_part part)
{
    if (!is_encoded(text))
        return text.size > 0 ? text : SPAN("");

    char *decoded = request_alloc(request, text.size);
    if (decoded == NULL)
        return SPAN("");
    return (struct span){decoded, url_decode(decoded, text, part)};
}

bool param_next(tpoold_request_t *request, struct span *rest, struct url_pair *pair)
{
    if (!url_next_pair(rest, pair))
        return false;
    pair->name = param_decode(request, pair->name, URL_FORM);
    pair->value = param_decode(request, pair->value, URL_FORM);
    return true;
}

struct param param_from_path(tpoold_request_t *request, const char *name)
{
    return (struct param){request, name, param_decode(request, request_subpath(request), URL_PATH)};
}

struct param param_from_query(tpoold_request_t *request, const char *name)
{
    struct span rest = request_params(request);
    struct url_pair pair;

    while (url_next_pair(&rest, &pair)) {
        if (span_equals_nocase(param_decode(request, pair.name, URL_FORM), span_of(name)))
            return (struct param){request, name, param_decode(request, pair.value, URL_FORM)};
    }
    return (struct param){request, name, {NULL, 0}};
}

bool param_two_segments(tpoold_request_t *request, const char *usage, struct url_pair *segments)
{
    struct span rest = request_subpath(request);
    struct span first = span_cut(&rest, '/');
    struct span second = span_cut(&rest, '/');

    if (first.size == 0 || second.size == 0 || rest.data != NULL) {
        tpoold_error(request, 400, "the path must end in /%s", usage);
        return false;
    }
    segments->name = param_decode(request, first, URL_PATH);
    segments->value = param_decode(request, second, URL_PATH);
    return true;
}

bool param_refuse(struct param param, const char *expected)
{
    tpoold_error(param.request, 400, "%s must be %s", param.name, expected);
    return false;
}

bool param_count(struct param param, uint64_t min, uint64_t max, uint64_t *count)
{
    if (param.text.data == NULL)
        return true;

    struct span text = span_trim(param.text);
    if (units_parse_count(text.data, text.size, count) && *count >= min && *count <= max)
        return true;
    tpoold_error(param.request, 400, "%s must be a whole number from %" PRIu64 " to %" PRIu64,
                 param.name, min, max);
    return false;
}

bool param_check_name(tpoold_request_t *request, const char *kind, struct span name)
{
    if (http_is_field_name(name))
        return true;

    char shown[SHOWN_BYTES + 1] = "";
    for (size_t i = 0; i < MIN(name.size, SHOWN_BYTES); i++)
        shown[i] = (char)(name.data[i] >= ' ' && name.data[i] <= '~' ? name.data[i] : '?');
    tpoold_error(request, 400, "\"%s\" cannot be the name of a %s", shown, kind);
    return false;
}

bool param_check_wait(tpoold_request_t *request, const char *name, uint64_t ns)
{
    uint64_t max_ns = request_config(request)->max_delay_ns;
    char limit[UNITS_TEXT_SIZE];

    if (max_ns == 0 || ns <= max_ns)
        return true;
    tpoold_error(request, 400, "%s must be at most %s (--max-delay)", name,
                 units_format_duration(max_ns, limit));
    return false;
}

bool param_duration(struct param param, uint64_t *ns)
{
    if (param.text.data != NULL) {
        struct span text = span_trim(param.text);
        if (!units_parse_duration(text.data, text.size, ns))
            return param_refuse(param, "a length of time, such as 250us, 20ms or 1.5s");
    }
    return param_check_wait(param.request, param.name, *ns);
}

bool param_flag(struct param param, bool *flag)
{
    if (param.text.data == NULL)
        return true;

    struct span text = span_trim(param.text);
    *flag = span_equals_nocase(text, SPAN("true"));
    return *flag || span_equals_nocase(text, SPAN("false")) || param_refuse(param, "true or false");
}
