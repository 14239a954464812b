#include "server/endpoints/form.h"

#include "server/base/macros.h"
#include "server/endpoints/random.h"

/* A field's link holds the place of the next field of its name, or 0; and this mark. */
#define IS_REPEAT (UINT32_C(1) << 31)

#define RANK_PLACES 64
#define BATCH_FIELDS 48

/* Turns a place into the number of the field there, for RANK_PLACES places. */
struct form_rank {
    uint32_t before; /* how many fields have earlier places */
    uint32_t starts; /* a bit for each two places */
};

/* Open addressing. A slot's bits within `mask` hold one more than the place of a name's latest
 * field. The rest hold some of the name's hash, which spares most looks at other fields. */
struct table {
    uint32_t *slots;
    size_t size;
    uint32_t mask;
};

/* A field on its way into the table. */
struct entrant {
    struct form_field field;
    uint64_t hash;
    uint32_t place;
    uint32_t number;
};

static uint64_t table_size(uint64_t names)
{
    return names + names / 3 + 1;
}

static uint64_t rank_count(uint64_t end)
{
    return end / RANK_PLACES + 1;
}

uint64_t form_index_bytes(uint64_t end, uint64_t count, uint64_t most_names)
{
    return (table_size(most_names) + count) * sizeof(uint32_t) +
           rank_count(end) * sizeof(struct form_rank);
}

static uint32_t start_bit(uint32_t place)
{
    return UINT32_C(1) << (place % RANK_PLACES / 2);
}

static uint32_t *link_at(const struct form *form, uint32_t place)
{
    const struct form_rank *rank = &form->ranks[place / RANK_PLACES];
    return &form->links[rank->before + __builtin_popcount(rank->starts & (start_bit(place) - 1))];
}

static void rank_field(struct form *form, uint32_t number, uint32_t place)
{
    struct form_rank *rank = &form->ranks[place / RANK_PLACES];

    if (rank->starts == 0)
        rank->before = number;
    rank->starts |= start_bit(place);
}

/* Ranks the first `count` fields. Each later one is ranked as it enters the table. */
static bool make_links(struct form *form, tpoold_request_t *request, uint32_t count)
{
    struct form_field field;

    form->ranks = tpoold_alloc(request, rank_count(form->end) * sizeof(*form->ranks));
    form->links = tpoold_alloc(request, form->count * sizeof(*form->links));
    if (form->ranks == NULL || form->links == NULL)
        return false;

    for (uint32_t number = 0, place = 0; number < count; number++) {
        rank_field(form, number, place);
        place = form->read(form, place, &field);
    }
    return true;
}

static uint64_t hash_of(struct json_string name)
{
    char block[JSON_BLOCK_BYTES];
    uint64_t hash = random_hash(json_string_take(&name, block));

    while (name.rest.size > 0) {
        uint64_t both[] = {hash, random_hash(json_string_take(&name, block))};
        hash = random_hash((struct span){(const char *)both, sizeof(both)});
    }
    return hash;
}

static bool has_name(const struct form *form, uint32_t place, struct json_string name)
{
    char ours[JSON_BLOCK_BYTES];
    char theirs[JSON_BLOCK_BYTES];
    struct form_field field;

    form->read(form, place, &field);
    if (span_equals(field.name.rest, name.rest))
        return true;
    while (name.rest.size > 0 || field.name.rest.size > 0) {
        if (!span_equals(json_string_take(&name, ours), json_string_take(&field.name, theirs)))
            return false;
    }
    return true;
}

static size_t first_slot(const struct table *table, uint64_t hash)
{
    return (size_t)((hash >> 32) * table->size >> 32);
}

/* Returns one more than the place of the last field of that name, or 0 if this is the first. */
static uint32_t enter(struct table *table, const struct form *form, const struct entrant *entrant)
{
    uint32_t tag = (uint32_t)entrant->hash & ~table->mask;
    size_t at = first_slot(table, entrant->hash);
    uint32_t slot;

    while ((slot = table->slots[at]) != 0 &&
           ((slot & ~table->mask) != tag ||
            !has_name(form, (slot & table->mask) - 1, entrant->field.name)))
        at = at + 1 < table->size ? at + 1 : 0;
    table->slots[at] = tag | (entrant->place + 1);
    return slot & table->mask;
}

static void link_fields(struct form *form, uint32_t earlier, const struct entrant *later)
{
    uint32_t *link = link_at(form, earlier);

    if ((*link & IS_REPEAT) == 0)
        form->json_size += strlen("[]");
    *link |= later->place;
    form->links[later->number] = IS_REPEAT;
}

static bool index_field(struct form *form, tpoold_request_t *request, struct table *table,
                        struct entrant *entrant)
{
    uint32_t earlier = enter(table, form, entrant);

    if (earlier != 0 && form->links == NULL && !make_links(form, request, entrant->number))
        return false;
    if (form->links != NULL)
        rank_field(form, entrant->number, entrant->place);

    form->json_size += json_string_size(&entrant->field.value) + strlen(",");
    if (earlier != 0) {
        link_fields(form, earlier - 1, entrant);
    } else {
        form->json_size += json_string_size(&entrant->field.name) + strlen(":");
        form->last_new = entrant->number;
    }
    return true;
}

/* A large table outgrows the cache, so several fields' slots are fetched before any is needed. */
static bool index_batch(struct form *form, tpoold_request_t *request, struct table *table,
                        uint32_t *place, uint32_t number)
{
    struct entrant batch[BATCH_FIELDS];
    size_t count = MIN(form->count - number, BATCH_FIELDS);

    for (struct entrant *entrant = batch; entrant < batch + count; entrant++) {
        const struct json_string *name = &entrant->field.name;

        entrant->place = *place;
        entrant->number = number++;
        *place = form->read(form, *place, &entrant->field);
        entrant->hash = name->spelling == JSON_WORD ? random_hash(name->rest) : hash_of(*name);
        __builtin_prefetch(&table->slots[first_slot(table, entrant->hash)]);
    }
    for (struct entrant *entrant = batch; entrant < batch + count; entrant++) {
        if (!index_field(form, request, table, entrant))
            return false;
    }
    return true;
}

bool form_index(struct form *form, tpoold_request_t *request)
{
    if (form->count == 0)
        return true;

    struct table table = {.size = table_size(form->most_names),
                          .mask = UINT32_MAX >> __builtin_clz(form->end + 1)};
    table.slots = tpoold_alloc(request, table.size * sizeof(*table.slots));
    if (table.slots == NULL)
        return false;

    form->json_size = strlen("{");
    for (uint32_t done = 0, place = 0; done < form->count; done += BATCH_FIELDS) {
        if (!index_batch(form, request, &table, &place, done))
            return false;
    }
    return true;
}

static struct span decoded(struct json_string string, tpoold_request_t *request)
{
    if (string.decode == NULL)
        return string.rest;

    char *text = request_alloc(request, string.rest.size + JSON_BLOCK_BYTES);
    size_t size = 0;
    while (text != NULL && string.rest.size > 0)
        size += string.decode(&string.rest, text + size);
    return (struct span){text, size};
}

struct span form_find(const struct form *form, tpoold_request_t *request, const char *name)
{
    char block[JSON_BLOCK_BYTES];
    struct form_field field;

    for (uint32_t number = 0, place = 0; number < form->count; number++) {
        place = form->read(form, place, &field);
        if (field.value.rest.size > 0 &&
            span_equals_nocase(json_string_take(&field.name, block), span_of(name)))
            return decoded(field.value, request);
    }
    return (struct span){NULL, 0};
}

/* Moves to the next field whose name is new, if there is one. */
static bool begin_member(const struct form *form, struct form_cursor *cursor, struct buffer *out)
{
    while (cursor->number <= form->last_new) {
        uint32_t link = form_link(form, cursor->number);

        cursor->place = form->read(form, cursor->place, &cursor->field);
        cursor->number++;
        if ((link & IS_REPEAT) == 0) {
            buffer_append(out, cursor->number == 1 ? "{" : ",", 1);
            cursor->next_value = link;
            cursor->in_array = link != 0;
            cursor->stage = FORM_IN_NAME;
            return true;
        }
    }
    return false;
}

/* Uses only the room that `out` has. */
static void write_words(const struct form *form, struct form_cursor *cursor, struct buffer *out,
                        size_t enough)
{
    if (cursor->number == 0 || out->data == NULL)
        return;

    const char *limit = out->data + MIN(enough, out->capacity);
    out->size = (size_t)(form->put_words(form, cursor, out->data + out->size, limit) - out->data);
}

static void end_name(struct form_cursor *cursor, struct buffer *out)
{
    buffer_append(out, ":", 1);
    if (cursor->in_array)
        buffer_append(out, "[", 1);
    cursor->stage = FORM_IN_VALUE;
}

static void end_value(const struct form *form, struct form_cursor *cursor, struct buffer *out)
{
    uint32_t place = cursor->next_value;

    if (place != 0) {
        buffer_append(out, ",", 1);
        cursor->next_value = *link_at(form, place) & ~IS_REPEAT;
        form->read(form, place, &cursor->field);
        return;
    }
    if (cursor->in_array)
        buffer_append(out, "]", 1);
    cursor->stage = FORM_BETWEEN;
}

bool form_write(struct form *form, struct buffer *out, size_t enough)
{
    struct form_cursor *cursor = &form->cursor;

    while (out->size < enough && !out->failed) {
        if (cursor->stage == FORM_BETWEEN) {
            write_words(form, cursor, out, enough);
            if (!begin_member(form, cursor, out))
                return buffer_append(out, "}", 1);
        }
        if (cursor->stage == FORM_IN_NAME) {
            if (json_string_write(&cursor->field.name, out))
                end_name(cursor, out);
        } else if (json_string_write(&cursor->field.value, out)) {
            end_value(form, cursor, out);
        }
    }
    return false;
}
