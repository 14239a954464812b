#include "server/admin/filter.h"

#include "proto/http_reply.h"
#include "proto/url.h"
#include "server/admin/guard.h"
#include "server/handler/builtin.h"

/* Each of these returns what is wrong, or NULL. */

static const char *read_text(struct span *field, struct span value)
{
    if (field->size > 0)
        return "this filter may be given only once";
    *field = value;
    return NULL;
}

static const char *read_number(uint64_t *field, struct span value)
{
    if (*field != UINT64_MAX)
        return "this filter may be given only once";
    return span_to_number(value, field) ? NULL : "expected a whole number";
}

static const char *read_header(struct filter *filter, struct span value)
{
    struct span name = span_trim(span_cut(&value, ':'));

    if (!http_is_field_name(name))
        return "expected Name:value, or a name alone";
    if (filter->header_count == FILTER_MAX_HEADERS)
        return "there are too many of this filter";
    filter->headers[filter->header_count++] = (struct http_field){name, span_trim(value)};
    return NULL;
}

static const char *read_pair(struct filter *filter, struct span name, struct span value)
{
    if (span_equals_nocase(name, SPAN("path")))
        return read_text(&filter->path, value);
    if (span_equals_nocase(name, SPAN("method")))
        return read_text(&filter->method, value);
    if (span_equals_nocase(name, SPAN("route")))
        return read_text(&filter->route, value);
    if (span_equals_nocase(name, SPAN("outcome")))
        return read_text(&filter->outcome, value);
    if (span_equals_nocase(name, SPAN("status")))
        return read_number(&filter->status, value);
    if (span_equals_nocase(name, SPAN("after")))
        return read_number(&filter->after, value);
    if (span_equals_nocase(name, SPAN("limit")))
        return read_number(&filter->limit, value);
    if (span_equals_nocase(name, SPAN("header")))
        return read_header(filter, value);
    return "the filters are path, method, status, header, route, outcome, after and limit";
}

/* Moves `out` past the text and a NUL. */
static struct span decode(char **out, struct span text)
{
    struct span decoded = {*out, url_decode(*out, text, URL_FORM)};

    (*out)[decoded.size] = '\0';
    *out += decoded.size + 1;
    return decoded;
}

bool filter_read(struct filter *filter, tpoold_request_t *request)
{
    struct span query = request_query(request);
    char *room = request_alloc(request, 2 * query.size + 2);
    struct url_pair pair;

    *filter = (struct filter){.status = UINT64_MAX, .after = UINT64_MAX, .limit = UINT64_MAX};
    while (room != NULL && url_next_pair(&query, &pair)) {
        struct span name = decode(&room, pair.name);
        struct span value = span_trim(decode(&room, pair.value));
        const char *flaw = value.size > 0 ? read_pair(filter, name, value) : NULL;

        if (flaw != NULL) {
            guard_refuse(request, 400, name.data, flaw);
            return false;
        }
    }
    if (filter->after == UINT64_MAX)
        filter->after = 0;
    return room != NULL;
}

/* Of "/a?b", and of "http://host/a?b" as a proxy is asked. */
static struct span path_of(struct span target)
{
    struct span path = span_cut(&target, '?');
    const char *scheme_end =
        path.size > 0 && path.data[0] != '/' ? memmem(path.data, path.size, "://", 3) : NULL;
    if (scheme_end == NULL)
        return path;

    const char *end = path.data + path.size;
    const char *slash = memchr(scheme_end + 3, '/', (size_t)(end - scheme_end - 3));
    return slash != NULL ? span_between(slash, end) : SPAN("/");
}

/* As it was sent, or decoded. */
static bool has_path(struct span target, struct span wanted)
{
    struct span path = path_of(target);
    char decoded[RECORD_TEXT_BYTES];

    return span_equals(path, wanted) ||
           span_equals((struct span){decoded, url_decode(decoded, path, URL_PATH)}, wanted);
}

static bool has_header(struct span lines, struct http_field wanted)
{
    struct span value;

    while (http_field_find(&lines, wanted.name, &value)) {
        if (wanted.value.size == 0 || span_equals(value, wanted.value))
            return true;
    }
    return false;
}

static bool allows(struct span wanted, struct span text)
{
    return wanted.size == 0 || span_equals_nocase(wanted, text);
}

bool filter_matches(const struct filter *filter, const struct record_entry *entry)
{
    const struct span *texts = entry->texts;

    for (size_t i = 0; i < filter->header_count; i++) {
        if (!has_header(texts[RECORD_FIELDS], filter->headers[i]))
            return false;
    }
    return (filter->status == UINT64_MAX || filter->status == (uint64_t)entry->ending.status) &&
           allows(filter->method, texts[RECORD_METHOD]) &&
           allows(filter->outcome, span_of(record_outcome_word(entry->ending.outcome))) &&
           (filter->route.size == 0 || span_equals(filter->route, texts[RECORD_ROUTE])) &&
           (filter->path.size == 0 || has_path(texts[RECORD_TARGET], filter->path));
}
