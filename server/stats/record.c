#include "server/stats/record.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "server/base/macros.h"
#include "server/base/shared.h"

/* Only the pages of a place that have been written cost memory: one, for most requests. */
#define PLACE_ALIGNMENT 4096

/* A place keeps this much of its memory for its next request, and gives the rest back. */
#define PLACE_KEPT_BYTES 8192

/* Places beyond the capacity, to make up for unused ids. */
#define SPARE_PLACES(capacity) (256 + (capacity) / 8)

/* A place's state is one of these, under an id or a process id. Every access to it is sequentially
 * consistent, and orders the place's other bytes as a lock would. */
enum use {
    USE_NONE,     /* an id that holds nothing */
    USE_ENTRY,    /* an id that holds a request */
    USE_AMENDING, /* the same, and its worker is adding to it, so that no other may take the place
                   */
    USE_WRITING,  /* by that process */
    USE_PASSED,   /* the same, but a reader has gone past, so the writer must take a later id */
    USES,
};

/* An ending in one word, which can be replaced while others read it. */
struct packed_ending {
    uint64_t status : 10;
    uint64_t outcome : 5;
    uint64_t is_final : 1;
    uint64_t lacks_body : 1;
    uint64_t handler_us : 36;
    uint64_t unused : 11;
};

#define MAX_HANDLER_US ((UINT64_C(1) << 36) - 1)

/* An amendment changes only the atomics, and adds to the body. It stores them with release, and
 * `body_kept` first, so a reader never takes a body for cut that is not. */
struct place {
    _Atomic uint64_t ending;
    _Atomic uint64_t duration_us;
    _Atomic uint64_t body_bytes;
    _Atomic size_t body_kept;
    struct record_facts facts;
    uint16_t sizes[RECORD_BODY];
    uint16_t body_offset; /* in `text` */
    bool is_truncated;
    char text[];
};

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
    size_t body_limit;
    size_t place_bytes;
    char *places;
    struct ledger *ledger;
};

static size_t mapped_bytes(const struct record *record)
{
    return record->size * (record->place_bytes + sizeof(uint64_t)) + sizeof(struct ledger);
}

static struct place *place_of(const struct record *record, uint64_t id)
{
    return (struct place *)(record->places + id % record->size * record->place_bytes);
}

static _Atomic uint64_t *state_at(const struct record *record, uint64_t id)
{
    return &record->ledger->states[id % record->size];
}

size_t record_room_bytes(const struct record *record)
{
    return RECORD_TEXT_BYTES + record->body_limit;
}

struct record *record_new(unsigned capacity, size_t body_limit)
{
    struct record *record = malloc(sizeof(*record));
    if (record == NULL)
        return NULL;

    *record = (struct record){1, capacity, .size = (uint64_t)capacity + SPARE_PLACES(capacity)};
    record->body_limit = body_limit;
    record->place_bytes =
        roundup(sizeof(struct place) + record_room_bytes(record), PLACE_ALIGNMENT);
    record->places = shared_map(mapped_bytes(record));
    if (record->places == NULL) {
        free(record);
        return NULL;
    }
    record->ledger = (struct ledger *)(record->places + record->size * record->place_bytes);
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

static void set_ending(struct place *place, struct record_ending ending)
{
    struct packed_ending packed = {(unsigned)ending.status & 0x3FF,
                                   ending.outcome & 0x1F,
                                   ending.is_final,
                                   ending.lacks_body,
                                   MIN(ending.handler_us, MAX_HANDLER_US) & MAX_HANDLER_US,
                                   0};
    uint64_t word;

    memcpy(&word, &packed, sizeof(word));
    atomic_store_explicit(&place->duration_us, ending.duration_us, memory_order_release);
    atomic_store_explicit(&place->ending, word, memory_order_release);
}

static struct packed_ending unpack(uint64_t word)
{
    struct packed_ending packed;

    memcpy(&packed, &word, sizeof(packed));
    return packed;
}

/* ---- Writing ---- */

static bool is_free_for(const struct place *place, uint64_t state, uint64_t id)
{
    if (is_being_written(state))
        return has_died((pid_t)(state / USES));
    return state / USES < id && (state % USES != USE_AMENDING || has_died(place->facts.worker));
}

static char *end_of(struct place *place)
{
    return place->text + place->body_offset +
           atomic_load_explicit(&place->body_kept, memory_order_relaxed);
}

/* The pages that the place's last request filled, up to `old_end`, and that this one does not. */
static void give_back(const struct record *record, struct place *place, const char *old_end)
{
    size_t page = (size_t)getpagesize();
    size_t start = (size_t)((char *)place - record->places);
    size_t from =
        roundup(MAX((size_t)(end_of(place) - record->places), start + PLACE_KEPT_BYTES), page);
    size_t to = MIN(roundup((size_t)(old_end - record->places), page),
                    (start + record->place_bytes) / page * page);

    if (from < to)
        (void)madvise(record->places + from, to - from, MADV_REMOVE);
}

static void fill(const struct record *record, struct place *place, const struct record_entry *entry)
{
    const char *old_end = end_of(place);
    struct span body = entry->texts[RECORD_BODY];
    size_t used = 0;

    set_ending(place, entry->ending);
    place->facts = entry->facts;
    place->is_truncated = false;
    for (size_t i = 0; i < RECORD_BODY; i++) {
        size_t size = MIN(entry->texts[i].size, RECORD_TEXT_BYTES - used);

        if (size > 0)
            memcpy(place->text + used, entry->texts[i].data, size);
        place->sizes[i] = (uint16_t)size;
        place->is_truncated |= size < entry->texts[i].size && i != RECORD_NEAREST;
        used += size;
    }

    body.size = MIN(body.size, record->body_limit);
    place->body_offset = (uint16_t)used;
    atomic_store_explicit(&place->body_kept, body.size, memory_order_relaxed);
    atomic_store_explicit(&place->body_bytes, entry->body_bytes, memory_order_relaxed);
    if (body.size > 0)
        memcpy(place->text + used, body.data, body.size);
    if (old_end > (char *)place + PLACE_KEPT_BYTES)
        give_back(record, place, old_end);
}

static bool add_as(struct record *record, uint64_t id, const struct record_entry *entry)
{
    struct place *place = place_of(record, id);
    _Atomic uint64_t *state = state_at(record, id);
    uint64_t seen = atomic_load(state);
    uint64_t writing = state_of(USE_WRITING, (uint64_t)entry->facts.worker);

    if (!is_free_for(place, seen, id) || !atomic_compare_exchange_strong(state, &seen, writing))
        return false;
    fill(record, place, entry);

    /* A writer that was held up must not put its request among those that are dropped. */
    if (atomic_load(&record->ledger->last_id) - id < record->capacity &&
        atomic_compare_exchange_strong(state, &writing, state_of(USE_ENTRY, id))) {
        __builtin_prefetch((char *)place + record->place_bytes, 1);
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

/* False if the request has been dropped. */
static bool begin_amending(_Atomic uint64_t *state, uint64_t id)
{
    uint64_t entry = state_of(USE_ENTRY, id);

    return atomic_compare_exchange_strong(state, &entry, state_of(USE_AMENDING, id));
}

/* If a reader of a later lap has gone past meanwhile, no id that it may have seen can come here. */
static void end_amending(struct record *record, _Atomic uint64_t *state, uint64_t id)
{
    uint64_t amending = state_of(USE_AMENDING, id);

    if (!atomic_compare_exchange_strong(state, &amending, state_of(USE_ENTRY, id)))
        atomic_store(state, state_of(USE_NONE, atomic_load(&record->ledger->last_id)));
}

void record_amend(struct record *record, uint64_t id, struct record_ending ending)
{
    _Atomic uint64_t *state = state_at(record, id);

    if (!begin_amending(state, id))
        return;
    set_ending(place_of(record, id), ending);
    end_amending(record, state, id);
}

void record_add_body(struct record *record, uint64_t id, struct span bytes)
{
    _Atomic uint64_t *state = state_at(record, id);
    struct place *place = place_of(record, id);

    if (!begin_amending(state, id))
        return;

    size_t kept = atomic_load_explicit(&place->body_kept, memory_order_relaxed);
    uint64_t total = atomic_load_explicit(&place->body_bytes, memory_order_relaxed);
    if (kept == total) {
        size_t size = MIN(bytes.size, record->body_limit - kept);

        memcpy(end_of(place), bytes.data, size);
        atomic_store_explicit(&place->body_kept, kept + size, memory_order_release);
    }
    atomic_store_explicit(&place->body_bytes, total + bytes.size, memory_order_release);
    end_amending(record, state, id);
}

/* ---- Reading ---- */

static bool holds(uint64_t state, uint64_t id)
{
    return state == state_of(USE_ENTRY, id) || state == state_of(USE_AMENDING, id);
}

/* What a place's state becomes when a reader finds that it does not yet hold that id. */
static uint64_t state_once_passed(const struct record *record, uint64_t state, uint64_t id)
{
    if (is_being_written(state))
        return state_of(USE_PASSED, state / USES);
    if (state % USES == USE_AMENDING)
        return state_of(USE_PASSED, (uint64_t)place_of(record, id)->facts.worker);
    return state_of(USE_NONE, id);
}

/* Whether the id holds a request. If not, it never will. */
static bool settle(struct record *record, uint64_t id)
{
    _Atomic uint64_t *state = state_at(record, id);
    uint64_t seen = atomic_load(state);

    while (is_being_written(seen) || seen / USES < id) {
        if (atomic_compare_exchange_strong(state, &seen, state_once_passed(record, seen, id)))
            return false;
    }
    return holds(seen, id);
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

struct record_range record_survey_after(struct record *record, uint64_t after)
{
    uint64_t cleared = atomic_load(&record->ledger->cleared_id);
    uint64_t last = atomic_load(&record->ledger->last_id);
    uint64_t floor = MAX(MAX(after, cleared), last - MIN(last, record->size));
    struct record_range range = {.after = last, .last = last};

    for (; range.after > floor; range.after--)
        range.kept += settle(record, range.after);
    return range;
}

bool record_has_dropped(const struct record *record, uint64_t id)
{
    return atomic_load(&record->ledger->last_id) - id >= record->size;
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
    return (struct record_ending){ending.status,     ending.outcome,
                                  ending.handler_us, atomic_load(&place->duration_us),
                                  ending.is_final,   ending.lacks_body};
}

/* The bytes may change under the copy, which the state then shows. */
bool record_read(struct record *record, uint64_t id, struct record_entry *entry, char *room,
                 size_t size)
{
    const struct place *place = place_of(record, id);
    size_t used = 0;

    if (!holds(atomic_load(state_at(record, id)), id))
        return false;

    entry->facts = place->facts;
    entry->ending = ending_of(place, entry->facts.worker);
    for (size_t i = 0; i < RECORD_BODY; i++) {
        size_t kept = *(const volatile uint16_t *)&place->sizes[i];

        entry->texts[i] = (struct span){room + used, MIN(kept, RECORD_TEXT_BYTES - used)};
        used += entry->texts[i].size;
    }

    uint64_t arrived = atomic_load(&place->body_bytes);
    size_t kept = atomic_load(&place->body_kept);
    entry->body_bytes = MAX(arrived, kept);
    entry->texts[RECORD_BODY] = (struct span){room + used, MIN(kept, size - used)};
    entry->is_truncated = place->is_truncated || kept < arrived || entry->ending.lacks_body;
    memcpy(room, place->text, used + entry->texts[RECORD_BODY].size);

    /* A plain load would not keep the copy ahead of it. */
    return holds(atomic_fetch_add(state_at(record, id), 0), id);
}

const char *record_outcome_word(unsigned outcome)
{
    static const char *const words[] = {"served", "cut", "cancelled", "streaming"};

    return outcome < RECORD_SERVED ? refusal_word((enum refusal)outcome)
                                   : words[outcome - RECORD_SERVED];
}
