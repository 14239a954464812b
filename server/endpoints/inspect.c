/* httpbin's endpoints that describe the request, or a part of it. */
#include "server/endpoints/describe.h"
#include "server/endpoints/headers.h"
#include "server/endpoints/routes.h"

void inspect_get(tpoold_request_t *request)
{
    describe_reply(request, DESCRIBE_GET);
}

void inspect_body(tpoold_request_t *request)
{
    describe_reply(request, DESCRIBE_POST);
}

void inspect_anything(tpoold_request_t *request)
{
    describe_reply(request, DESCRIBE_POST | DESCRIBE_METHOD);
}

void inspect_headers(tpoold_request_t *request)
{
    describe_reply(request, DESCRIBE_HEADERS);
}

void inspect_ip(tpoold_request_t *request)
{
    describe_reply(request, DESCRIBE_ORIGIN);
}

void inspect_user_agent(tpoold_request_t *request)
{
    struct fields headers = headers_read(request);
    struct span agent = fields_find(&headers, SPAN("User-Agent"));
    struct json json;

    json_begin(&json, request);
    json_name(&json, "user-agent");
    if (agent.data != NULL)
        json_latin1(&json, agent);
    else
        json_null(&json);
    json_end(&json);
}
