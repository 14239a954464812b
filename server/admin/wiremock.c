#include "server/admin/wiremock.h"

#include "proto/media_type.h"
#include "server/admin/live.h"
#include "server/app/app.h"
#include "server/exchange/exchange.h"
#include "server/handler/failure.h"

struct buffer *wiremock_begin(tpoold_request_t *request, int status)
{
    tpoold_set_status(request, status);
    format_begin_reply(request, MEDIA_TYPE_JSON);
    return reply_body(request);
}

void wiremock_health(tpoold_request_t *request)
{
    buffer_append_text(wiremock_begin(request, 200), "{\"status\":\"healthy\"}\n");
}

struct stubs *wiremock_admit_reader(tpoold_request_t *request)
{
    struct stubs *stubs = request_service(request)->live->app->stubs;

    return access_admits(request, stubs != NULL, "--stubs DIR or --control") ? stubs : NULL;
}

struct stubs *wiremock_admit_writer(tpoold_request_t *request)
{
    if (!access_admits(request, request_config(request)->control, "--control"))
        return NULL;
    return request_service(request)->live->app->stubs;
}

/* Some clients show the title, and some the detail. 10 is WireMock's code for bad input. */
void wiremock_refuse(tpoold_request_t *request, int status, const char *text)
{
    struct buffer *out = wiremock_begin(request, status);

    buffer_append_text(out, "{\"errors\":[{\"code\":10,\"title\":");
    json_write_string(out, span_of(text));
    buffer_append_text(out, ",\"detail\":");
    json_write_string(out, span_of(text));
    buffer_append_text(out, "}]}\n");
}

bool wiremock_refuse_for_reader(tpoold_request_t *request, const struct reader *reader)
{
    if (reader->lacked_memory)
        failure_set(request, FAILURE_MEMORY);
    else if (reader->has_failed)
        wiremock_refuse(request, 422, reader->error->text);
    return reader->has_failed;
}

bool wiremock_refuse_for_effort(tpoold_request_t *request, const struct effort *effort)
{
    if (effort->failure == EFFORT_NO_MEMORY)
        failure_set(request, FAILURE_MEMORY);
    else if (effort->failure != EFFORT_OK)
        wiremock_refuse(request, 500, effort->cause);
    return effort->failure != EFFORT_OK;
}

bool wiremock_read_count(tpoold_request_t *request, const char *name, uint64_t *number)
{
    const char *text = tpoold_param(request, name);
    struct error error;

    if (text == NULL || span_to_number(span_of(text), number))
        return true;
    error_set(&error, "%s must be a whole number", name);
    wiremock_refuse(request, 400, error.text);
    return false;
}
