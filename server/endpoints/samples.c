/* Sample documents. The JSON and the XML have the structure of httpbin's, with other words. */
#include "proto/media_type.h"
#include "server/endpoints/random.h"
#include "server/endpoints/routes.h"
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
    /* Version 4 (RFC 9562): x is any digit, and y one with the variant's two bits. */
    char uuid[] = "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx";
    unsigned char noise[sizeof(uuid)];
    struct json json;

    random_entropy(noise, sizeof(noise));
    for (size_t i = 0; i < sizeof(uuid); i++) {
        if (uuid[i] == 'x')
            uuid[i] = "0123456789abcdef"[noise[i] % 16];
        else if (uuid[i] == 'y')
            uuid[i] = "89ab"[noise[i] % 4];
    }
    json_begin(&json, request);
    json_name(&json, "uuid");
    json_utf8(&json, span_of(uuid));
    json_end(&json);
}
