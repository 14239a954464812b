/* A hundred one-second tasks on a hundred threads, which together take about a second.
 *
 *   cc pool_classic.c $(pkg-config --cflags --libs tpool) */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tpool/log.h>
#include <tpool/tpool.h>
#include <unistd.h>

enum {
    TASKS = 100
};

static log_t *logger;

static void work(void *number)
{
    sleep(1);
    lprintf(logger, INFO, "task %d is done", *(int *)number);
}

int main(void)
{
    logger = log_open(NULL, 0);
    if (logger == NULL) {
        perror("log_open");
        return EXIT_FAILURE;
    }
    tpool_t *pool = tpool_init(100, 200, TPOOL_REJECT);
    if (pool == NULL) {
        lprintf(logger, FATAL, "tpool_init: %s", strerror(errno));
        log_close(logger);
        return EXIT_FAILURE;
    }

    int numbers[TASKS];
    int status = EXIT_SUCCESS;
    for (int i = 0; i < TASKS; i++) {
        numbers[i] = i;
        if (tpool_add_work(pool, work, &numbers[i]) != 0) {
            lprintf(logger, ERROR, "task %d was refused: %s", i, strerror(errno));
            status = EXIT_FAILURE;
        }
    }

    tpool_destroy(pool, 1);
    log_close(logger);
    return status;
}
