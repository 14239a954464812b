#include "server/endpoints/shared/splice.h"

#include <assert.h>

#include "server/base/macros.h"
#include "server/endpoints/shared/flow.h"

/* A step ends once it holds this much, as the next write might not fit. */
#define FULL_BYTES (FLOW_PIECE_BYTES - JSON_WRITE_MAX)

static void add(struct splice *splice, struct json *json, struct splice_piece piece, uint64_t size)
{
    assert(splice->gap_count < SPLICE_MAX_GAPS);
    splice->pieces[2 * splice->gap_count + 1] = piece;
    splice->gaps[splice->gap_count++] = json_gap(json);
    splice->size += size;
}

void splice_verbatim(struct splice *splice, struct json *json, struct span text)
{
    add(splice, json, (struct splice_piece){.verbatim = text}, text.size);
}

void splice_string(struct splice *splice, struct json *json, struct span bytes)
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

void splice_form(struct splice *splice, struct json *json, const struct fields *fields,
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

void splice_send(struct splice *splice, tpoold_request_t *request)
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
