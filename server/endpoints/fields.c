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

/* The table is open-addressed, and at most half full. A slot's bits within `mask` hold an item's
 * index plus one. The rest hold some of its hash, which spares most looks at other items: in a
 * large form each would miss the cache. Enters item `index`, and returns what it displaced. */
static uint32_t enter(const struct fields *fields, uint32_t *table, uint32_t mask, uint32_t index)
{
    struct span name = fields->items[index].name;
    uint32_t hash = (uint32_t)random_hash(name);
    uint32_t tag = hash & ~mask;
    uint32_t at = hash & mask;

    while (table[at] != 0 && ((table[at] & ~mask) != tag ||
                              !span_equals(fields->items[(table[at] & mask) - 1].name, name)))
        at = (at + 1) & mask;

    uint32_t displaced = table[at] & mask;
    table[at] = tag | (index + 1);
    return displaced;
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
        uint32_t later = enter(fields, table, (uint32_t)(slots - 1), (uint32_t)i);
        if (later != 0) {
            fields->items[i].next = later - 1;
            fields->items[later - 1].is_repeat = true;
        }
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
