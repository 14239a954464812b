#include "server/endpoints/describe.h"

#include "server/endpoints/headers.h"
#include "server/endpoints/payload.h"

static void write_args(struct json *json)
{
    struct fields args = fields_from_form(json->request, request_query(json->request), 0);

    fields_link(&args, json->request);
    fields_write(&args, json, "args");
}

/* Returns the bytes that are shown as "data". */
static struct span write_body(struct json *json)
{
    struct payload payload = payload_read(json->request);

    json_name(json, "data");
    json_bytes(json, payload.data);
    fields_write(&payload.files, json, "files");
    fields_write(&payload.form, json, "form");
    return payload.data;
}

/* httpbin would believe X-Forwarded-For, which any client can send. */
static void write_origin(struct json *json)
{
    char host[INET6_ADDRSTRLEN];

    json_name(json, "origin");
    json_utf8(json, span_of(peer_host(request_peer(json->request), host)));
}

static void write_url(struct json *json, const struct fields *headers)
{
    tpoold_request_t *request = json->request;

    json_name(json, "url");
    json_bytes(json, headers_url(headers, request, request_path(request), request_query(request)));
}

void describe_members(struct json *json, unsigned members)
{
    struct fields headers = headers_read(json->request);
    struct span data = {NULL, 0};

    if (members & DESCRIBE_ARGS)
        write_args(json);
    if (members & DESCRIBE_BODY)
        data = write_body(json);
    if (members & DESCRIBE_HEADERS)
        headers_write(&headers, json);
    if (members & DESCRIBE_JSON) {
        json_name(json, "json");
        json_document(json, data);
    }
    if (members & DESCRIBE_METHOD) {
        json_name(json, "method");
        json_utf8(json, request_method(json->request));
    }
    if (members & DESCRIBE_ORIGIN)
        write_origin(json);
    if (members & DESCRIBE_URL)
        write_url(json, &headers);
}

void describe_reply(tpoold_request_t *request, unsigned members)
{
    struct json json;

    json_begin(&json, request);
    describe_members(&json, members);
    json_end(&json);
}
