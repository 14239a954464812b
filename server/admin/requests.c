/* /requests: the record, as JSON. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <tpoold.h>

#include "proto/ascii.h"
#include "proto/http_head.h"
#include "proto/http_reply.h"
#include "proto/media_type.h"
#include "proto/url.h"
#include "proto/utf8.h"
#include "server/admin/pages.h"
#include "server/base/clock.h"
#include "server/config/units.h"
#include "server/exchange/exchange.h"
#include "server/handler/builtin.h"
#include "server/json/json.h"
#include "server/stats/record.h"
#include "server/work/service.h"

/* ---- Which entries a query asks for ---- */

#define FILTER_MAX_HEADERS 16
#define MAX_WAIT_NS (3600 * NS_PER_S)

/* A number that the query does not give. */
#define UNSET UINT64_MAX

/* A text that is empty matches everything. */
struct filter {
    struct span path;
    struct span path_part; /* in lower case, as `text` is */
    struct span method;
    struct span route;
    struct span outcome;
    struct span body; /* some part of it */
    struct span text; /* some part of anything */
    uint64_t status;
    uint64_t class; /* the status / 100 */
    size_t header_count;
    struct http_field headers[FILTER_MAX_HEADERS]; /* with no value, any will do */

    /* These shape the list. */
    uint64_t after;
    uint64_t before;
    uint64_t limit;
    uint64_t body_limit;
    uint64_t wait_ns;
};

/* In place, so that memmem can search in any case, in linear time. `text` is in memory of ours. */
static struct span lower(struct span text)
{
    char *bytes = span_iovec(text).iov_base;
    size_t at = 0;

    for (; at + VECTOR_BYTES <= text.size; at += VECTOR_BYTES) {
        vector_t some = vector_at(bytes + at);

        some |= vector_within(some, 'A', 'Z') & 0x20;
        memcpy(bytes + at, &some, sizeof(some));
    }
    for (; at < text.size; at++)
        bytes[at] = ascii_lower(bytes[at]);
    return text;
}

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
    if (*field != UNSET)
        return "this filter may be given only once";
    return span_to_number(value, field) ? NULL : "expected a whole number";
}

static const char *read_class(uint64_t *field, struct span value)
{
    if (!ascii_is_digit(value.data[0]) || !span_equals_nocase(span_after(value, 1), SPAN("xx")))
        return "expected a class such as 5xx";
    return read_number(field, (struct span){value.data, 1});
}

static const char *read_wait(uint64_t *field, struct span value)
{
    if (*field != UNSET)
        return "this filter may be given only once";
    if (!units_parse_duration(value, field) || *field > MAX_WAIT_NS)
        return "expected a duration of up to 1h, such as 5s";
    return NULL;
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
    if (span_equals_nocase(name, SPAN("path_part")))
        return read_text(&filter->path_part, lower(value));
    if (span_equals_nocase(name, SPAN("method")))
        return read_text(&filter->method, value);
    if (span_equals_nocase(name, SPAN("route")))
        return read_text(&filter->route, value);
    if (span_equals_nocase(name, SPAN("outcome")))
        return read_text(&filter->outcome, value);
    if (span_equals_nocase(name, SPAN("body")))
        return read_text(&filter->body, value);
    if (span_equals_nocase(name, SPAN("text")))
        return read_text(&filter->text, lower(value));
    if (span_equals_nocase(name, SPAN("status")))
        return read_number(&filter->status, value);
    if (span_equals_nocase(name, SPAN("class")))
        return read_class(&filter->class, value);
    if (span_equals_nocase(name, SPAN("after")))
        return read_number(&filter->after, value);
    if (span_equals_nocase(name, SPAN("before")))
        return read_number(&filter->before, value);
    if (span_equals_nocase(name, SPAN("limit")))
        return read_number(&filter->limit, value);
    if (span_equals_nocase(name, SPAN("body_limit")))
        return read_number(&filter->body_limit, value);
    if (span_equals_nocase(name, SPAN("wait")))
        return read_wait(&filter->wait_ns, value);
    if (span_equals_nocase(name, SPAN("header")))
        return read_header(filter, value);
    return "the filters are path, path_part, method, status, class, header, body, text, route, "
           "outcome, after, before, limit, body_limit and wait";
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

    *filter = (struct filter){.status = UNSET,
                              .class = UNSET,
                              .after = UNSET,
                              .before = UNSET,
                              .limit = UNSET,
                              .body_limit = UNSET,
                              .wait_ns = UNSET};
    while (room != NULL && url_next_pair(&query, &pair)) {
        struct span name = decode(&room, pair.name);
        struct span value = span_trim(decode(&room, pair.value));
        const char *flaw = value.size > 0 ? read_pair(filter, name, value) : NULL;

        if (flaw != NULL) {
            format_error(request, 400, name.data, flaw);
            return false;
        }
    }
    if (filter->after == UNSET)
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

/* As it was sent, or decoded, in any case. */
static bool has_part(struct span url, struct span wanted)
{
    char copy[RECORD_TEXT_BYTES];

    return wanted.size == 0 || has_text(lower(span_between(copy, span_put(copy, url))), wanted) ||
           has_text(lower((struct span){copy, url_decode(copy, url, URL_FORM)}), wanted);
}

static bool has_outcome(unsigned outcome, struct span wanted)
{
    return allows(wanted, span_of(record_outcome_word(outcome))) ||
           (outcome < REFUSAL_COUNT && allows(wanted, SPAN("refused")));
}

/* All that can be told without the body. */
static bool filter_takes_head(const struct filter *filter, const struct record_entry *entry)
{
    const struct span *texts = entry->texts;
    uint64_t status = (uint64_t)entry->ending.status;

    for (size_t i = 0; i < filter->header_count; i++) {
        if (!has_header(texts[RECORD_FIELDS], filter->headers[i]))
            return false;
    }
    return (filter->status == UNSET || filter->status == status) &&
           (filter->class == UNSET || filter->class == status / 100) &&
           allows(filter->method, texts[RECORD_METHOD]) &&
           has_outcome(entry->ending.outcome, filter->outcome) &&
           (filter->route.size == 0 || span_equals(filter->route, texts[RECORD_ROUTE])) &&
           (filter->path.size == 0 || has_path(texts[RECORD_TARGET], filter->path)) &&
           has_part(path_of(texts[RECORD_TARGET]), filter->path_part);
}

/* The rest. It may spoil the case of the entry's texts. */
static bool filter_takes_texts(const struct filter *filter, const struct record_entry *entry)
{
    const struct span *texts = entry->texts;

    return has_text(texts[RECORD_BODY], filter->body) &&
           (has_part(texts[RECORD_TARGET], filter->text) ||
            has_text(lower(texts[RECORD_FIELDS]), filter->text) ||
            has_text(lower(texts[RECORD_BODY]), filter->text));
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
    struct span nearest = entry->texts[RECORD_NEAREST];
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
    if (nearest.size > 0)
        write_text(&json, "nearest", (struct span){nearest.data, utf8_valid_size(nearest)});
    json_end(&json);
}

/* ---- The list ---- */

/* A list is made in steps, so that it holds neither much memory nor the loop. A step writes and
 * reads about this much, and to look at an entry costs as much as to read ENTRY_BYTES. */
#define STEP_BYTES ((size_t)256 * 1024)
#define STEP_READ_BYTES (16 * STEP_BYTES)
#define ENTRY_BYTES 1024
#define STEP_PAUSE_NS NS_PER_US

/* Between the steps of one that waits. It may search all that the server takes, so it must leave
 * the loop most of its time; and it must look again before a busy record has turned over. */
#define WAIT_PAUSE_NS (4 * NS_PER_MS)

struct listing {
    struct record *record;
    struct filter filter;
    struct record_range range; /* what is left to list */
    uint64_t unsearched_id;    /* the highest that may hold a match which the list lacks */
    uint64_t deadline_ns;
    uint64_t count; /* of the matches: first those that are found, then those that are listed */

    /* The search for the oldest match to list goes from `seek_id` down. */
    uint64_t seek_id;
    uint64_t seek_kept;

    size_t read_bytes; /* in this step */
    struct record_entry entry;
    char *room; /* for its texts */
};

static struct record *admitted_record(tpoold_request_t *request)
{
    struct record *record = request_service(request)->record;

    return access_admits(request, record != NULL, "--record N") ? record : NULL;
}

static bool read_entry(struct listing *listing, uint64_t id, uint64_t body_limit)
{
    size_t most = record_room_bytes(listing->record) - RECORD_TEXT_BYTES;
    struct span *body = &listing->entry.texts[RECORD_BODY];

    listing->read_bytes += ENTRY_BYTES;
    if (!record_read(listing->record, id, &listing->entry, listing->room,
                     RECORD_TEXT_BYTES + MIN(body_limit, most)))
        return false;
    listing->read_bytes += (size_t)(body->data + body->size - listing->room);
    body->size = MIN(body->size, body_limit);
    return true;
}

enum verdict {
    ABSENT,
    OTHER,
    MATCH,
};

/* A body is read only if all depends on it. */
static enum verdict judge(struct listing *listing, uint64_t id)
{
    const struct filter *filter = &listing->filter;
    const struct record_entry *entry = &listing->entry;

    if (!read_entry(listing, id, 0))
        return ABSENT;
    if (!filter_takes_head(filter, entry))
        return OTHER;
    if (filter->body.size + filter->text.size == 0)
        return MATCH;
    if (entry->body_bytes > 0 && !read_entry(listing, id, UNSET))
        return ABSENT;
    return filter_takes_texts(filter, entry) ? MATCH : OTHER;
}

static bool is_step_over(tpoold_request_t *request, const struct listing *listing)
{
    return reply_body(request)->size >= STEP_BYTES || listing->read_bytes >= STEP_READ_BYTES;
}

static void resume_with(tpoold_request_t *request, struct listing *listing, tpoold_step_t *step)
{
    bool waits = listing->filter.wait_ns != UNSET && listing->filter.wait_ns > 0;

    listing->read_bytes = 0;
    tpoold_continue(request, step, listing, waits ? WAIT_PAUSE_NS : STEP_PAUSE_NS);
}

static void list_next(tpoold_request_t *request, struct listing *listing)
{
    uint64_t id = ++listing->range.after;
    enum verdict verdict = judge(listing, id);

    if (verdict == MATCH && !read_entry(listing, id, listing->filter.body_limit))
        verdict = ABSENT;
    if (verdict != ABSENT)
        listing->range.kept--;
    else if (record_has_dropped(listing->record, id))
        listing->unsearched_id = id;
    if (verdict == MATCH) {
        tpoold_print(request, listing->count++ > 0 ? "," : "");
        entry_write(request, id, &listing->entry);
    }
}

static void end_list(tpoold_request_t *request, const struct listing *listing)
{
    const struct record_range *range = &listing->range;

    /* Those still counted as kept were overwritten before the list got to them. */
    tpoold_printf(request, "],\"dropped\":%" PRIu64,
                  range->dropped + (range->after == range->last ? range->kept : 0));
    if (listing->filter.wait_ns != UNSET)
        tpoold_printf(request, ",\"searched\":{\"after\":%" PRIu64 ",\"last\":%" PRIu64 "}",
                      MIN(listing->unsearched_id, range->after), range->after);
    tpoold_print(request, "}\n");
}

static void list_some(tpoold_request_t *request, void *state);

static void list_news(tpoold_request_t *request, void *state)
{
    struct listing *listing = state;
    struct record_range old = listing->range;
    uint64_t after = MAX(old.last, listing->filter.after);

    listing->range = record_survey_after(listing->record, after);
    listing->range.dropped = old.dropped + old.kept;
    if (listing->range.after > after)
        listing->unsearched_id = listing->range.after;
    list_some(request, listing);
}

static bool goes_on_waiting(tpoold_request_t *request, const struct listing *listing)
{
    return listing->count < listing->filter.limit && clock_now_ns() < listing->deadline_ns &&
           !service_is_draining(request_service(request));
}

static void list_some(tpoold_request_t *request, void *state)
{
    struct listing *listing = state;

    if (tpoold_cancelled(request))
        return;
    while (listing->range.after < listing->range.last && listing->count < listing->filter.limit) {
        if (is_step_over(request, listing)) {
            resume_with(request, listing, list_some);
            return;
        }
        list_next(request, listing);
    }
    if (goes_on_waiting(request, listing))
        resume_with(request, listing, list_news);
    else
        end_list(request, listing);
}

/* Narrows the range to the filter's `after`, and to its newest `limit` matches. */
static void seek_some(tpoold_request_t *request, void *state)
{
    struct listing *listing = state;
    struct record_range *range = &listing->range;

    if (tpoold_cancelled(request))
        return;
    while (listing->seek_id > listing->unsearched_id && listing->count < listing->filter.limit) {
        if (is_step_over(request, listing)) {
            resume_with(request, listing, seek_some);
            return;
        }

        enum verdict verdict = judge(listing, listing->seek_id);
        if (verdict == ABSENT && record_has_dropped(listing->record, listing->seek_id))
            break;
        listing->seek_id--;
        listing->seek_kept += verdict != ABSENT;
        if (verdict == MATCH) {
            listing->count++;
            range->after = listing->seek_id;
            range->kept = listing->seek_kept;
        }
    }
    listing->unsearched_id = listing->seek_id;
    listing->count = 0;
    list_some(request, listing);
}

void requests_serve(tpoold_request_t *request)
{
    struct record *record = admitted_record(request);
    struct listing *listing = record != NULL ? tpoold_alloc(request, sizeof(*listing)) : NULL;

    if (listing == NULL || !filter_read(&listing->filter, request))
        return;
    if ((listing->room = request_alloc(request, record_room_bytes(record))) == NULL)
        return;

    const struct filter *filter = &listing->filter;
    struct record_range *range = &listing->range;
    listing->record = record;
    *range = record_survey(record);
    listing->unsearched_id = MAX(range->after, filter->after);
    if (filter->wait_ns != UNSET && filter->before == UNSET)
        listing->deadline_ns = clock_now_ns() + filter->wait_ns;
    format_begin_reply(request, MEDIA_TYPE_JSON);
    tpoold_print(request, "{\"requests\":[");
    if (filter->after <= range->after && filter->before == UNSET && filter->limit == UNSET) {
        list_some(request, listing);
        return;
    }
    range->last = MIN(range->last, MAX(filter->before, 1) - 1);
    listing->seek_id = range->after = range->last;
    range->kept = 0;
    seek_some(request, listing);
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
