#include "server/admin/entry.h"

#include <stdio.h>
#include <stdlib.h>

#include "proto/http_reply.h"
#include "proto/utf8.h"
#include "server/base/clock.h"
#include "server/json/json.h"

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
    int order = memcmp(a.data, b.data, MIN(a.size, b.size));

    if (order != 0)
        return order;
    if (a.size != b.size)
        return a.size < b.size ? -1 : 1;
    return (a.data > b.data) - (a.data < b.data);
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

    if (entry->facts.body_bytes > body.size && body.size - valid < UTF8_CHAR_MAX)
        body.size = valid;
    return body;
}

void entry_write(tpoold_request_t *request, uint64_t id, const struct record_entry *entry)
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
    json_number_member(&json, "body_bytes", facts->body_bytes);
    json_text_member(&json, "peer", peer_host(&peer, host));
    json_number_member(&json, "peer_port", peer_port(&peer));
    json_number_member(&json, "worker", (uint64_t)facts->worker);
    json_number_member(&json, "connection", facts->connection);
    write_text(&json, "route", entry->texts[RECORD_ROUTE]);
    json_number_member(&json, "status", (uint64_t)entry->ending.status);
    json_text_member(&json, "outcome", record_outcome_word(entry->ending.outcome));
    json_number_member(&json, "queue_us", facts->queue_us);
    json_number_member(&json, "handler_us", entry->ending.handler_us);
    json_end(&json);
}
