#include "server/endpoints/shared/describe.h"

#include <assert.h>

#include "server/base/macros.h"
#include "server/endpoints/shared/flow.h"
#include "server/endpoints/shared/headers.h"
#include "server/endpoints/shared/payload.h"
#include "server/json/json_check.h"

/* ---- A splice: a JSON reply whose large values are not held in memory. The rest is written first,
 * with a gap for each; the values are made from the request's body while the reply is sent. ---- */

#define SPLICE_MAX_GAPS 4

/* A form on its way out, as an object with a member for each name. */
struct splice_form {
    const struct fields *fields;
    const struct span *types; /* NULL, or one for each value */
    size_t member;            /* the first field of the name that is being written */
    size_t field;             /* the one whose value that is, or comes next */
    bool in_name;
};

/* It is `verbatim`, or `string`, or else a form, whose names and values pass through `string`. */
struct splice_piece {
    struct span verbatim;
    struct json_string string;
    struct splice_form form;
};

/* Zeros at first. It, and all that it is given, must last as long as the request. */
struct splice {
    struct splice_piece pieces[2 * SPLICE_MAX_GAPS + 1]; /* the odd ones fill the gaps */
    size_t gaps[SPLICE_MAX_GAPS];
    size_t gap_count;
    uint64_t size;
    size_t pieces_sent;
};

/* A step ends once it holds this much, as the next write might not fit. */
#define FULL_BYTES (FLOW_PIECE_BYTES - JSON_WRITE_MAX)

static void add(struct splice *splice, struct json *json, struct splice_piece piece, uint64_t size)
{
    assert(splice->gap_count < SPLICE_MAX_GAPS);
    splice->pieces[2 * splice->gap_count + 1] = piece;
    splice->gaps[splice->gap_count++] = json_gap(json);
    splice->size += size;
}

/* These three each stand for one value in `json`. */
static void splice_verbatim(struct splice *splice, struct json *json, struct span text)
{
    add(splice, json, (struct splice_piece){.verbatim = text}, text.size);
}

static void splice_string(struct splice *splice, struct json *json, struct span bytes)
{
    struct json_string string = {.rest = bytes};
    uint64_t size = json_string_size(&string);

    if (bytes.size > 0)
        add(splice, json, (struct splice_piece){.string = string}, size);
    else
        json_utf8(json, bytes);
}

static struct json_string value_of(const struct splice_form *form, size_t field)
{
    return (struct json_string){.rest = form->fields->items[field].value,
                                .type = form->types != NULL ? form->types[field] : SPAN("")};
}

static void splice_form(struct splice *splice, struct json *json, const struct fields *fields,
                        const struct span *types)
{
    struct splice_piece piece = {.form = {fields, types, .in_name = true}};
    uint64_t size = strlen("{");

    if (fields->count == 0) {
        splice_verbatim(splice, json, SPAN("{}"));
        return;
    }
    for (size_t i = 0; i < fields->count; i++) {
        const struct field *field = &fields->items[i];
        struct json_string name = {.rest = field->name};
        struct json_string value = value_of(&piece.form, i);

        if (!field->is_repeat)
            size += json_string_size(&name) + strlen(field->next != 0 ? ":[]" : ":");
        size += json_string_size(&value) + strlen(",");
    }
    piece.string.rest = fields->items[0].name;
    add(splice, json, piece, size);
}

/* Writes what follows a name or a value, and gives the next of them. False after the last. */
static bool move_on(struct splice_form *form, struct json_string *next, struct buffer *out)
{
    const struct field *items = form->fields->items;
    bool is_array = items[form->member].next != 0;

    if (form->in_name) {
        buffer_append(out, ":[", 1 + is_array);
        form->in_name = false;
        *next = value_of(form, form->field = form->member);
        return true;
    }
    if ((form->field = items[form->field].next) != 0) {
        buffer_append(out, ",", 1);
        *next = value_of(form, form->field);
        return true;
    }

    buffer_append(out, "]", is_array);
    do
        form->member++;
    while (form->member < form->fields->count && items[form->member].is_repeat);
    if (form->member == form->fields->count) {
        buffer_append(out, "}", 1);
        return false;
    }
    buffer_append(out, ",", 1);
    form->in_name = true;
    *next = (struct json_string){.rest = items[form->member].name};
    return true;
}

/* Writes some of the piece, and returns true if that was the last of it. */
static bool write_piece(struct splice_piece *piece, struct buffer *out)
{
    struct splice_form *form = &piece->form;

    if (form->fields != NULL) {
        if (form->member == 0 && form->in_name && !piece->string.opened)
            buffer_append(out, "{", 1);
        return json_string_write(&piece->string, out) && !move_on(form, &piece->string, out);
    }
    if (piece->string.rest.size > 0)
        return json_string_write(&piece->string, out);

    size_t size = MIN(piece->verbatim.size, FLOW_PIECE_BYTES - out->size);
    buffer_append(out, piece->verbatim.data, size);
    piece->verbatim = span_after(piece->verbatim, size);
    return piece->verbatim.size == 0;
}

static void step(tpoold_request_t *request, void *state)
{
    struct splice *splice = state;
    size_t count = 2 * splice->gap_count + 1;
    struct span first = splice->pieces[splice->pieces_sent].verbatim;

    if (tpoold_cancelled(request))
        return;
    if (first.size >= FULL_BYTES) {
        reply_borrow(request, first);
        splice->pieces_sent++;
    } else {
        struct buffer *out = reply_body(request);

        buffer_reserve(out, MIN(splice->size, FLOW_PIECE_BYTES));
        while (splice->pieces_sent < count && out->size < FULL_BYTES && !out->failed)
            splice->pieces_sent += write_piece(&splice->pieces[splice->pieces_sent], out);
    }
    if (splice->pieces_sent < count)
        tpoold_continue(request, step, splice, 0);
}

/* After json_end. Sends the reply with its length, in steps of FLOW_PIECE_BYTES at most. */
static void splice_send(struct splice *splice, tpoold_request_t *request)
{
    struct buffer *out = reply_body(request);
    char *text = out->failed ? NULL : request_alloc(request, out->size);
    size_t start = 0;

    if (text == NULL)
        return;
    memcpy(text, out->data, out->size);
    for (size_t i = 0; i <= splice->gap_count; i++) {
        size_t end = i < splice->gap_count ? splice->gaps[i] : out->size;
        splice->pieces[2 * i].verbatim = span_between(text + start, text + end);
        start = end;
    }
    splice->size += out->size;
    tpoold_set_length(request, splice->size);
    buffer_clear(out);
    step(request, splice);
}

/* ---- The description ---- */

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
