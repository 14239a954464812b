#include "server/stubs/index.h"

#include <stdlib.h>

/* What is hashed after a key's bytes. */
enum ending {
    ENDS_START,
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

/* Hashes ever longer starts of one text, a word at a time. It begins as zeros. */
struct hasher {
    uint64_t state;
    size_t size; /* that `state` covers */
};

static uint64_t mix(uint64_t state, uint64_t word)
{
    state = (state ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return state ^ state >> 32;
}

static inline uint64_t hash_start(struct hasher *hasher, const char *text, size_t size,
                                  enum ending ending)
{
    uint64_t word = 0;

    for (; size - hasher->size >= sizeof(word); hasher->size += sizeof(word)) {
        memcpy(&word, text + hasher->size, sizeof(word));
        hasher->state = mix(hasher->state, word);
    }
    if (size >= sizeof(word))
        memcpy(&word, text + size - sizeof(word), sizeof(word));
    for (size_t i = 0; size < sizeof(word) && i < size; i++)
        word = word << 8 | (unsigned char)text[i];
    return mix(mix(hasher->state, word), size << 2 | ending);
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

    uint64_t hash = hash_start(&(struct hasher){0}, key.data, key.size, ending);
    struct index_slot *slot = slot_of(index, hash);
    index->has_paths |= ending == ENDS_PATH;
    index->has_urls |= ending == ENDS_URL;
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

    index->slots = arena_alloc_zeroed(arena, sizeof(*index->slots) << index->slot_bits);
    if (index->slots == NULL)
        return false;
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
    struct hasher hasher = {0};

    search->count = 0;
    search->may_block = false;
    if (index->has_paths)
        look_up(index, hash_start(&hasher, url.data, path.size, ENDS_PATH), methods, search);
    if (index->has_urls)
        look_up(index, hash_start(&hasher, url.data, url.size, ENDS_URL), methods, search);

    hasher = (struct hasher){0};
    for (size_t i = 0; !only_named && i < index->length_count && index->lengths[i] <= url.size; i++)
        look_up(index, hash_start(&hasher, url.data, index->lengths[i], ENDS_START), methods,
                search);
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
