#include "server/stats/series.h"

#include <stdlib.h>
#include <string.h>

#include "server/base/macros.h"
#include "server/base/shared.h"

static size_t size_for(size_t copies)
{
    return sizeof(struct series_table) + copies * sizeof(struct stats_histogram[PLACES_COUNT]);
}

struct series_table *series_new(size_t slots)
{
    size_t copies = MIN(slots + 1, SERIES_MAX_COPIES);
    struct series_table *table = shared_map(size_for(copies));

    if (table != NULL)
        table->copies = copies;
    return table;
}

void series_free(struct series_table *table)
{
    if (table != NULL)
        shared_unmap(table, size_for(table->copies));
}

static int number_of(struct series_end end)
{
    return end.status * SERIES_OUTCOMES + (int)end.outcome;
}

/* Whoever finds a name unset writes it, as the process that took the place may have died. They all
 * write the same bytes. */
static void set_name(struct series_name *name, const char *route, struct series_end end)
{
    if (atomic_load_explicit(&name->is_set, memory_order_relaxed))
        return;
    name->end = end;
    memcpy(name->route, route, strnlen(route, sizeof(name->route) - 1));
    atomic_store_explicit(&name->is_set, true, memory_order_release);
}

/* Returns PLACES_COUNT for a new series, if there are `most` already. */
static size_t find(struct series_table *table, const char *route, struct series_end end,
                   uint64_t most)
{
    size_t place = places_find(&table->places, places_key(route, number_of(end)), most);

    if (place != PLACES_COUNT)
        set_name(&table->names[place], route, end);
    return place;
}

/* Not inlined, so that the usual case below needs no stack frame. */
static __attribute__((noinline)) void observe_any(struct series_table *table, size_t slot,
                                                  const char *route, struct series_end end,
                                                  uint64_t ns)
{
    size_t place = find(table, route, end, SERIES_MAX);

    if (place == PLACES_COUNT)
        place = find(table, SERIES_OTHER, end, UINT64_MAX);

    /* The first copies have one writer each, which needs no locked instruction. */
    struct stats_histogram *durations = &table->durations[MIN(slot, table->copies - 1)][place];
    if (slot < table->copies - 1)
        stats_observe(durations, ns);
    else
        stats_observe_shared(durations, ns);
}

/* Nearly always, the series is named, has the first place that its key tries, and has one writer.
 */
void series_observe(struct series_table *table, size_t slot, const char *route,
                    struct series_end end, uint64_t ns)
{
    uint64_t key = places_key(route, number_of(end));
    size_t place = key % PLACES_COUNT;

    if (stats_get(&table->places.keys[place]) == key && slot < table->copies - 1 &&
        atomic_load_explicit(&table->names[place].is_set, memory_order_relaxed))
        stats_observe(&table->durations[slot][place], ns);
    else
        observe_any(table, slot, route, end, ns);
}

static int compare(const void *one, const void *other)
{
    const struct series_name *a = *(const struct series_name *const *)one;
    const struct series_name *b = *(const struct series_name *const *)other;
    int order = strcmp(a->route, b->route);

    return order != 0 ? order : number_of(a->end) - number_of(b->end);
}

size_t series_list(const struct series_table *table, const struct series_name *names[PLACES_COUNT])
{
    size_t count = 0;

    for (size_t place = 0; place < PLACES_COUNT; place++) {
        if (places_is_taken(&table->places, place) &&
            atomic_load_explicit(&table->names[place].is_set, memory_order_acquire))
            names[count++] = &table->names[place];
    }
    qsort(names, count, sizeof(const struct series_name *), compare);
    return count;
}

const struct stats_histogram *series_part(const struct series_table *table,
                                          const struct series_name *name, size_t copy)
{
    return &table->durations[copy][name - table->names];
}

const char *series_outcome_word(enum series_outcome outcome)
{
    static const char *const words[SERIES_OUTCOMES] = {"served", "refused", "cancelled"};

    return words[outcome];
}
