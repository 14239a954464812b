/* A worker's event base and dispatcher, with no sockets, and a gate that holds pool threads. */
#ifndef TESTS_UNIT_SERVICE_FIXTURE_H
#define TESTS_UNIT_SERVICE_FIXTURE_H

#include <event2/event.h>
#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

#include "server/base/clock.h"
#include "server/stats/series.h"
#include "server/work/dispatch.h"
#include "tests/unit/suite.h"

static struct service service;
static struct config *config;
static struct stats_slot slot;
static sem_t gate;
static int stuck_reports;

/* Check's own timeout ends a wait that is in vain. */
#define RUN_UNTIL(condition) \
    while (!(condition))     \
    run_pass()

static inline void run_pass(void)
{
    event_base_loop(service.base, EVLOOP_NONBLOCK);
    alarms_ring(&service.alarms, clock_now_ns());
    dispatch_pass(service.dispatcher);
    sched_yield();
}

static inline int start_thread(void *context)
{
    (void)context;
    return 0;
}

static inline void stop_thread(void *context)
{
    (void)context;
}

static inline void note_stuck(void *context)
{
    (void)context;
    stuck_reports++;
}

/* `flags` are tpoold's, with spaces between. */
static inline void start_service(const char *flags)
{
    static const struct dispatch_options options = {
        {start_thread, stop_thread, NULL}, note_stuck, NULL};
    char *words = strdup(flags);
    char *argv[16] = {words};
    int argc = 1;
    struct error error;

    for (char *rest = words; rest != NULL;)
        argv[argc++] = strsep(&rest, " ");
    config = config_load(NULL, argc, argv, &error);
    free(words);
    ck_assert_msg(config != NULL, "%s", error.text);

    sem_init(&gate, 0, 0);
    service = (struct service){.config = config,
                               .base = event_base_new(),
                               .counters = &slot.counters,
                               .gauges = &slot.gauges,
                               .series = series_new(1),
                               .budget.limit = config->max_buffered_bytes};
    service.dispatcher = dispatch_new(&service, &options);
    ck_assert_ptr_nonnull(service.dispatcher);
}

static inline void open_gate(int count)
{
    while (count-- > 0)
        sem_post(&gate);
}

static inline void stop_service(void)
{
    open_gate(100);
    RUN_UNTIL(dispatch_outstanding(service.dispatcher) == 0);
    dispatch_free(service.dispatcher);
    event_base_free(service.base);
    series_free(service.series);
    config_free(config);
}

#endif
