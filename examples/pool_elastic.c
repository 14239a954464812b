/* A pool that shrinks when idle, grows for a burst, and shrinks again under a trickle of work.
 *
 *   cc pool_elastic.c $(pkg-config --cflags --libs tpool) */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <tpool/tpool.h>
#include <unistd.h>

enum {
    MAX_THREADS = 16,
    MIN_THREADS = 2
};

static pthread_barrier_t everyone;

static void meet(void *unused)
{
    (void)unused;
    pthread_barrier_wait(&everyone);
}

static void nothing(void *unused)
{
    (void)unused;
}

static void add(tpool_t *pool, void (*routine)(void *))
{
    if (tpool_add_work(pool, routine, NULL) != 0) {
        perror("tpool_add_work");
        exit(EXIT_FAILURE);
    }
}

static size_t threads(tpool_t *pool)
{
    tpool_stats_t stats;
    tpool_stats(pool, &stats);
    return stats.threads;
}

int main(void)
{
    tpool_options_t options = TPOOL_OPTIONS_INIT;
    options.threads = MAX_THREADS;
    options.min_threads = MIN_THREADS;
    options.idle_ms = 200;
    tpool_t *pool = tpool_create(&options);
    if (pool == NULL) {
        perror("tpool_create");
        return EXIT_FAILURE;
    }
    printf("at the start: %zu threads\n", threads(pool));

    while (threads(pool) > MIN_THREADS)
        usleep(10000);
    printf("when idle: %zu threads\n", threads(pool));

    /* These tasks wait for each other, so each needs a thread of its own. */
    pthread_barrier_init(&everyone, NULL, MAX_THREADS + 1);
    for (int i = 0; i < MAX_THREADS; i++)
        add(pool, meet);
    meet(NULL);
    printf("in a burst: %zu threads\n", threads(pool));

    size_t left;
    while ((left = threads(pool)) > MIN_THREADS) {
        add(pool, nothing);
        usleep(10000);
    }
    printf("under a trickle: %zu threads\n", left);
    return tpool_destroy(pool, 1) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
