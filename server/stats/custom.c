#include "server/stats/custom.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Whoever finds it unset writes it, as the process that took the place may have died. The lock is
 * among one process's threads. */
static void describe(struct custom_metric *shared, const struct custom_metric *metric)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    pthread_mutex_lock(&lock);
    if (!atomic_load_explicit(&shared->is_set, memory_order_relaxed)) {
        shared->is_gauge = metric->is_gauge;
        memcpy(shared->name, metric->name, sizeof(shared->name));
        memcpy(shared->help, metric->help, sizeof(shared->help));
        atomic_store_explicit(&shared->is_set, true, memory_order_release);
    }
    pthread_mutex_unlock(&lock);
}

stats_value *custom_find(struct custom_table *table, size_t slot,
                         const struct custom_metric *metric)
{
    size_t place = places_find(&table->places, places_key(metric->name, 0), CUSTOM_MAX);

    if (place == PLACES_COUNT)
        return NULL;
    if (!atomic_load_explicit(&table->metrics[place].is_set, memory_order_relaxed))
        describe(&table->metrics[place], metric);
    return &table->values[slot][place];
}

static bool is_in_use(const struct custom_table *table, size_t place)
{
    return places_is_taken(&table->places, place) &&
           atomic_load_explicit(&table->metrics[place].is_set, memory_order_acquire);
}

void custom_clear_gauges(struct custom_table *table, size_t slot)
{
    for (size_t place = 0; stats_get(&table->places.taken) > 0 && place < PLACES_COUNT; place++) {
        if (is_in_use(table, place) && table->metrics[place].is_gauge)
            stats_set(&table->values[slot][place], 0);
    }
}

size_t custom_name_size(const struct custom_metric *metric)
{
    return strcspn(metric->name, "{");
}

static int compare(const void *one, const void *other)
{
    const struct custom_metric *a = *(const struct custom_metric *const *)one;
    const struct custom_metric *b = *(const struct custom_metric *const *)other;
    size_t a_size = custom_name_size(a);
    size_t b_size = custom_name_size(b);
    int order = strncmp(a->name, b->name, a_size < b_size ? a_size : b_size);

    if (order == 0 && a_size != b_size)
        return a_size < b_size ? -1 : 1;
    return strcmp(a->name, b->name);
}

size_t custom_list(const struct custom_table *table,
                   const struct custom_metric *metrics[PLACES_COUNT])
{
    size_t count = 0;

    for (size_t place = 0; place < PLACES_COUNT; place++) {
        if (is_in_use(table, place))
            metrics[count++] = &table->metrics[place];
    }
    qsort(metrics, count, sizeof(const struct custom_metric *), compare);
    return count;
}

uint64_t custom_sum(const struct custom_table *table, const struct custom_metric *metric,
                    size_t slots)
{
    uint64_t sum = 0;

    for (size_t slot = 0; slot < slots; slot++)
        sum += stats_get(&table->values[slot][metric - table->metrics]);
    return sum;
}
