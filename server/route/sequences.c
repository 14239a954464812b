#include "server/route/sequences.h"

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/random.h>

#include "server/base/report.h"
#include "server/base/shared.h"

#define BUCKET_BITS 16

/* Links are indexes. Entry 0 holds no sequence: it ends each chain, and closes the ring. */
struct entry {
    uint64_t key;
    uint64_t count;
    uint32_t next; /* in its bucket */
    uint32_t older, newer;
};

/* Empty when it is zeros, so that its pages cost nothing until they are used. */
struct contents {
    uint32_t used;
    bool has_forgotten;
    uint32_t buckets[1 << BUCKET_BITS];
    struct entry entries[1 + SEQUENCES_MAX];
};

struct table {
    pthread_mutex_t lock;
    uint64_t secret; /* so that a client cannot choose keys that share a bucket */
    struct contents contents;
};

struct sequences {
    struct table tables[SEQUENCE_KINDS];
    _Atomic uint64_t tallies[SEQUENCES_TALLIES];
};

static int init_table(struct table *table)
{
    if (getrandom(&table->secret, sizeof(table->secret), 0) < 0)
        return -1;
    return shared_lock_init(&table->lock);
}

struct sequences *sequences_new(void)
{
    struct sequences *sequences = shared_map(sizeof(*sequences));
    if (sequences == NULL)
        return NULL;

    for (size_t i = 0; i < SEQUENCE_KINDS; i++) {
        if (init_table(&sequences->tables[i]) < 0) {
            sequences_free(sequences);
            return NULL;
        }
    }
    return sequences;
}

void sequences_free(struct sequences *sequences)
{
    shared_unmap(sequences, sizeof(*sequences));
}

/* The link that leads to the key's entry, or else the one that ends its chain. */
static uint32_t *link_to(struct table *table, uint64_t key)
{
    struct entry *entries = table->contents.entries;
    uint32_t *link = &table->contents.buckets[key * (table->secret | 1) >> (64 - BUCKET_BITS)];

    while (*link != 0 && entries[*link].key != key)
        link = &entries[*link].next;
    return link;
}

static void leave_ring(struct entry *entries, uint32_t index)
{
    entries[entries[index].older].newer = entries[index].newer;
    entries[entries[index].newer].older = entries[index].older;
}

static void join_ring(struct entry *entries, uint32_t index)
{
    entries[index].older = entries[0].older;
    entries[index].newer = 0;
    entries[entries[0].older].newer = index;
    entries[0].older = index;
}

static uint32_t forget_oldest(struct table *table)
{
    struct entry *entries = table->contents.entries;
    uint32_t index = entries[0].newer;

    *link_to(table, entries[index].key) = entries[index].next;
    leave_ring(entries, index);
    table->contents.has_forgotten = true;
    return index;
}

static uint64_t *use(struct table *table, uint64_t key)
{
    struct contents *contents = &table->contents;
    uint32_t index = *link_to(table, key);

    if (index != 0) {
        leave_ring(contents->entries, index);
    } else {
        index = contents->used < SEQUENCES_MAX ? ++contents->used : forget_oldest(table);
        contents->entries[index] = (struct entry){.key = key};
        *link_to(table, key) = index;
    }
    join_ring(contents->entries, index);
    return &contents->entries[index].count;
}

/* With a NULL `expected` it adds one. Returns the number before. */
static uint64_t update(struct table *table, uint64_t key, const uint64_t *expected, uint64_t wanted)
{
    bool is_torn = pthread_mutex_lock(&table->lock) == EOWNERDEAD;

    if (is_torn) {
        memset(&table->contents, 0, sizeof(table->contents));
        pthread_mutex_consistent(&table->lock);
    }
    bool had_forgotten = table->contents.has_forgotten;
    uint64_t *number = use(table, key);
    uint64_t count = *number;
    if (expected == NULL || *expected == count)
        *number = expected == NULL ? count + 1 : wanted;
    bool began_forgetting = table->contents.has_forgotten && !had_forgotten;
    pthread_mutex_unlock(&table->lock);

    if (is_torn)
        report(TPOOL_LOG_WARN, "a worker died while it changed the sequences, so they start again");
    if (began_forgetting)
        report(TPOOL_LOG_WARN,
               "there are %d sequences; each new one now replaces the one unused for longest",
               SEQUENCES_MAX);
    return count;
}

uint64_t sequences_next(struct sequences *sequences, enum sequence_kind kind, uint64_t key)
{
    return update(&sequences->tables[kind], key, NULL, 0);
}

uint64_t sequences_exchange(struct sequences *sequences, enum sequence_kind kind, uint64_t key,
                            uint64_t expected, uint64_t wanted)
{
    return update(&sequences->tables[kind], key, &expected, wanted);
}

_Atomic uint64_t *sequences_tallies(struct sequences *sequences)
{
    return sequences->tallies;
}
