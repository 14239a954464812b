/* /__admin/requests: the record, as WireMock's journal. A search first chooses its requests and
 * then writes them, both in steps, so that it holds neither much memory nor the loop. */
#include <inttypes.h>
#include <stdlib.h>

#include "proto/ascii.h"
#include "proto/base64.h"
#include "proto/cookie.h"
#include "proto/url.h"
#include "server/admin/wiremock.h"
#include "server/base/clock.h"
#include "server/config/config.h"
#include "server/endpoints/shared/random.h"
#include "server/exchange/exchange.h"
#include "server/stats/record.h"
#include "server/stubs/expr/date.h"

#define STEP_BYTES ((size_t)256 * 1024)
#define STEP_NS (2 * NS_PER_MS)
#define STEP_PAUSE_NS NS_PER_US

#define MAX_PAIRS (RECORD_TEXT_BYTES / 2)

enum form {
    AS_COUNT,
    AS_REQUESTS,
    AS_EVENTS,
};

struct search {
    enum form form;
    const struct criteria *criteria; /* or NULL */
    bool only_unmatched;
    bool oldest_first;
    uint64_t since_ns;
    uint64_t limit;

    struct record *record;
    struct record_range range; /* what is left to look at */
    uint64_t *ids;             /* the newest first */
    size_t count, capacity;
    size_t written;
    bool has_entry;

    struct record_entry entry;
    char *room; /* for its texts */
    struct http_field pairs[MAX_PAIRS];
    char decoded[RECORD_TEXT_BYTES];
};

static bool read_entry(struct search *search, uint64_t id)
{
    return record_read(search->record, id, &search->entry, search->room,
                       record_room_bytes(search->record));
}

/* `peer` is filled. */
static struct received received_of(const struct record_entry *entry, struct peer *peer)
{
    struct span fields = entry->texts[RECORD_FIELDS];
    size_t head_size = 0;

    for (size_t i = 0; i <= RECORD_FIELDS; i++)
        head_size += entry->texts[i].size;
    while (fields.size > 0 && fields.data[fields.size - 1] != '\n')
        fields.size--;
    *peer = (struct peer){.address = entry->facts.peer};
    return (struct received){.method = entry->texts[RECORD_METHOD],
                             .url = received_url_of(entry->texts[RECORD_TARGET]),
                             .scheme = entry->facts.is_tls ? SPAN("https") : SPAN("http"),
                             .authority = http_field_first(fields, SPAN("Host")),
                             .fields = fields,
                             .lacks_fields = head_size == RECORD_TEXT_BYTES && entry->is_truncated,
                             .peer = peer,
                             .body.text = entry->texts[RECORD_BODY]};
}

static bool was_matched(const struct record_entry *entry)
{
    struct span route = entry->texts[RECORD_ROUTE];

    return !span_equals(route, SPAN("none")) && !span_equals(route, SPAN("fallback"));
}

/* ---- One request ---- */

static int compare_in_any_case(const void *one, const void *other)
{
    struct span a = ((const struct http_field *)one)->name;
    struct span b = ((const struct http_field *)other)->name;
    int order = strncasecmp(a.data, b.data, MIN(a.size, b.size));

    if (order != 0 || a.size != b.size)
        return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
    return (a.data > b.data) - (a.data < b.data);
}

static int compare_exactly(const void *one, const void *other)
{
    struct span a = ((const struct http_field *)one)->name;
    struct span b = ((const struct http_field *)other)->name;
    int order = span_compare(a, b);

    return order != 0 ? order : (a.data > b.data) - (a.data < b.data);
}

enum pairs {
    HEADERS,
    COOKIES,
    PARAMETERS,
};

/* A name has one value or a list of them; but a parameter's has {"key": ..., "values": [...]}. */
static void write_pairs(struct buffer *out, enum pairs kind, struct http_field *pairs, size_t count)
{
    bool (*is_same)(struct span, struct span) = kind == HEADERS ? span_equals_nocase : span_equals;

    qsort(pairs, count, sizeof(*pairs), kind == HEADERS ? compare_in_any_case : compare_exactly);
    buffer_append_text(out, "{");
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && is_same(pairs[end].name, pairs[first].name))
            end++;

        bool is_list = kind == PARAMETERS || end - first > 1;
        buffer_append_text(out, first > 0 ? "," : "");
        json_write_string(out, pairs[first].name);
        buffer_append_text(out, ":");
        if (kind == PARAMETERS) {
            buffer_append_text(out, "{\"key\":");
            json_write_string(out, pairs[first].name);
            buffer_append_text(out, ",\"values\":");
        }
        for (size_t i = first; i < end; i++) {
            buffer_append_text(out, i > first ? "," : is_list ? "[" : "");
            json_write_string(out, pairs[i].value);
        }
        buffer_append_text(out, kind == PARAMETERS ? "]}" : is_list ? "]" : "");
    }
    buffer_append_text(out, "}");
}

static void write_headers(struct buffer *out, struct search *search, struct span fields)
{
    struct span list;
    struct cookie cookie;
    size_t count = 0;

    for (struct span rest = fields;
         count < MAX_PAIRS && http_field_next(&rest, &search->pairs[count]);)
        count++;
    buffer_append_text(out, ",\"headers\":");
    write_pairs(out, HEADERS, search->pairs, count);

    for (count = 0; http_field_find(&fields, SPAN("Cookie"), &list);) {
        while (count < MAX_PAIRS && cookie_next(&list, &cookie))
            search->pairs[count++] = (struct http_field){cookie.name, cookie.value};
    }
    buffer_append_text(out, ",\"cookies\":");
    write_pairs(out, COOKIES, search->pairs, count);
}

static struct span decode(char **room, struct span text)
{
    struct span decoded = {*room, url_decode(*room, text, URL_FORM)};

    *room += decoded.size;
    return decoded;
}

static void write_query(struct buffer *out, struct search *search, struct span query)
{
    char *room = search->decoded;
    struct url_pair pair;
    size_t count = 0;

    for (; count < MAX_PAIRS && url_next_pair(&query, &pair); count++) {
        search->pairs[count].name = decode(&room, pair.name);
        search->pairs[count].value = decode(&room, pair.value);
    }
    buffer_append_text(out, ",\"queryParams\":");
    write_pairs(out, PARAMETERS, search->pairs, count);
}

static void write_member(struct buffer *out, const char *start, struct span text)
{
    buffer_append_text(out, start);
    json_write_string(out, text);
}

static void write_body(struct buffer *out, struct span body)
{
    write_member(out, ",\"body\":", body);
    buffer_append_text(out, ",\"bodyAsBase64\":\"");

    char *room = buffer_reserve(out, base64_encoded_size(body.size));
    if (room != NULL)
        out->size += (size_t)(base64_encode(room, body) - room);
    buffer_append_text(out, "\"");
}

static void write_time(tpoold_request_t *request, uint64_t ns)
{
    static const char form[] = "yyyy-MM-dd'T'HH:mm:ss.SSSX";
    char text[DATE_BYTES(sizeof(form))];
    char *end = date_write(text, (int64_t)(ns / NS_PER_MS), span_of(form), NULL);

    tpoold_printf(request, ",\"loggedDate\":%" PRIu64, ns / NS_PER_MS);
    write_member(reply_body(request), ",\"loggedDateString\":", span_between(text, end));
}

static void write_request(tpoold_request_t *request, struct search *search)
{
    struct buffer *out = reply_body(request);
    struct buffer absolute = {0};
    struct peer peer;
    struct received received = received_of(&search->entry, &peer);
    char host[INET6_ADDRSTRLEN];

    buffer_append(&absolute, received.scheme.data, received.scheme.size);
    buffer_append_text(&absolute, "://");
    if (received.authority.size == 0)
        buffer_append_text(&absolute, "localhost");
    buffer_append(&absolute, received.authority.data, received.authority.size);
    buffer_append(&absolute, received.url.data, received.url.size);
    out->failed |= absolute.failed;
    write_member(out, "{\"url\":", received.url);
    write_member(out, ",\"absoluteUrl\":", buffer_span(&absolute));
    buffer_free(&absolute);
    write_member(out, ",\"method\":", received.method);
    write_member(out, ",\"protocol\":", search->entry.texts[RECORD_PROTOCOL]);
    write_member(out, ",\"clientIp\":", span_of(peer_host(&peer, host)));
    write_headers(out, search, received.fields);
    write_query(out, search, received_query(&received));
    write_body(out, search->entry.texts[RECORD_BODY]);
    write_time(request, search->entry.facts.time_ns);
    buffer_append_text(out, ",\"browserProxyRequest\":false}");
}

/* The last part of its UUID is its id in the record. */
static void write_event(tpoold_request_t *request, struct search *search, uint64_t id)
{
    int status = search->entry.ending.status;
    char text[RANDOM_UUID_SIZE];

    tpoold_printf(request,
                  "{\"id\":\"%s\",\"request\":", random_uuid_of(text, (uint64_t[]){0, id}).data);
    write_request(request, search);
    tpoold_printf(request,
                  ",\"responseDefinition\":{\"status\":%d},\"response\":{\"status\":%d},"
                  "\"wasMatched\":%s}",
                  status, status, was_matched(&search->entry) ? "true" : "false");
}

/* ---- A search ---- */

static void write_some(tpoold_request_t *request, void *state)
{
    struct search *search = state;

    for (; search->written < MIN(search->count, search->limit); search->written++) {
        size_t place = search->oldest_first ? search->count - 1 - search->written : search->written;

        if (tpoold_cancelled(request))
            return;
        if (reply_body(request)->size >= STEP_BYTES) {
            tpoold_continue(request, write_some, search, STEP_PAUSE_NS);
            return;
        }
        if (!read_entry(search, search->ids[place]))
            continue;
        tpoold_print(request, search->has_entry ? "," : "");
        search->has_entry = true;
        if (search->form == AS_EVENTS)
            write_event(request, search, search->ids[place]);
        else
            write_request(request, search);
    }
    tpoold_print(request, "]");
    if (search->form == AS_EVENTS)
        tpoold_printf(request, ",\"meta\":{\"total\":%zu}", search->count);
    tpoold_print(request, ",\"requestJournalDisabled\":false}\n");
}

static void answer(tpoold_request_t *request, struct search *search)
{
    wiremock_begin(request, 200);
    if (search->range.dropped > 0) {
        char dropped[HTTP_NUMBER_MAX];
        reply_add_header(request, SPAN("Record-Dropped"),
                         span_between(dropped, http_put_number(dropped, search->range.dropped)));
    }
    if (search->form == AS_COUNT) {
        tpoold_printf(request, "{\"count\":%zu,\"requestJournalDisabled\":false}\n", search->count);
        return;
    }
    tpoold_print(request, "{\"requests\":[");
    write_some(request, search);
}

/* Whether the criteria take the entry; or -1 once the request has been answered. A body that was
 * cut cannot be judged, and a guess would be a wrong count. This runs on the loop, so a body is
 * unpacked no further than a plain one is kept. */
static int judge(tpoold_request_t *request, const struct search *search)
{
    const struct record_entry *entry = &search->entry;
    const struct criteria *criteria = search->criteria;
    bool lacks_body = criteria->reads_body && entry->texts[RECORD_BODY].size < entry->body_bytes;
    struct arena arena = {.budget = request->arena.budget};
    struct effort effort = effort_start(&arena);
    struct peer peer;
    struct received received = received_of(entry, &peer);

    received.unpack_limit = request_config(request)->record_body_bytes;

    bool is_taken = lacks_body ? criteria_take_head(criteria, &received, &effort)
                               : criteria_take(criteria, &received, &effort);

    arena_free(&arena);
    if (wiremock_refuse_for_effort(request, &effort))
        return -1;
    if (received.is_body_too_large)
        wiremock_refuse(request, 422,
                        "a request may match, but its body unpacks to more than --record-body");
    else if (is_taken && lacks_body)
        wiremock_refuse(request, 422,
                        "a request may match, but the record has only the start of its body; raise "
                        "--record-body");
    else
        return is_taken;
    return -1;
}

static void choose_some(tpoold_request_t *request, void *state)
{
    struct search *search = state;
    struct record_range *range = &search->range;
    uint64_t until_ns = clock_now_ns() + STEP_NS;

    for (; range->last > range->after && search->count < search->capacity; range->last--) {
        if (tpoold_cancelled(request))
            return;
        if (clock_now_ns() >= until_ns) {
            tpoold_continue(request, choose_some, search, STEP_PAUSE_NS);
            return;
        }
        if (!read_entry(search, range->last) || search->entry.facts.time_ns < search->since_ns ||
            (search->only_unmatched && was_matched(&search->entry)))
            continue;

        int verdict = search->criteria != NULL ? judge(request, search) : 1;
        if (verdict < 0)
            return;
        if (verdict > 0)
            search->ids[search->count++] = range->last;
    }
    answer(request, search);
}

/* NULL once the request has been answered. */
static struct search *begin_search(tpoold_request_t *request, enum form form)
{
    struct record *record = request_service(request)->record;
    struct search *search = access_admits(request, record != NULL, "--record N")
                                ? tpoold_alloc(request, sizeof(*search))
                                : NULL;
    if (search == NULL)
        return NULL;

    search->form = form;
    search->limit = UINT64_MAX;
    search->record = record;
    search->range = record_survey(record);
    search->capacity = search->range.kept;
    search->ids = request_alloc(request, search->capacity * sizeof(*search->ids));
    search->room = request_alloc(request, record_room_bytes(record));
    return search->ids != NULL && search->room != NULL ? search : NULL;
}

/* Such as 2027-01-04T20:06:03.250Z, or with an offset. What is not later has been seen already. */
static bool read_since(tpoold_request_t *request, struct search *search)
{
    const char *text = tpoold_param(request, "since");
    struct tm parts = {0};
    uint64_t ns = 0;

    if (text == NULL)
        return true;
    if ((text = strptime(text, "%FT%T", &parts)) != NULL && *text == '.') {
        for (uint64_t unit = NS_PER_S / 10; ascii_is_digit(*++text); unit /= 10)
            ns += (uint64_t)(*text - '0') * unit;
    }
    if (text == NULL || (text = strptime(text, "%z", &parts)) == NULL || *text != '\0') {
        wiremock_refuse(request, 400, "since must be a time such as 2027-01-04T20:06:03Z");
        return false;
    }

    long offset = parts.tm_gmtoff;
    time_t seconds = timegm(&parts) - offset;
    search->since_ns =
        ((uint64_t)MAX(seconds, 0) * NS_PER_S + ns) / NS_PER_MS * NS_PER_MS + NS_PER_MS;
    return true;
}

void wiremock_list_requests(tpoold_request_t *request)
{
    struct search *search = begin_search(request, AS_EVENTS);

    if (search == NULL || !wiremock_read_count(request, "limit", &search->limit) ||
        !read_since(request, search))
        return;

    const char *unmatched = tpoold_param(request, "unmatched");
    search->only_unmatched = unmatched != NULL && strcmp(unmatched, "true") == 0;
    if (tpoold_param(request, "matchingStub") != NULL)
        wiremock_refuse(request, 400,
                        "the record does not keep a stub's id; use /__admin/requests/find");
    else
        choose_some(request, search);
}

void wiremock_list_unmatched(tpoold_request_t *request)
{
    struct search *search = begin_search(request, AS_REQUESTS);

    if (search == NULL)
        return;
    search->only_unmatched = true;
    choose_some(request, search);
}

static void search_by_body(tpoold_request_t *request, enum form form)
{
    struct search *search = begin_search(request, form);
    struct criteria *criteria = search != NULL ? tpoold_alloc(request, sizeof(*criteria)) : NULL;
    struct error error;
    struct reader reader = {.arena = &request->arena, .error = &error};

    if (criteria == NULL)
        return;
    criteria_read(&reader, reader_parse(&reader, request_body(request)), criteria);
    search->criteria = criteria;
    search->oldest_first = true;
    if (!wiremock_refuse_for_reader(request, &reader))
        choose_some(request, search);
}

void wiremock_count_requests(tpoold_request_t *request)
{
    search_by_body(request, AS_COUNT);
}

void wiremock_find_requests(tpoold_request_t *request)
{
    search_by_body(request, AS_REQUESTS);
}

void wiremock_get_request(tpoold_request_t *request)
{
    struct search *search = begin_search(request, AS_EVENTS);
    if (search == NULL)
        return;

    const char *given = tpoold_arg(request, "id");
    const char *dash = strrchr(given, '-');
    uint64_t id = dash != NULL ? strtoull(dash + 1, NULL, 16) : 0;
    char text[RANDOM_UUID_SIZE];

    if (strcmp(given, random_uuid_of(text, (uint64_t[]){0, id}).data) == 0 &&
        id > search->range.after && id <= search->range.last && read_entry(search, id)) {
        wiremock_begin(request, 200);
        write_event(request, search, id);
    } else {
        wiremock_refuse(request, 404, "the record has no request with this id");
    }
}

/* Clients do this between tests, whether or not they ever look at the journal. */
void wiremock_forget_requests(tpoold_request_t *request)
{
    struct record *record = request_service(request)->record;

    if (!access_admits(request, record != NULL || request_config(request)->control, "--record N"))
        return;
    if (record != NULL)
        record_clear(record);
    buffer_append_text(wiremock_begin(request, 200), "{}\n");
}
