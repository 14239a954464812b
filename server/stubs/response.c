#include "server/stubs/response.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

#include "proto/http_reply.h"
#include "proto/utf8.h"
#include "server/base/clock.h"
#include "server/endpoints/script/script.h"
#include "server/endpoints/shared/flow.h"
#include "server/endpoints/shared/random.h"
#include "server/stubs/expr/template.h"
#include "server/stubs/folder.h"

#define KEYS                                                                           \
    "status statusMessage headers body jsonBody base64Body bodyFileName "              \
    "fixedDelayMilliseconds delayDistribution chunkedDribbleDelay fault transformers " \
    "transformerParameters fromConfiguredStub"

#define MAX_MS INT32_MAX
#define MAX_SIGMA 10

/* Text that may be a template. */
struct text {
    struct span plain; /* `data` is NULL if there is none */
    const struct template *template;
};

struct header {
    const struct header *next;
    struct span name;
    struct text value;
    bool is_ordinary; /* it is no template, and the server need not know of it */
};

struct response {
    int status;
    int64_t head_length; /* the Content-Length that it states, for HEAD; or -1 */
    const struct header *headers;
    struct text body;
    struct text file_name;
    bool renders_file; /* which could not be read beforehand */
    const struct json_value *parameters;

    uint64_t fixed_ns;
    struct latency latency; /* on top of that */
    struct choice points[2];
    uint64_t cap_ns;
    uint64_t pieces; /* of a dribble; 0: none */
    uint64_t dribble_ns;
    void (*fault)(tpoold_request_t *request);
};

/* ---- Reading ---- */

struct reading {
    struct reader *reader;
    const struct json_value *object;
    struct response *response;
    bool is_template;
};

static struct text compile(const struct reading *reading, const struct json_value *at,
                           const char *what, struct span plain)
{
    struct text text = {plain, NULL};
    struct error error;

    if (!reading->is_template || !template_has_tags(plain))
        return text;
    if ((text.template = template_compile(reading->reader->arena, plain, &error)) == NULL)
        reader_fail(reading->reader, at, "%s: %s", what, error.text);
    return text;
}

static bool asks_for_templates(struct reader *reader, const struct json_value *list)
{
    if (!reader_is(reader, list, JSON_IS_ARRAY))
        return false;
    JSON_EACH (item, list) {
        if (!span_equals(reader_text(reader, item), SPAN("response-template")))
            reader_fail(reader, item,
                        "the transformer \"%.*s\" is an extension, which tpoold leaves out",
                        ERROR_QUOTE_BYTES, item->text.data != NULL ? item->text.data : "");
    }
    return list->count > 0;
}

/* A recorded mapping has the framing of the reply that was recorded. The server does its own. */
static void add_header(const struct reading *reading, const struct header ***link, struct span name,
                       const struct json_value *at)
{
    struct reader *reader = reading->reader;
    struct span value = reader_text(reader, at);
    uint64_t length = 0;

    if (span_equals_nocase(name, SPAN("Content-Length"))) {
        if (span_to_number(value, &length))
            reading->response->head_length = (int64_t)length;
        return;
    }
    if (span_equals_nocase(name, SPAN("Transfer-Encoding")) ||
        (span_equals_nocase(name, SPAN("Connection")) && !span_equals_nocase(value, SPAN("close"))))
        return;

    struct header *header = reader_alloc(reader, 1, sizeof(*header));
    if (header == NULL)
        return;
    *header = (struct header){NULL, name, compile(reading, at, name.data, span_trim(value))};
    header->is_ordinary = header->value.template == NULL &&
                          !span_equals_nocase(name, SPAN("Date")) &&
                          !span_equals_nocase(name, SPAN("Connection"));
    if (!http_is_field_name(name))
        reader_fail(reader, at, "\"%.*s\" cannot be a header's name", ERROR_QUOTE_BYTES, name.data);
    else if (header->value.template == NULL && !http_is_field_value(value))
        reader_fail(reader, at, "the header %s holds a control character", name.data);
    **link = header;
    *link = &header->next;
}

static void read_headers(const struct reading *reading)
{
    const struct json_value *headers = reader_get(reading->object, "headers");
    const struct header **link = &reading->response->headers;

    if (!reader_is(reading->reader, headers, JSON_IS_OBJECT))
        return;
    JSON_EACH (member, headers) {
        if (member->type != JSON_IS_ARRAY) {
            add_header(reading, &link, member->name, member);
            continue;
        }
        JSON_EACH (item, member)
            add_header(reading, &link, member->name, item);
    }
}

/* An image may hold "{{" by chance. */
static bool is_template_text(struct span text)
{
    return template_has_tags(text) && utf8_is_valid(text);
}

/* A template is parsed now. Any other file is read for each request, and so may be of any size. One
 * that has gone bad since its mapping was checked must not stop a worker: requests then get a 500.
 */
static void examine_file(const struct reading *reading, const struct json_value *at)
{
    struct reader *reader = reading->reader;
    struct response *response = reading->response;
    struct buffer content = {0};
    struct error error;
    size_t size = 0;
    int fd = folder_open_body(reader->files, at->text, &size);

    reader->has_read_files |= reading->is_template;
    if (fd < 0 && errno == EXDEV && reader->warn != NULL) {
        reader_fail(reader, at, "bodyFileName leads out of __files");
    } else if (fd < 0 || folder_read(fd, reading->is_template ? size : 0, &content) != 0) {
        reader_warn(reader, at, "cannot read __files/%s, so this stub will answer 500: %s",
                    at->text.data, strerror(errno));
    } else if (!is_template_text(buffer_span(&content))) {
        response->renders_file = false;
    } else if ((response->body.template =
                    template_compile(reader->arena, buffer_span(&content), &error)) != NULL) {
        response->file_name.plain = (struct span){NULL, 0};
    } else if (reader->warn != NULL) {
        reader_fail(reader, at, "%s: %s", at->text.data, error.text);
    }
    buffer_free(&content);
}

static void read_file_name(const struct reading *reading, const struct json_value *at)
{
    struct response *response = reading->response;
    bool is_verbatim =
        reader_flag(reading->reader, reader_get(response->parameters, "disableBodyFileTemplating"));
    struct reading of_file = *reading;

    response->file_name = compile(reading, at, "bodyFileName", reader_text(reading->reader, at));
    of_file.is_template &= !is_verbatim;
    response->renders_file = of_file.is_template;
    if (response->file_name.template == NULL && !reading->reader->has_failed)
        examine_file(&of_file, at);
}

enum body_key {
    IN_FILE,
    IN_BASE64,
    AS_TEXT,
    AS_JSON,
    NO_BODY
};

static void read_body(const struct reading *reading)
{
    static const char *const keys[] = {"bodyFileName", "base64Body", "body", "jsonBody"};
    struct reader *reader = reading->reader;
    size_t kind = reader_choose(reader, reading->object, keys, NO_BODY);
    const struct json_value *chosen =
        kind != NO_BODY ? reader_get(reading->object, keys[kind]) : NULL;
    struct buffer json = {0};

    if (kind == IN_FILE) {
        read_file_name(reading, chosen);
    } else if (kind == IN_BASE64) {
        reading->response->body.plain = reader_base64(reader, chosen);
    } else if (kind == AS_TEXT) {
        reading->response->body = compile(reading, chosen, keys[kind], reader_text(reader, chosen));
    } else if (kind == AS_JSON) {
        json_write(&json, chosen);
        reading->response->body = compile(reading, chosen, keys[kind], reader_keep(reader, &json));
    }
}

static uint64_t read_ns(struct reader *reader, const struct json_value *object, const char *key)
{
    return (uint64_t)(reader_number(reader, reader_get(object, key), 0, MAX_MS, 0) * NS_PER_MS);
}

static void need_keys(struct reader *reader, const struct json_value *object, const char *first,
                      const char *second)
{
    if (reader_get(object, first) == NULL || reader_get(object, second) == NULL)
        reader_fail(reader, object, "%s needs \"%s\" and \"%s\"", object->name.data, first, second);
}

/* A script's curve is log-normal between two points: here the median, and one sigma above it. */
static void read_lognormal(struct reader *reader, const struct json_value *object,
                           struct response *response)
{
    uint64_t median_ns = read_ns(reader, object, "median");
    double sigma = reader_number(reader, reader_get(object, "sigma"), 0, MAX_SIGMA, 0);

    reader_check_keys(reader, object, "type median sigma maxValue");
    need_keys(reader, object, "median", "sigma");
    if (reader_get(object, "maxValue") != NULL)
        response->cap_ns = read_ns(reader, object, "maxValue");
    response->points[0] = (struct choice){median_ns, 0};
    response->points[1] =
        (struct choice){(uint64_t)((double)median_ns * exp(sigma / MAX_SIGMA)), 1.0 / MAX_SIGMA};
    if (median_ns > 0)
        response->latency = (struct latency){LATENCY_PERCENTILES, .points = {response->points, 2}};
}

static void read_distribution(struct reader *reader, const struct json_value *object,
                              struct response *response)
{
    struct span type = reader_text(reader, reader_get(object, "type"));
    struct latency *latency = &response->latency;

    if (span_equals(type, SPAN("lognormal"))) {
        read_lognormal(reader, object, response);
    } else if (span_equals(type, SPAN("uniform"))) {
        reader_check_keys(reader, object, "type lower upper");
        need_keys(reader, object, "lower", "upper");
        *latency = (struct latency){LATENCY_UNIFORM, read_ns(reader, object, "lower"),
                                    .most_ns = read_ns(reader, object, "upper")};
        if (latency->ns > latency->most_ns)
            reader_fail(reader, object, "\"lower\" is more than \"upper\"");
    } else if (span_equals(type, SPAN("fixed"))) {
        reader_check_keys(reader, object, "type milliseconds");
        response->fixed_ns += read_ns(reader, object, "milliseconds");
    } else {
        reader_fail(reader, object, "its \"type\" must be lognormal, uniform or fixed");
    }
}

static void read_delays(const struct reading *reading)
{
    const struct json_value *distribution = reader_get(reading->object, "delayDistribution");
    const struct json_value *dribble = reader_get(reading->object, "chunkedDribbleDelay");
    struct reader *reader = reading->reader;
    struct response *response = reading->response;

    response->cap_ns = MAX_MS * NS_PER_MS;
    response->fixed_ns = read_ns(reader, reading->object, "fixedDelayMilliseconds");
    if (reader_is(reader, distribution, JSON_IS_OBJECT))
        read_distribution(reader, distribution, response);
    if (!reader_is(reader, dribble, JSON_IS_OBJECT))
        return;
    reader_check_keys(reader, dribble, "numberOfChunks totalDuration");
    need_keys(reader, dribble, "numberOfChunks", "totalDuration");
    response->pieces =
        (uint64_t)reader_number(reader, reader_get(dribble, "numberOfChunks"), 1, INT32_MAX, 1);
    response->dribble_ns = read_ns(reader, dribble, "totalDuration");
}

static void garble(tpoold_request_t *request)
{
    reply_fault(request, REPLY_GARBLE);
}

static void garble_body(tpoold_request_t *request)
{
    reply_leave_untyped(request);
    tpoold_set_status(request, 200);
    garble(request);
}

static void read_fault(const struct reading *reading)
{
    static const struct {
        const char *name;
        void (*commit)(tpoold_request_t *request);
    } faults[] = {
        {"CONNECTION_RESET_BY_PEER", play_reset},
        {"EMPTY_RESPONSE", play_close},
        {"MALFORMED_RESPONSE_CHUNK", garble_body},
        {"RANDOM_DATA_THEN_CLOSE", garble},
    };
    const struct json_value *fault = reader_get(reading->object, "fault");

    for (size_t i = 0; fault != NULL && i < ARRAY_SIZE(faults); i++) {
        if (span_equals(fault->text, span_of(faults[i].name)))
            reading->response->fault = faults[i].commit;
    }
    if (fault != NULL && reading->response->fault == NULL)
        reader_fail(reading->reader, fault, "\"fault\" must be %s, %s, %s or %s", faults[0].name,
                    faults[1].name, faults[2].name, faults[3].name);
}

const struct response *response_read(struct reader *reader, const struct json_value *object)
{
    struct response *response = reader_alloc(reader, 1, sizeof(*response));
    const struct json_value *message = reader_get(object, "statusMessage");
    if (response == NULL)
        return NULL;

    if (reader_is(reader, object, JSON_IS_OBJECT))
        reader_check_keys(reader, object, KEYS);
    response->head_length = -1;
    response->status = (int)reader_number(reader, reader_get(object, "status"), HTTP_STATUS_MIN,
                                          HTTP_STATUS_MAX, 200);
    response->parameters = reader_get(object, "transformerParameters");
    if (message != NULL && !span_equals(message->text, span_of(http_status_text(response->status))))
        reader_warn(reader, message,
                    "\"statusMessage\" has no effect: a status has its usual name");

    struct reading reading = {reader, object, response,
                              asks_for_templates(reader, reader_get(object, "transformers")) ||
                                  reader->all_are_templates};
    read_headers(&reading);
    read_body(&reading);
    read_delays(&reading);
    read_fault(&reading);
    return reader->has_failed ? NULL : response;
}

static bool has_delay(const struct response *response)
{
    return response->fixed_ns > 0 || response->latency.kind != LATENCY_FIXED;
}

bool response_may_block(const struct response *response)
{
    return has_delay(response) || response->file_name.plain.data != NULL;
}

/* ---- Sending ---- */

struct sending {
    const struct response *response;
    const struct response_call *call;
    struct template_request values;
    struct error *error;
};

static struct span render(struct sending *sending, struct text text)
{
    if (text.template == NULL)
        return text.plain;
    return template_render_text(text.template, &sending->values, sending->call->effort);
}

static int send_headers(struct sending *sending)
{
    for (const struct header *at = sending->response->headers; at != NULL; at = at->next) {
        struct span value = render(sending, at->value);

        if (at->value.template != NULL && !http_is_field_value(value))
            return error_set(sending->error,
                             "its template puts a control character in the header %s",
                             at->name.data);
        if (at->is_ordinary)
            reply_add_line(&sending->call->request->reply.headers, at->name, value);
        else
            reply_add_header(sending->call->request, at->name, value);
    }
    return 0;
}

static void send_text(struct sending *sending, struct text body)
{
    const struct response *response = sending->response;
    tpoold_request_t *request = sending->call->request;

    if (response->pieces == 0 && body.template != NULL) {
        template_render(body.template, &sending->values, reply_body(request),
                        sending->call->effort);
        return;
    }

    struct span bytes = render(sending, body);
    if (response->pieces > 0 && bytes.size > 0 && sending->call->effort->failure == EFFORT_OK)
        flow_start(request, &(struct flow){.bytes = bytes.data,
                                           .size = bytes.size,
                                           .piece_size = howmany(bytes.size, response->pieces),
                                           .duration_ns = response->dribble_ns});
    else if (bytes.size > 0)
        reply_borrow(request, bytes);
    else if (request_head(request)->is_head && response->head_length >= 0)
        tpoold_set_length(request, (uint64_t)response->head_length);
}

/* The name may hold what a client sent, but the content is the stub's author's. */
static int send_file(struct sending *sending)
{
    const struct response *response = sending->response;
    const struct response_call *call = sending->call;
    struct span name = render(sending, response->file_name);
    size_t size = 0;
    int fd = folder_open_body(call->files, name, &size);

    if (fd >= 0 && !response->renders_file && response->pieces == 0) {
        reply_send_whole_file(call->request, fd);
        return 0;
    }

    /* All the room that it needs is here, so this buffer never grows. */
    struct buffer content = {.data = effort_alloc(call->effort, size + 1), .capacity = size + 1};
    if (fd >= 0 && content.data == NULL)
        return close(fd);
    if (fd < 0 || folder_read(fd, size, &content) != 0)
        return error_set(sending->error, "cannot read __files/%.*s: %s", ERROR_QUOTE(name),
                         errno == EXDEV ? "the name leads out of that folder" : strerror(errno));

    struct text body = {buffer_span(&content), NULL};
    if (response->renders_file && is_template_text(body.plain) &&
        (body.template = template_compile(call->effort->arena, body.plain, sending->error)) == NULL)
        return error_set(sending->error, "__files/%.*s: %s", (int)name.size, name.data,
                         sending->error->text);
    send_text(sending, body);
    return 0;
}

int response_send(const struct response *response, const struct response_call *call,
                  struct error *error)
{
    const struct criteria *criteria = call->criteria;
    struct span path_template = criteria->kind == CRITERIA_PATH_TEMPLATE ? criteria->url : SPAN("");
    struct sending sending = {
        response,
        call,
        {call->received, path_template, criteria->regex, response->parameters},
        error};

    if (has_delay(response))
        clock_sleep_ns(response->fixed_ns +
                       latency_draw(&response->latency, random_next(), response->cap_ns));
    if (response->fault != NULL) {
        response->fault(call->request);
        return 0;
    }

    tpoold_set_status(call->request, response->status);
    if (send_headers(&sending) != 0)
        return -1;
    reply_leave_untyped(call->request);
    if (response->file_name.plain.data != NULL)
        return send_file(&sending);
    send_text(&sending, response->body);
    return 0;
}
