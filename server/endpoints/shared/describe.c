#include "server/endpoints/shared/describe.h"

#include "server/endpoints/shared/headers.h"
#include "server/endpoints/shared/payload.h"
#include "server/endpoints/shared/splice.h"
#include "server/json/json_read.h"

/* The most that a byte of the head costs: in "a&", half a field, its slots and its JSON. */
#define BYTES_PER_HEAD_BYTE 64

/* What must outlast the first step. */
struct body_description {
    struct payload payload;
    struct splice splice;
};

static void write_args(struct json *json)
{
    struct fields args = fields_from_form(json->request, request_query(json->request), 0);

    fields_link(&args, json->request);
    fields_write(&args, json, "args");
}

static void write_body(struct json *json, struct payload *payload, struct splice *splice)
{
    json_name(json, "data");
    splice_string(splice, json, payload->data);
    json_name(json, "files");
    splice_form(splice, json, &payload->files, payload->file_types);
    json_name(json, "form");
    splice_form(splice, json, &payload->form, NULL);
}

static void write_document(struct json *json, struct span data, struct splice *splice)
{
    struct span document = json_check(data);

    json_name(json, "json");
    splice_verbatim(splice, json, document.size > 0 ? document : SPAN("null"));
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

/* `body` is NULL unless `members` has DESCRIBE_BODY. */
static void write_members(struct json *json, unsigned members, struct body_description *body)
{
    struct fields headers = headers_read(json->request);

    if (members & DESCRIBE_ARGS)
        write_args(json);
    if (body != NULL)
        write_body(json, &body->payload, &body->splice);
    if (members & DESCRIBE_HEADERS)
        headers_write(&headers, json);
    if (body != NULL && (members & DESCRIBE_JSON))
        write_document(json, body->payload.data, &body->splice);
    if (members & DESCRIBE_METHOD) {
        json_name(json, "method");
        json_utf8(json, request_method(json->request));
    }
    if (members & DESCRIBE_ORIGIN)
        write_origin(json);
    if (members & DESCRIBE_URL)
        write_url(json, &headers);
}

void describe_members(struct json *json, unsigned members)
{
    write_members(json, members, NULL);
}

void describe_reply(tpoold_request_t *request, unsigned members)
{
    struct body_description *body = NULL;
    struct json json;

    if (members & DESCRIBE_BODY) {
        body = tpoold_alloc(request, sizeof(*body));
        if (body == NULL || !payload_read(request, &body->payload))
            return;
    }
    json_begin(&json, request);
    write_members(&json, members, body);
    json_end(&json);
    if (body != NULL)
        splice_send(&body->splice, request);
}

uint64_t describe_working_bytes(const struct config *config, const struct head *head,
                                uint64_t body_size)
{
    uint64_t head_size = head->target.size + head->fields.size;
    return BYTES_PER_HEAD_BYTE * head_size + payload_working_bytes(config, head->fields, body_size);
}
