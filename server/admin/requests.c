/* /requests: the record, as JSON. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <tpoold.h>

#include "proto/http_head.h"
#include "proto/http_reply.h"
#include "proto/media_type.h"
#include "proto/url.h"
#include "proto/utf8.h"
#include "server/admin/pages.h"
#include "server/base/clock.h"
#include "server/exchange/exchange.h"
#include "server/handler/builtin.h"
#include "server/json/json.h"
#include "server/stats/record.h"
#include "server/work/service.h"

/* ---- Which entries a query asks for ---- */

#define FILTER_MAX_HEADERS 16

/* A text that is empty matches everything. */
struct filter {
    struct span path;
    struct span method;
    struct span route;
    struct span outcome;
    struct span body; /* some part of it */
    uint64_t status;  /* UINT64_MAX: any */
    uint64_t after;
    uint64_t limit; /* UINT64_MAX: none */
    size_t header_count;
    struct http_field headers[FILTER_MAX_HEADERS]; /* with no value, any will do */
};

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
    if (span_equals_nocase(name, SPAN("body")))
        return read_text(&filter->body, value);
    if (span_equals_nocase(name, SPAN("status")))
        return read_number(&filter->status, value);
    if (span_equals_nocase(name, SPAN("after")))
        return read_number(&filter->after, value);
    if (span_equals_nocase(name, SPAN("limit")))
        return read_number(&filter->limit, value);
    if (span_equals_nocase(name, SPAN("header")))
        return read_header(filter, value);
    return "the filters are path, method, status, header, body, route, outcome, after and limit";
}

/* Moves `out` past the text and a NUL. */
static struct span decode(char **out, struct span text)
{
    struct span decoded = {*out, url_decode(*out, text, URL_FORM)};

    (*out)[decoded.size] = '\0';
    *out += decoded.size + 1;
    return decoded;
}

/* Keeps its texts in the request's memory. On false, the request has been answered. */
static bool filter_read(struct filter *filter, tpoold_request_t *request)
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
            format_error(request, 400, name.data, flaw);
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

static bool has_text(struct span body, struct span wanted)
{
    return wanted.size == 0 || memmem(body.data, body.size, wanted.data, wanted.size) != NULL;
}

/* `after` and `limit` are the caller's to apply. */
static bool filter_matches(const struct filter *filter, const struct record_entry *entry)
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
           has_text(texts[RECORD_BODY], filter->body) &&
           (filter->path.size == 0 || has_path(texts[RECORD_TARGET], filter->path));
}

/* ---- One entry ---- */

#define MAX_FIELDS (RECORD_TEXT_BYTES / (sizeof("a:\n") - 1))

static void write_text(struct json *json, const char *name, struct span text)
{
    json_name(json, name);
    json_bytes(json, text);
}

static void write_time(struct json *json, uint64_t ns)
{
    time_t seconds = (time_t)(ns / NS_PER_S);
    struct tm parts;
    char text[sizeof("2554-07-21T23:34:33.709551Z")];
    size_t size = strftime(text, sizeof(text), "%FT%T", gmtime_r(&seconds, &parts));

    (void)snprintf(text + size, sizeof(text) - size, ".%06uZ",
                   (unsigned)(ns % NS_PER_S / NS_PER_US));
    json_text_member(json, "time", text);
}

/* By name, and then in the order in which they came. */
static int compare_fields(const void *one, const void *other)
{
    struct span a = ((const struct http_field *)one)->name;
    struct span b = ((const struct http_field *)other)->name;
    int order = span_compare(a, b);

    return order != 0 ? order : (a.data > b.data) - (a.data < b.data);
}

/* Leaves out a last line that the record has cut. */
static size_t sort_fields(struct span lines, struct http_field fields[MAX_FIELDS], char *names)
{
    size_t count = 0;

    while (lines.size > 0 && lines.data[lines.size - 1] != '\n')
        lines.size--;
    for (; count < MAX_FIELDS && http_field_next(&lines, &fields[count]); count++) {
        fields[count].name = http_title_case(names, fields[count].name);
        names += fields[count].name.size;
    }
    qsort(fields, count, sizeof(*fields), compare_fields);
    return count;
}

/* As /headers shows them, so that they read the same on every protocol. */
static void write_headers(struct json *json, struct span lines)
{
    struct http_field fields[MAX_FIELDS];
    char names[RECORD_TEXT_BYTES];
    char joined[RECORD_TEXT_BYTES];
    size_t count = sort_fields(lines, fields, names);

    json_name(json, "headers");
    json_open_object(json);
    for (size_t i = 0; i < count;) {
        struct span name = fields[i].name;
        struct span separator = span_equals(name, SPAN("Cookie")) ? SPAN("; ") : SPAN(",");
        char *end = span_put(joined, fields[i++].value);

        for (; i < count && span_equals(fields[i].name, name); i++)
            end = span_put(span_put(end, separator), fields[i].value);
        json_bytes(json, name);
        json_bytes(json, span_between(joined, end));
    }
    json_close_object(json);
}

/* Text that was cut within a character stays text. */
static struct span body_of(const struct record_entry *entry)
{
    struct span body = entry->texts[RECORD_BODY];
    size_t valid = utf8_valid_size(body);

    if (entry->body_bytes > body.size && body.size - valid < UTF8_CHAR_MAX)
        body.size = valid;
    return body;
}

/* Adds a line with one JSON object to the reply. */
static void entry_write(tpoold_request_t *request, uint64_t id, const struct record_entry *entry)
{
    const struct record_facts *facts = &entry->facts;
    const struct peer peer = {.address = facts->peer};
    char host[INET6_ADDRSTRLEN];
    struct json json;

    json_begin_untyped(&json, request);
    json_number_member(&json, "id", id);
    write_time(&json, facts->time_ns);
    write_text(&json, "method", entry->texts[RECORD_METHOD]);
    write_text(&json, "target", entry->texts[RECORD_TARGET]);
    write_text(&json, "protocol", entry->texts[RECORD_PROTOCOL]);
    write_headers(&json, entry->texts[RECORD_FIELDS]);
    json_name(&json, "truncated");
    json_bool(&json, entry->is_truncated);
    write_text(&json, "body", body_of(entry));
    json_number_member(&json, "body_bytes", entry->body_bytes);
    json_text_member(&json, "peer", peer_host(&peer, host));
    json_number_member(&json, "peer_port", peer_port(&peer));
    json_number_member(&json, "worker", (uint64_t)facts->worker);
    json_number_member(&json, "connection", facts->connection);
    write_text(&json, "route", entry->texts[RECORD_ROUTE]);
    json_number_member(&json, "status", (uint64_t)entry->ending.status);
    json_text_member(&json, "outcome", record_outcome_word(entry->ending.outcome));
    json_number_member(&json, "queue_us", facts->queue_us);
    json_number_member(&json, "handler_us", entry->ending.handler_us);
    json_number_member(&json, "duration_us", entry->ending.duration_us);
    json_end(&json);
}

/* ---- The list ---- */

/* A long list goes out in steps, so that it holds neither much memory nor the loop. */
#define STEP_BYTES ((size_t)256 * 1024)
#define STEP_READ_BYTES (16 * STEP_BYTES) /* of bodies, which a filter may leave out */
#define STEP_PAUSE_NS NS_PER_US

struct listing {
    struct filter filter;
    struct record_range range; /* what is left of it */
    bool has_entry;
    char *room; /* for record_read */
};

static struct record *admitted_record(tpoold_request_t *request)
{
    struct record *record = request_service(request)->record;

    return access_admits(request, record != NULL, "--record N") ? record : NULL;
}

static void list_some(tpoold_request_t *request, void *state)
{
    struct record *record = request_service(request)->record;
    struct listing *listing = state;
    struct record_range *range = &listing->range;
    struct record_entry entry;
    size_t read_bytes = 0;

    while (range->after < range->last && !tpoold_cancelled(request)) {
        if (reply_body(request)->size >= STEP_BYTES || read_bytes >= STEP_READ_BYTES) {
            tpoold_continue(request, list_some, listing, STEP_PAUSE_NS);
            return;
        }
        if (!record_read(record, ++range->after, &entry, listing->room, record_room_bytes(record)))
            continue;
        read_bytes += entry.texts[RECORD_BODY].size;
        range->kept--;
        if (filter_matches(&listing->filter, &entry)) {
            tpoold_print(request, listing->has_entry ? "," : "");
            entry_write(request, range->after, &entry);
            listing->has_entry = true;
        }
    }

    /* Those still counted as kept were overwritten before the list got to them. */
    tpoold_printf(request, "],\"dropped\":%" PRIu64 "}\n", range->dropped + range->kept);
}

/* Narrows the range to the filter's `after`, and to its newest `limit` matches. */
static void narrow(struct record *record, struct listing *listing)
{
    const struct filter *filter = &listing->filter;
    uint64_t floor = MAX(listing->range.after, filter->after);
    uint64_t after = listing->range.last;
    uint64_t kept = 0;
    struct record_entry entry;
    size_t size = filter->body.size > 0 ? record_room_bytes(record) : RECORD_TEXT_BYTES;

    if (floor == listing->range.after && filter->limit == UINT64_MAX)
        return;
    for (uint64_t matches = 0; after > floor && matches < filter->limit; after--) {
        if (record_read(record, after, &entry, listing->room, size)) {
            kept++;
            matches += filter_matches(filter, &entry);
        }
    }
    if (after == listing->range.after)
        return;
    listing->range.after = after;
    listing->range.kept = kept;
}

void requests_serve(tpoold_request_t *request)
{
    struct record *record = admitted_record(request);
    struct listing *listing = record != NULL ? tpoold_alloc(request, sizeof(*listing)) : NULL;

    if (listing == NULL || !filter_read(&listing->filter, request))
        return;
    if ((listing->room = request_alloc(request, record_room_bytes(record))) == NULL)
        return;
    listing->range = record_survey(record);
    narrow(record, listing);
    format_begin_reply(request, MEDIA_TYPE_JSON);
    tpoold_print(request, "{\"requests\":[");
    list_some(request, listing);
}

void requests_forget(tpoold_request_t *request)
{
    struct record *record = admitted_record(request);

    if (record == NULL)
        return;
    if (request_query(request).size > 0) {
        format_error(request, 400, NULL, "DELETE forgets every request, and takes no filter");
        return;
    }
    record_clear(record);
    format_begin_reply(request, MEDIA_TYPE_JSON);
    tpoold_print(request, "{\"requests\":[],\"dropped\":0}\n");
}
