#include "server/stubs/index.h"

#include <stdlib.h>

#define FNV_BASIS UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)

/* What is hashed after a key's bytes. */
enum ending {
    ENDS_START = 256,
    ENDS_PATH,
    ENDS_URL,
};

/* Keys that share a hash share a slot, which only adds candidates. */
struct index_slot {
    uint64_t hash;
    const struct index_entry *first; /* NULL: the slot is free */
    uint32_t methods;                /* of all its stubs */
    bool may_block;
};

static uint64_t hash_more(uint64_t hash, const char *at, const char *end)
{
    for (; at < end; at++)
        hash = (hash ^ (unsigned char)*at) * FNV_PRIME;
    return hash;
}

static uint64_t hash_end(uint64_t hash, enum ending ending)
{
    return (hash ^ ending) * UINT64_C(0x9e3779b97f4a7c15);
}

/* The usual methods have a bit each. */
static uint32_t method_bits(struct span method)
{
    return method.size == 0
               ? UINT32_MAX
               : UINT32_C(1) << (((unsigned char)method.data[0] + 3 * method.size) % 32);
}

/* The slot with that hash, or the free one where it belongs. Only stubs fill slots, so a client
 * cannot make the way long. */
static struct index_slot *slot_of(const struct index *index, uint64_t hash)
{
    size_t mask = ((size_t)1 << index->slot_bits) - 1;
    size_t place = hash >> (64 - index->slot_bits);

    while (index->slots[place].first != NULL && index->slots[place].hash != hash)
        place = (place + 1) & mask;
    return &index->slots[place];
}

static int compare_entries(const void *one, const void *other)
{
    const struct stub *a = ((const struct index_entry *)one)->stub;
    const struct stub *b = ((const struct index_entry *)other)->stub;

    if (a->priority != b->priority)
        return a->priority < b->priority ? -1 : 1;
    return (a->order < b->order) - (a->order > b->order);
}

static void file_entry(struct index *index, struct index_entry *entry, bool *has_length)
{
    const struct criteria *criteria = &entry->stub->criteria;
    struct span key = criteria->start.size > 0 ? criteria->start : SPAN("");
    enum ending ending = criteria->kind == CRITERIA_URL ? ENDS_URL : ENDS_PATH;

    if (criteria->kind != CRITERIA_URL && criteria->kind != CRITERIA_PATH) {
        ending = ENDS_START;
        key.size = MIN(key.size, INDEX_MAX_START);
        has_length[key.size] = true;
    }

    uint64_t hash = hash_end(hash_more(FNV_BASIS, key.data, key.data + key.size), ending);
    struct index_slot *slot = slot_of(index, hash);
    entry->next = slot->first;
    slot->hash = hash;
    slot->first = entry;
    slot->methods |= method_bits(criteria->method);
    slot->may_block |= response_may_block(entry->stub->response);
}

bool index_build(struct index *index, struct arena *arena)
{
    bool has_length[INDEX_MAX_START + 1] = {false};

    for (index->slot_bits = 4; ((size_t)1 << index->slot_bits) < 2 * index->count;)
        index->slot_bits++;

    size_t size = sizeof(*index->slots) << index->slot_bits;
    if ((index->slots = arena_alloc(arena, size)) == NULL)
        return false;
    memset(index->slots, 0, size);
    qsort(index->entries, index->count, sizeof(*index->entries), compare_entries);
    for (size_t i = index->count; i > 0; i--)
        file_entry(index, &index->entries[i - 1], has_length);
    for (size_t length = 0; length <= INDEX_MAX_START; length++) {
        if (has_length[length])
            index->lengths[index->length_count++] = (uint8_t)length;
    }
    return true;
}

static void look_up(const struct index *index, uint64_t hash, uint32_t methods,
                    struct index_search *search)
{
    const struct index_slot *slot = slot_of(index, hash);

    if ((slot->methods & methods) == 0)
        return;
    search->heads[search->count++] = slot->first;
    search->may_block |= slot->may_block;
}

void index_search(const struct index *index, struct span method, struct span url, bool only_named,
                  struct index_search *search)
{
    struct span query = url;
    struct span path = span_cut(&query, '?');
    uint32_t methods = method_bits(method);
    uint64_t hash = hash_more(FNV_BASIS, path.data, path.data + path.size);
    size_t hashed = 0;

    search->count = 0;
    search->may_block = false;
    look_up(index, hash_end(hash, ENDS_PATH), methods, search);
    hash = hash_more(hash, path.data + path.size, url.data + url.size);
    look_up(index, hash_end(hash, ENDS_URL), methods, search);

    hash = FNV_BASIS;
    for (size_t i = 0; !only_named && i < index->length_count && index->lengths[i] <= url.size;
         i++) {
        hash = hash_more(hash, url.data + hashed, url.data + index->lengths[i]);
        hashed = index->lengths[i];
        look_up(index, hash_end(hash, ENDS_START), methods, search);
    }
}

const struct stub *index_next(struct index_search *search)
{
    size_t best = 0;

    if (search->count == 0)
        return NULL;
    for (size_t i = 1; i < search->count; i++) {
        if (search->heads[i] < search->heads[best])
            best = i;
    }

    const struct index_entry *entry = search->heads[best];
    search->heads[best] = entry->next != NULL ? entry->next : search->heads[--search->count];
    return entry->stub;
}
