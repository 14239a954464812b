#include "server/endpoints/fields.h"

#include "server/endpoints/param.h"
#include "server/endpoints/random.h"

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

/* The table is open-addressed, and at most half full. A slot holds an item's index plus one. */
static uint32_t *find_slot(const struct fields *fields, uint32_t *table, size_t slots,
                           struct span name)
{
    size_t at = random_hash(name) & (slots - 1);

    while (table[at] != 0 && !span_equals(fields->items[table[at] - 1].name, name))
        at = (at + 1) & (slots - 1);
    return &table[at];
}

void fields_link(struct fields *fields, tpoold_request_t *request)
{
    if (fields->count < 2)
        return;

    size_t slots = 4;
    while (slots < 2 * fields->count)
        slots *= 2;
    uint32_t *table = tpoold_alloc(request, slots * sizeof(*table));
    if (table == NULL)
        return;

    /* Going backwards, a slot always holds the next item of its name. */
    for (size_t i = fields->count; i-- > 0;) {
        uint32_t *slot = find_slot(fields, table, slots, fields->items[i].name);
        if (*slot != 0) {
            fields->items[i].next = *slot - 1;
            fields->items[*slot - 1].is_repeat = true;
        }
        *slot = (uint32_t)i + 1;
    }
}

struct fields fields_from_form(tpoold_request_t *request, struct span form, size_t spare)
{
    struct url_pair pair;
    size_t count = 0;

    for (struct span rest = form; url_next_pair(&rest, &pair);)
        count++;

    struct fields fields = fields_new(request, count + spare);
    while (fields.items != NULL && param_next(request, &form, &pair))
        fields_add(&fields, pair.name, pair.value);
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
        struct span type = fields->types != NULL ? fields->types[at] : SPAN(BINARY_TYPE);
        json_typed_bytes(json, fields->items[at].value, type);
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
