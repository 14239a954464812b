#include "server/stats/record.h"

#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "server/base/macros.h"
#include "server/base/shared.h"

/* Only the pages of a place that have been written cost memory: one, for most requests. */
#define PLACE_BYTES 8192

/* Places beyond the capacity, to make up for unused ids. */
#define SPARE_PLACES(capacity) (256 + (capacity) / 8)

/* A place's state is one of these, under an id or a process id. Every access to it is sequentially
 * consistent, and orders the place's other bytes as a lock would. */
enum use {
    USE_NONE,    /* an id that holds nothing */
    USE_ENTRY,   /* an id that holds a request */
    USE_WRITING, /* by that process */
    USE_PASSED,  /* the same, but a reader has gone past, so the writer must take a later id */
    USES,
};

/* An ending in one word, which can be replaced while others read it. */
struct packed_ending {
    uint64_t status : 10;
    uint64_t outcome : 5;
    uint64_t is_final : 1;
    uint64_t handler_us : 36;
    uint64_t lap : 12; /* so that a late amendment misses the place's next request */
};

#define MAX_HANDLER_US ((UINT64_C(1) << 36) - 1)

struct place {
    alignas(PLACE_BYTES / 2) _Atomic uint64_t ending;
    struct record_facts facts;
    uint16_t sizes[RECORD_TEXTS];
    bool is_truncated;
    char text[RECORD_TEXT_BYTES];
};

static_assert(sizeof(struct place) == PLACE_BYTES, "a place is two pages");

struct ledger {
    _Atomic uint64_t last_id;
    _Atomic uint64_t unused_ids;
    _Atomic uint64_t cleared_id;
    _Atomic uint64_t cleared_count; /* requests up to that id */
    _Atomic uint64_t states[];
};

/* This process's own. */
struct record {
    unsigned holders;
    uint64_t capacity;
    uint64_t size; /* in places */
    struct place *places;
    struct ledger *ledger;
};

static size_t mapped_bytes(const struct record *record)
{
    return record->size * (sizeof(struct place) + sizeof(uint64_t)) + sizeof(struct ledger);
}

struct record *record_new(unsigned capacity)
{
    struct record *record = malloc(sizeof(*record));
    if (record == NULL)
        return NULL;

    *record = (struct record){1, capacity, .size = (uint64_t)capacity + SPARE_PLACES(capacity)};
    record->places = shared_map(mapped_bytes(record));
    if (record->places == NULL) {
        free(record);
        return NULL;
    }
    record->ledger = (struct ledger *)(record->places + record->size);
    return record;
}

struct record *record_hold(struct record *record)
{
    record->holders++;
    return record;
}

void record_release(struct record *record)
{
    if (record == NULL || --record->holders > 0)
        return;
    shared_unmap(record->places, mapped_bytes(record));
    free(record);
}

static uint64_t state_of(enum use use, uint64_t number)
{
    return number * USES + use;
}

static bool is_being_written(uint64_t state)
{
    return state % USES >= USE_WRITING;
}

static bool has_died(pid_t worker)
{
    return kill(worker, 0) != 0 && errno == ESRCH;
}

static uint64_t pack(struct record_ending ending, uint64_t lap)
{
    struct packed_ending packed = {
        (unsigned)ending.status & 0x3FF, ending.outcome & 0x1F, ending.is_final,
        MIN(ending.handler_us, MAX_HANDLER_US) & MAX_HANDLER_US, lap & 0xFFF};
    uint64_t word;

    memcpy(&word, &packed, sizeof(word));
    return word;
}

static struct packed_ending unpack(uint64_t word)
{
    struct packed_ending packed;

    memcpy(&packed, &word, sizeof(packed));
    return packed;
}

/* ---- Writing ---- */

static bool is_free_for(uint64_t state, uint64_t id)
{
    if (is_being_written(state))
        return has_died((pid_t)(state / USES));
    return state / USES < id;
}

static void fill(struct place *place, const struct record_entry *entry, uint64_t lap)
{
    size_t used = 0;

    atomic_store_explicit(&place->ending, pack(entry->ending, lap), memory_order_relaxed);
    place->facts = entry->facts;
    place->is_truncated = false;
    for (size_t i = 0; i < RECORD_TEXTS; i++) {
        size_t size = MIN(entry->texts[i].size, RECORD_TEXT_BYTES - used);

        if (size > 0)
            memcpy(place->text + used, entry->texts[i].data, size);
        place->sizes[i] = (uint16_t)size;
        place->is_truncated |= size < entry->texts[i].size;
        used += size;
    }
}

static bool add_as(struct record *record, uint64_t id, const struct record_entry *entry)
{
    size_t index = id % record->size;
    _Atomic uint64_t *state = &record->ledger->states[index];
    uint64_t seen = atomic_load(state);
    uint64_t writing = state_of(USE_WRITING, (uint64_t)entry->facts.worker);

    if (!is_free_for(seen, id) || !atomic_compare_exchange_strong(state, &seen, writing))
        return false;
    fill(&record->places[index], entry, id / record->size);

    /* A writer that was held up must not put its request among those that are dropped. */
    if (atomic_load(&record->ledger->last_id) - id < record->capacity &&
        atomic_compare_exchange_strong(state, &writing, state_of(USE_ENTRY, id))) {
        __builtin_prefetch(&record->places[index + 1], 1);
        return true;
    }
    atomic_store(state, state_of(USE_NONE, id));
    return false;
}

uint64_t record_add(struct record *record, const struct record_entry *entry)
{
    for (uint64_t tries = 0; tries < record->size; tries++) {
        uint64_t id = atomic_fetch_add(&record->ledger->last_id, 1) + 1;

        if (add_as(record, id, entry))
            return id;
        atomic_fetch_add(&record->ledger->unused_ids, 1);
    }
    return 0;
}

static bool holds(const struct record *record, uint64_t id)
{
    return atomic_load(&record->ledger->states[id % record->size]) == state_of(USE_ENTRY, id);
}

void record_amend(struct record *record, uint64_t id, struct record_ending ending)
{
    _Atomic uint64_t *word = &record->places[id % record->size].ending;
    uint64_t before = atomic_load(word);

    if (holds(record, id))
        atomic_compare_exchange_strong(word, &before, pack(ending, id / record->size));
}

/* ---- Reading ---- */

/* Whether the id holds a request. If not, it never will. */
static bool settle(struct record *record, uint64_t id)
{
    _Atomic uint64_t *state = &record->ledger->states[id % record->size];
    uint64_t seen = atomic_load(state);

    while (is_being_written(seen) || seen / USES < id) {
        uint64_t passed =
            is_being_written(seen) ? state_of(USE_PASSED, seen / USES) : state_of(USE_NONE, id);
        if (atomic_compare_exchange_strong(state, &seen, passed))
            return false;
    }
    return seen == state_of(USE_ENTRY, id);
}

void record_clear(struct record *record)
{
    struct ledger *ledger = record->ledger;
    uint64_t unused = atomic_load(&ledger->unused_ids);
    uint64_t last = atomic_load(&ledger->last_id);

    atomic_store(&ledger->cleared_count, last - unused);
    atomic_store(&ledger->cleared_id, last);
}

struct record_range record_survey(struct record *record)
{
    struct ledger *ledger = record->ledger;
    uint64_t cleared = atomic_load(&ledger->cleared_id);
    uint64_t not_counted = atomic_load(&ledger->cleared_count) + atomic_load(&ledger->unused_ids);
    uint64_t last = atomic_load(&ledger->last_id);
    uint64_t floor = MAX(cleared, last - MIN(last, record->size));
    struct record_range range = {.after = last, .last = last};

    for (; range.after > floor && range.kept < record->capacity; range.after--)
        range.kept += settle(record, range.after);
    if (range.after > cleared)
        range.dropped = last - MIN(last, not_counted + range.kept);
    return range;
}

/* A worker that dies cannot amend its requests. One that left in order has, by the second load. */
static struct record_ending ending_of(const struct place *place, pid_t worker)
{
    struct packed_ending ending = unpack(atomic_load(&place->ending));

    if (!ending.is_final && has_died(worker)) {
        ending = unpack(atomic_load(&place->ending));
        if (!ending.is_final)
            ending.outcome = RECORD_CUT;
    }
    return (struct record_ending){ending.status, ending.outcome, ending.handler_us,
                                  ending.is_final};
}

/* The bytes may change under the copy, which the state then shows. */
bool record_read(struct record *record, uint64_t id, struct record_entry *entry,
                 char text[RECORD_TEXT_BYTES])
{
    const struct place *place = &record->places[id % record->size];
    size_t used = 0;

    if (!holds(record, id))
        return false;

    entry->facts = place->facts;
    entry->ending = ending_of(place, entry->facts.worker);
    entry->is_truncated = place->is_truncated;
    for (size_t i = 0; i < RECORD_TEXTS; i++) {
        size_t size = *(const volatile uint16_t *)&place->sizes[i];

        entry->texts[i] = (struct span){text + used, MIN(size, RECORD_TEXT_BYTES - used)};
        used += entry->texts[i].size;
    }
    memcpy(text, place->text, used);

    /* A plain load would not keep the copy ahead of it. */
    return atomic_fetch_add(&record->ledger->states[id % record->size], 0) ==
           state_of(USE_ENTRY, id);
}

const char *record_outcome_word(unsigned outcome)
{
    static const char *const words[] = {"served", "cut", "cancelled", "streaming"};

    return outcome < RECORD_SERVED ? refusal_word((enum refusal)outcome)
                                   : words[outcome - RECORD_SERVED];
}
