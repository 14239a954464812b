/* Endpoints that ask for credentials. They guard nothing: the path holds the password. */
#include "proto/base64.h"
#include "server/endpoints/httpbin/httpbin.h"
#include "server/endpoints/shared/chosen.h"
#include "server/endpoints/shared/param.h"
#include "server/json/json.h"

struct span auth_credentials(const tpoold_request_t *request, struct span scheme)
{
    struct span value = request_header(request, "Authorization");
    return span_equals_nocase(span_cut(&value, ' '), scheme) ? span_trim(value) : SPAN("");
}

static bool has_password(tpoold_request_t *request, struct url_pair account)
{
    struct span encoded = auth_credentials(request, SPAN("Basic"));
    char *room = request_alloc(request, encoded.size);
    struct span given;

    return room != NULL && base64_decode(room, encoded, &given) &&
           span_equals(span_cut(&given, ':'), account.name) && given.data != NULL &&
           span_equals(given, account.value);
}

void auth_welcome(tpoold_request_t *request, const char *name, struct span identity)
{
    struct json json;

    json_begin(&json, request);
    json_name(&json, "authenticated");
    json_bool(&json, true);
    json_name(&json, name);
    json_bytes(&json, identity);
    json_end(&json);
}

static void check_basic(tpoold_request_t *request, int status)
{
    struct url_pair account = {param_from_path(request, "user").text,
                               param_from_segment(request, "password", 1).text};

    if (account.name.size == 0)
        tpoold_error(request, 400,
                     "the path must end in /USER/PASSWORD, or /USER for an empty password");
    else if (has_password(request, account))
        auth_welcome(request, "user", account.name);
    else
        chosen_status_set(request, status);
}

void auth_basic(tpoold_request_t *request)
{
    check_basic(request, 401);
}

void auth_hidden_basic(tpoold_request_t *request)
{
    check_basic(request, 404);
}

void auth_bearer(tpoold_request_t *request)
{
    struct span token = auth_credentials(request, SPAN("Bearer"));

    if (token.size > 0) {
        auth_welcome(request, "token", token);
    } else {
        tpoold_set_status(request, 401);
        tpoold_add_header(request, "WWW-Authenticate", "Bearer");
    }
}
