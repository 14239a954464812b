/* Sample documents. The JSON and the XML have the structure of httpbin's, with other words. */
#include <inttypes.h>
#include <stdio.h>

#include "proto/base64.h"
#include "proto/media_type.h"
#include "proto/utf8.h"
#include "server/endpoints/httpbin/httpbin.h"
#include "server/endpoints/shared/param.h"
#include "server/endpoints/shared/prefix.h"
#include "server/endpoints/shared/random.h"
#include "server/json/json.h"

static const char json_sample[] =
    "{\n"
    "  \"slideshow\": {\n"
    "    \"author\": \"tpoold\",\n"
    "    \"date\": \"any day\",\n"
    "    \"slides\": [\n"
    "      {\"title\": \"Every queue has an end\", \"type\": \"all\"},\n"
    "      {\n"
    "        \"items\": [\"Refuse <em>early</em>\", \"Finish what was <em>accepted</em>\"],\n"
    "        \"title\": \"Two rules\",\n"
    "        \"type\": \"all\"\n"
    "      }\n"
    "    ],\n"
    "    \"title\": \"A short talk on queues\"\n"
    "  }\n"
    "}\n";

static const char xml_sample[] =
    "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n"
    "<!-- Attributes, mixed content, an entity and an empty element. -->\n"
    "<slideshow title=\"A short talk on queues\" date=\"any day\" author=\"tpoold\">\n"
    "  <slide type=\"all\">\n"
    "    <title>Every queue has an end</title>\n"
    "  </slide>\n"
    "  <slide type=\"all\">\n"
    "    <title>Two rules &amp; a pause</title>\n"
    "    <item>Refuse <em>early</em></item>\n"
    "    <item/>\n"
    "    <item>Finish what was <em>accepted</em></item>\n"
    "  </slide>\n"
    "</slideshow>\n";

static const char html_sample[] =
    "<!DOCTYPE html>\n"
    "<html lang=\"en\">\n"
    "<head>\n"
    "  <meta charset=\"utf-8\">\n"
    "  <title>The ferry</title>\n"
    "</head>\n"
    "<body>\n"
    "  <h1>The ferry</h1>\n"
    "  <div>\n"
    "    <p>The ferry carries eight cars, and the ramp holds twenty more. When the ramp is full,\n"
    "    a sign at the top of the hill says so, and drivers go round by the bridge. They grumble,\n"
    "    but nobody who has been waved on to the ramp has ever spent the night there.</p>\n"
    "  </div>\n"
    "</body>\n"
    "</html>\n";

static const char utf8_sample[] = "<!DOCTYPE html>\n"
                                  "<title>UTF-8</title>\n"
                                  "<h1>UTF-8</h1>\n"
                                  "<pre>\n"
                                  "One byte:      plain ASCII\n"
                                  "Two bytes:     café, Straße, νερό, вода\n"
                                  "Three bytes:   水, みず, 물, पानी, น้ำ, € ∑ → ┌─┐\n"
                                  "Four bytes:    𝄞 𝔸 🌊\n"
                                  "Right to left: מים, ماء\n"
                                  "Composed:      \xC3\xA9\n"
                                  "Combining:     e\xCC\x81\n"
                                  "</pre>\n";

static void send_sample(tpoold_request_t *request, const char *type, const char *text)
{
    tpoold_set_header(request, "Content-Type", type);
    reply_borrow(request, span_of(text));
}

void samples_json(tpoold_request_t *request)
{
    send_sample(request, MEDIA_TYPE_JSON, json_sample);
}

void samples_xml(tpoold_request_t *request)
{
    send_sample(request, "application/xml", xml_sample);
}

void samples_html(tpoold_request_t *request)
{
    send_sample(request, MEDIA_TYPE_HTML, html_sample);
}

void samples_utf8(tpoold_request_t *request)
{
    send_sample(request, MEDIA_TYPE_HTML, utf8_sample);
}

void samples_uuid(tpoold_request_t *request)
{
    char uuid[RANDOM_UUID_SIZE];
    uint64_t bits[2];
    struct json json;

    random_entropy(bits, sizeof(bits));
    json_begin(&json, request);
    json_name(&json, "uuid");
    json_utf8(&json, random_uuid_of(uuid, bits));
    json_end(&json);
}

/* ---- Base64 ---- */

void samples_base64_encode(tpoold_request_t *request)
{
    struct span bytes = param_from_subpath(request, "value").text;
    char *text = request_alloc(request, base64_encoded_size(bytes.size));

    if (text != NULL)
        reply_borrow(request, span_between(text, base64_encode(text, bytes)));
}

void samples_base64(tpoold_request_t *request)
{
    struct param value = param_from_subpath(request, "value");
    char *room = request_alloc(request, value.text.size);
    struct span bytes;

    if (room == NULL)
        return;
    if (!base64_decode(room, value.text, &bytes) || bytes.size == 0) {
        param_refuse(value, "base64");
        return;
    }
    if (!utf8_is_valid(bytes))
        reply_set_type(request, MEDIA_TYPE_BINARY);
    tpoold_write(request, bytes.data, bytes.size);
}

/* ---- Pages for crawlers and browsers, which link to other endpoints ---- */

#define MAX_LINKS 200

static void write_path(tpoold_request_t *request, const char *path)
{
    struct span prefix = prefix_of(request_config(request));
    tpoold_printf(request, "%.*s%s", (int)prefix.size, prefix.data, path);
}

void samples_robots(tpoold_request_t *request)
{
    tpoold_set_header(request, "Content-Type", "text/plain");
    tpoold_print(request, "User-agent: *\nDisallow: ");
    write_path(request, "/deny\n");
}

void samples_deny(tpoold_request_t *request)
{
    tpoold_set_header(request, "Content-Type", "text/plain");
    reply_borrow(request, SPAN("YOU SHOULDN'T BE HERE: robots.txt forbids this page.\n"));
}

static void write_links(tpoold_request_t *request, uint64_t count, uint64_t current)
{
    tpoold_set_header(request, "Content-Type", MEDIA_TYPE_HTML);
    tpoold_print(request, "<html><head><title>Links</title></head><body>");
    for (uint64_t i = 0; i < count; i++) {
        if (i == current) {
            tpoold_printf(request, "%" PRIu64 " ", i);
            continue;
        }
        tpoold_print(request, "<a href='");
        write_path(request, "/links");
        tpoold_printf(request, "/%" PRIu64 "/%" PRIu64 "'>%" PRIu64 "</a> ", count, i, i);
    }
    tpoold_print(request, "</body></html>");
}

void samples_links(tpoold_request_t *request)
{
    struct param offset = param_from_segment(request, "offset", 1);
    uint64_t count = 0;
    uint64_t current = 0;
    char first_page[32];

    if (!param_count(param_from_path(request, "n"), 1, MAX_LINKS, &count))
        return;
    if (offset.text.size == 0) {
        snprintf(first_page, sizeof(first_page), "/links/%" PRIu64 "/0", count);
        tpoold_set_status(request, 302);
        prefix_locate(request, span_of(first_page));
    } else if (param_count(offset, 0, MAX_LINKS, &current)) {
        write_links(request, count, current);
    }
}

void samples_form(tpoold_request_t *request)
{
    tpoold_set_header(request, "Content-Type", MEDIA_TYPE_HTML);
    tpoold_print(request, "<!DOCTYPE html>\n"
                          "<html lang=\"en\">\n"
                          "<title>A form</title>\n"
                          "<form method=\"post\" action=\"");
    write_path(request, "/post");
    tpoold_print(request, "\">\n"
                          "  <p><label>First name <input name=\"firstname\"></label></p>\n"
                          "  <p><label>Last name <input name=\"lastname\"></label></p>\n"
                          "  <p><button>Send</button></p>\n"
                          "</form>\n"
                          "</html>\n");
}
