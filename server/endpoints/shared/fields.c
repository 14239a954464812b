#include "server/endpoints/shared/fields.h"

#include "proto/url.h"
#include "server/endpoints/shared/random.h"

struct fields fields_new(tpoold_request_t *request, size_t capacity)
{
    if (capacity == 0)
        return (struct fields){0};

    /* More than an index can count is asked for as more than any budget holds. */
    size_t size = capacity < INT32_MAX / 2 ? capacity * sizeof(struct field) : PTRDIFF_MAX;
    struct field *items = request_alloc(request, size);
    return (struct fields){.items = items, .capacity = items != NULL ? capacity : 0};
}

void fields_add(struct fields *fields, struct span name, struct span value)
{
    if (fields->count < fields->capacity)
        fields->items[fields->count++] = (struct field){.name = name, .value = value};
}

/* Of a table that is open-addressed, and at most two thirds full. */
static uint64_t slots_for(uint64_t count)
{
    return count + count / 2 + 1;
}

uint64_t fields_bytes(uint64_t count)
{
    return count * sizeof(struct field) + slots_for(count) * sizeof(uint32_t);
}

void fields_link(struct fields *fields, tpoold_request_t *request)
{
    size_t slots = slots_for(fields->count);
    uint32_t *table = fields->count > 1 ? tpoold_alloc(request, slots * sizeof(*table)) : NULL;
    if (table == NULL)
        return;

    /* Going backwards, a slot holds the index of the next item of its name, or 0 if it is free. The
     * first item has the index 0 too, but nothing is looked up after it. */
    for (size_t i = fields->count; i-- > 0;) {
        struct field *field = &fields->items[i];
        size_t at = (random_hash(field->name) >> 32) * slots >> 32;

        while (table[at] != 0 && !span_equals(fields->items[table[at]].name, field->name))
            at = at + 1 < slots ? at + 1 : 0;
        field->next = table[at];
        fields->items[field->next].is_repeat = field->next != 0;
        table[at] = (uint32_t)i;
    }
}

/* `text` itself if it needs no decoding, and otherwise a copy at `*room`, which moves on. */
static struct span decode(struct span text, char **room)
{
    if (!url_is_encoded(text))
        return text;

    struct span decoded = {*room, url_decode(*room, text, URL_FORM)};
    *room += decoded.size;
    return decoded;
}

struct fields fields_from_form(tpoold_request_t *request, struct span form, size_t spare)
{
    struct url_pair pair;
    size_t count = 0;
    size_t encoded_bytes = 0;

    for (struct span rest = form; url_next_pair(&rest, &pair); count++) {
        encoded_bytes += url_is_encoded(pair.name) ? pair.name.size : 0;
        encoded_bytes += url_is_encoded(pair.value) ? pair.value.size : 0;
    }

    struct fields fields = fields_new(request, count + spare);
    char *room = count > 0 ? request_alloc(request, encoded_bytes) : NULL;
    while (room != NULL && url_next_pair(&form, &pair)) {
        struct span name = decode(pair.name, &room);
        fields_add(&fields, name, decode(pair.value, &room));
    }
    return fields;
}

struct span fields_find(const struct fields *fields, struct span name)
{
    for (size_t i = 0; i < fields->count; i++) {
        if (span_equals(fields->items[i].name, name))
            return fields->items[i].value;
    }
    return (struct span){NULL, 0};
}

static void write_values(const struct fields *fields, struct json *json, size_t at)
{
    bool several = fields->items[at].next != 0;

    if (several)
        json_open_array(json);
    do {
        json_bytes(json, fields->items[at].value);
        at = fields->items[at].next;
    } while (at != 0);
    if (several)
        json_close_array(json);
}

void fields_write_members(const struct fields *fields, struct json *json)
{
    for (size_t i = 0; i < fields->count; i++) {
        if (!fields->items[i].is_repeat) {
            json_bytes(json, fields->items[i].name);
            write_values(fields, json, i);
        }
    }
}

void fields_write(const struct fields *fields, struct json *json, const char *name)
{
    json_name(json, name);
    json_open_object(json);
    fields_write_members(fields, json);
    json_close_object(json);
}
