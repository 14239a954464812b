/* Reading a request. Nothing is copied or decoded until a handler asks for it. */

#include <assert.h>

#include "proto/pattern.h"
#include "proto/url.h"
#include "server/handler/builtin.h"
#include "server/handler/dry_run.h"
#include "server/handler/failure.h"
#include "server/module/module.h"

static struct span routed_path(const tpoold_request_t *request)
{
    const struct route_target *target = request->input.route->target;
    return target != NULL ? target->path : request_path(request);
}

struct span request_subpath(const tpoold_request_t *request)
{
    return route_subpath(request->input.route, routed_path(request));
}

struct span request_params(const tpoold_request_t *request)
{
    if (request->input.dry_run != NULL)
        request->input.dry_run->takes_any_name = true;
    return request_routed_query(&request->input);
}

void *request_alloc(tpoold_request_t *request, size_t size)
{
    void *memory = arena_alloc(&request->arena, size);

    if (memory == NULL)
        failure_set(request, FAILURE_MEMORY);
    return memory;
}

void *tpoold_alloc(tpoold_request_t *request, size_t size)
{
    void *memory = request_alloc(request, size);
    return memory != NULL ? memset(memory, 0, size) : NULL;
}

bool tpoold_charge(tpoold_request_t *request, size_t size)
{
    bool fits = arena_charge(&request->arena, size);
    if (!fits)
        failure_set(request, FAILURE_MEMORY);
    return fits;
}

/* ---- Strings. Each is made once, so that a long stream may ask for it in every step. ---- */

struct request_string {
    struct request_string *next;
    struct span source;
    request_decoder *decoder;
    char text[];
};

size_t request_decode_plain(char *out, struct span bytes)
{
    return (size_t)(span_put(out, bytes) - out);
}

static size_t decode_path(char *out, struct span bytes)
{
    return url_decode(out, bytes, URL_PATH);
}

size_t request_decode_form(char *out, struct span bytes)
{
    return url_decode(out, bytes, URL_FORM);
}

static const char *decode(tpoold_request_t *request, struct span bytes, request_decoder *decoder)
{
    char *text = bytes.size > 0 ? request_alloc(request, bytes.size + 1) : NULL;
    return text != NULL ? failure_end_string(request, text, decoder(text, bytes)) : "";
}

static const char *copy(tpoold_request_t *request, struct span bytes)
{
    return decode(request, bytes, request_decode_plain);
}

const char *request_string(tpoold_request_t *request, struct span source, request_decoder *decoder)
{
    struct request_string *string = request->state.strings;

    if (source.data == NULL)
        return NULL;
    for (; string != NULL; string = string->next) {
        if (string->source.data == source.data && string->source.size == source.size &&
            string->decoder == decoder)
            return string->text;
    }
    string = request_alloc(request, sizeof(*string) + source.size + 1);
    if (string == NULL)
        return "";

    *string = (struct request_string){request->state.strings, source, decoder};
    request->state.strings = string;
    if (failure_end_string(request, string->text, decoder(string->text, source)) != string->text)
        string->text[0] = '\0';
    return string->text;
}

const char *tpoold_method(tpoold_request_t *request)
{
    if (request->state.method == NULL)
        request->state.method = copy(request, request_method(request));
    return request->state.method;
}

const char *tpoold_path(tpoold_request_t *request)
{
    if (request->state.path == NULL)
        request->state.path = decode(request, request_path(request), decode_path);
    return request->state.path;
}

const char *tpoold_subpath(tpoold_request_t *request)
{
    if (request->state.subpath == NULL)
        request->state.subpath = decode(request, request_subpath(request), decode_path);
    return request->state.subpath;
}

const char *tpoold_arg(tpoold_request_t *request, const char *name)
{
    if (failure_is_null(request, name, __func__))
        return "";

    struct span value =
        pattern_argument(request->input.route->path, routed_path(request), span_of(name));
    return request_string(request, value, decode_path);
}

/* The hooks run once, before a stub is chosen, so they are told the route whose handler may run. */
const tpoold_route_t *tpoold_route(tpoold_request_t *request)
{
    const struct request_input *input = &request->input;

    if ((input->route->flags & ROUTE_OF_STUBS) != 0)
        return router_find_past_stubs(input->router, &input->head, &input->sets)->declared;
    return input->route->declared;
}

const char *tpoold_query(tpoold_request_t *request)
{
    if (request->state.query == NULL)
        request->state.query = copy(request, request_query(request));
    return request->state.query;
}

const char *tpoold_param(tpoold_request_t *request, const char *name)
{
    if (failure_is_null(request, name, __func__))
        return "";

    struct span value = url_find(request_params(request), span_of(name));
    return request_string(request, value, request_decode_form);
}

const char *tpoold_header(tpoold_request_t *request, const char *name)
{
    if (failure_is_null(request, name, __func__))
        return "";

    struct span value = request_header(request, name);
    return request_string(request, value, request_decode_plain);
}

/* A request may have thousands of fields, too many for request_string's list. So their strings are
 * cut out of one copy of them all. */
static const char *field_string(tpoold_request_t *request, struct span part)
{
    struct span all = request->input.head.fields;

    if (request->state.fields == NULL) {
        if ((request->state.fields = request_alloc(request, all.size + 1)) == NULL)
            return "";
        span_put(request->state.fields, all);
    }
    return part.size > 0 ? failure_end_string(
                               request, request->state.fields + (part.data - all.data), part.size)
                         : "";
}

bool tpoold_next_header(tpoold_request_t *request, size_t *cursor, const char **name,
                        const char **value)
{
    if (failure_is_null(request, cursor, __func__) || failure_is_null(request, name, __func__) ||
        failure_is_null(request, value, __func__))
        return false;

    struct span all = request->input.head.fields;
    struct span rest = span_after(all, MIN(*cursor, all.size));
    struct http_field field;

    if (!http_field_next(&rest, &field))
        return false;
    *cursor = all.size - rest.size;
    *name = field_string(request, field.name);
    *value = field_string(request, field.value);
    return true;
}

const void *tpoold_body(tpoold_request_t *request, size_t *size)
{
    if (size == NULL) {
        failure_blame(
            request, MISTAKE_CALL,
            "passed NULL to tpoold_body, whose bytes are no string; see tpoold_body_text");
        return "";
    }
    *size = request->state.body.size;
    return *size > 0 ? request->state.body.data : "";
}

const char *tpoold_body_text(tpoold_request_t *request)
{
    /* Copies of a WebSocket's messages would pile up for as long as it lasts. */
    if (request->state.message_type != TPOOLD_NO_MESSAGE)
        return failure_check_string(request, request->state.body.data, request->state.body.size);
    if (request->state.body_text == NULL)
        request->state.body_text = copy(request, request->state.body);
    return request->state.body_text;
}

const char *tpoold_trailer(tpoold_request_t *request, const char *name)
{
    if (failure_is_null(request, name, __func__))
        return "";
    if (!request_has_read_all(request))
        return NULL;

    struct span value = http_field_first(request->input.trailers, span_of(name));
    return request_string(request, value, request_decode_plain);
}

const char *tpoold_peer(tpoold_request_t *request)
{
    char host[INET6_ADDRSTRLEN];

    if (request->state.peer == NULL)
        request->state.peer = copy(request, span_of(peer_host(request->input.peer, host)));
    return request->state.peer;
}

unsigned tpoold_peer_port(tpoold_request_t *request)
{
    return peer_port(request->input.peer);
}

const char *tpoold_tls(tpoold_request_t *request, enum tpoold_tls_fact fact)
{
    const struct peer_tls *tls = request->input.peer->tls;
    if (tls == NULL)
        return NULL;

    const char *const facts[] = {
        [TPOOLD_TLS_VERSION] = tls->version,
        [TPOOLD_TLS_CIPHER] = tls->cipher,
        [TPOOLD_TLS_SERVER_NAME] = tls->server_name,
        [TPOOLD_TLS_CLIENT_SUBJECT] = tls->client_subject,
    };
    return (size_t)fact < ARRAY_SIZE(facts) ? facts[fact] : NULL;
}

tpoold_server_t *tpoold_server(tpoold_request_t *request)
{
    return request->state.hook != NULL ? request->state.hook : request->input.route->server;
}

void tpoold_set_data(tpoold_request_t *request, void *data)
{
    request->state.data = data;
}

void *tpoold_data(tpoold_request_t *request)
{
    return request->state.data;
}

void *tpoold_thread_state(tpoold_request_t *request)
{
    return pthread_getspecific(tpoold_server(request)->thread_state);
}

/* ---- The calls of dry_run.h ---- */

void dry_run_note_name(struct dry_run *run, struct dry_run_name name)
{
    for (size_t i = 0; i < run->name_count; i++) {
        if (strcmp(run->names[i].text, name.text) == 0)
            return;
    }
    assert(run->name_count < DRY_RUN_MAX_NAMES);
    run->names[run->name_count++] = name;
}

void *dry_run_alloc(tpoold_request_t *request, size_t size)
{
    struct dry_run *run = request->input.dry_run;
    void *memory = arena_alloc(run != NULL ? run->arena : &request->arena, size);

    if (memory == NULL)
        failure_set(request, FAILURE_MEMORY);
    return memory;
}
