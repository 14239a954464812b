#include "server/embed.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "server/app/app.h"
#include "server/base/clock.h"
#include "server/stats/history.h"

/* How long a stop that has cut work waits for cancelled handlers, which need only a moment. */
#define CANCEL_WAIT_NS (250 * NS_PER_MS)

/* ---- Opening and closing, on the program's thread ---- */

struct config *embed_load(const tpoold_module_t *module, const char *const *flags,
                          struct error *error)
{
    static const tpoold_route_t no_routes[] = {TPOOLD_ROUTES_END};
    static const tpoold_module_t empty = {.routes = no_routes};
    struct config *config = config_load_embedded(module, flags, error);

    /* Only now, so that it does not displace the built-in endpoints. */
    if (config != NULL && module == NULL)
        config->linked_module = &empty;
    return config;
}

static void on_stuck(void *context)
{
    (void)context;
    report(TPOOL_LOG_ERROR, "a handler is stuck: serving on, as only the program can end it");
}

int embed_open(struct embedded *embedded, struct config *config, struct error *error)
{
    struct worker_process *worker = &embedded->single.worker;

    embedded->instance = INSTANCE_INIT;
    embedded->single.instance = &embedded->instance;
    worker->on_stuck = on_stuck;
    worker->generation = generation_open(config, &(struct generation){0}, error);
    if (worker->generation == NULL || instance_open(&embedded->instance, config, error) != 0)
        return -1;
    embedded->log = logs_own(&worker->generation->logs);

    log_t *callers_log = report_to(embedded->log);
    int result = single_start(&embedded->single, error);
    report_to(callers_log);
    return result;
}

void embed_close(struct embedded *embedded)
{
    if (embedded->single.worker.generation == NULL)
        return;

    log_t *callers_log = report_to(embedded->log);
    single_stop(&embedded->single);
    report_to(callers_log);
    single_free(&embedded->single);
    instance_close(&embedded->instance);
}

/* ---- tpoold_start: the loop on a thread of its own ---- */

enum run_state {
    RUN_SERVING,   /* or draining */
    RUN_CUT,       /* the drain has left handlers running */
    RUN_ENDED,     /* none is, and tpoold_stop frees the server */
    RUN_ABANDONED, /* tpoold_stop has returned, so the loop's thread will */
};

struct run {
    struct embedded embedded;
    int stop_fd; /* an eventfd, on which any thread asks for the drain */
    struct event *stop_event;
    pthread_t thread;

    pthread_mutex_t lock; /* over the rest */
    pthread_cond_t changed;
    enum run_state state;
    bool was_cut;
};

static void run_free(struct run *run)
{
    if (run->stop_event != NULL)
        event_free(run->stop_event);
    embed_close(&run->embedded);
    if (run->stop_fd >= 0)
        close(run->stop_fd);
    pthread_cond_destroy(&run->changed);
    pthread_mutex_destroy(&run->lock);
    free(run);
}

/* Returns the state that it leaves. */
static enum run_state enter_state(struct run *run, enum run_state state)
{
    pthread_mutex_lock(&run->lock);
    enum run_state earlier = run->state;
    run->state = state;
    run->was_cut |= state == RUN_CUT;
    pthread_cond_signal(&run->changed);
    pthread_mutex_unlock(&run->lock);
    return earlier;
}

static void *serve(void *arg)
{
    struct run *run = arg;
    struct worker_process *worker = &run->embedded.single.worker;

    pthread_setname_np(pthread_self(), "tpoold-loop");
    report_to(run->embedded.log);
    if (!loop_run(worker->loop)) {
        loop_cut(worker->loop);
        listeners_unlink(&worker->generation->listeners, &(struct listeners){0});
        enter_state(run, RUN_CUT);
        if (!loop_await_handlers(worker->loop))
            return NULL;
    }
    report_to(NULL);
    if (enter_state(run, RUN_ENDED) == RUN_ABANDONED) {
        /* Only the stop hook tells the program that its context is free, so no call may follow. */
        logs_end_hook(&worker->generation->logs);
        run_free(run);
    }
    return NULL;
}

static void on_stop(evutil_socket_t fd, short events, void *context)
{
    struct embedded *embedded = context;

    (void)fd;
    (void)events;
    report(TPOOL_LOG_INFO, "stopping on tpoold_stop");
    history_note(embedded->instance.stats, HISTORY_STOP, 0, "");
    loop_drain(embedded->single.worker.loop, LOOP_STOP);
}

static int begin_serving(struct run *run, struct error *error)
{
    struct single *single = &run->embedded.single;

    run->stop_event =
        event_new(loop_base(single->worker.loop), run->stop_fd, EV_READ, on_stop, &run->embedded);
    if (run->stop_event == NULL || event_add(run->stop_event, NULL) != 0)
        return error_set(error, "cannot watch for the stop: %m");

    log_t *callers_log = report_to(run->embedded.log);
    int result = single_publish(single, error);
    report_to(callers_log);
    if (result == 0 && signals_start_thread(&run->thread, serve, run) != 0)
        return error_set(error, "cannot start the loop's thread: %m");
    return result;
}

/* If stderr is closed, an eventfd with its number would be taken for it. */
static int open_stop_fd(void)
{
    int lowest = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (lowest < 0 || lowest > STDERR_FILENO)
        return lowest;

    int fd = fcntl(lowest, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(lowest);
    return fd;
}

static int start(struct run *run, struct config *config, struct error *error)
{
    if ((run->stop_fd = open_stop_fd()) < 0) {
        error_set(error, "cannot watch for the stop: %m");
        config_free(config);
        return -1;
    }
    run->embedded.single.worker.context = run;
    return embed_open(&run->embedded, config, error) == 0 ? begin_serving(run, error) : -1;
}

static struct run *run_new(const tpoold_module_t *module, const char *const *flags, void *context,
                           struct error *error)
{
    struct config *config = embed_load(module, flags, error);
    struct run *run = NULL;

    if (config != NULL && config_check_embedded(config, error) == 0 &&
        (run = malloc(sizeof(*run))) == NULL)
        error_set(error, "out of memory");
    if (run == NULL) {
        config_free(config);
        return NULL;
    }

    *run = (struct run){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    config->context = context;
    if (start(run, config, error) == 0)
        return run;
    run_free(run);
    return NULL;
}

tpoold_server_t *tpoold_start(const tpoold_module_t *module, const char *const flags[],
                              void *context, char *error, size_t size)
{
    struct error cause;
    struct run *run = run_new(module, flags, context, &cause);

    if (error != NULL)
        (void)snprintf(error, size, "%s", run == NULL ? error_line(&cause) : "");
    return run != NULL ? run->embedded.single.worker.app->modules.items : NULL;
}

static int fail_with(int cause)
{
    errno = cause;
    return -1;
}

int tpoold_port(tpoold_server_t *server, const char *listener)
{
    if (server == NULL || listener == NULL)
        return fail_with(EINVAL);

    const struct listeners *listeners = &server->all->worker->generation->listeners;
    for (size_t i = 0; i < listeners->count; i++) {
        unsigned port = address_port(&listeners->items[i].bound);

        if (port != 0 && strcasecmp(listener_kind_name(listeners->items[i].kind), listener) == 0)
            return (int)port;
    }
    return fail_with(ENOENT);
}

/* Returns tpoold_stop's errno, or 0. After EBUSY, `run` is the thread's. */
static int await_end(struct run *run)
{
    pthread_mutex_lock(&run->lock);
    while (run->state == RUN_SERVING)
        pthread_cond_wait(&run->changed, &run->lock);

    uint64_t end_ns = clock_read_ns(CLOCK_REALTIME) + CANCEL_WAIT_NS;
    struct timespec end = {(time_t)(end_ns / NS_PER_S), (long)(end_ns % NS_PER_S)};
    while (run->state == RUN_CUT && pthread_cond_timedwait(&run->changed, &run->lock, &end) == 0)
        continue;

    int cause = run->was_cut ? ETIMEDOUT : 0;
    if (run->state == RUN_CUT) {
        run->state = RUN_ABANDONED;
        pthread_detach(run->thread);
        cause = EBUSY;
    }
    pthread_mutex_unlock(&run->lock);
    return cause;
}

int tpoold_stop(tpoold_server_t *server)
{
    if (server == NULL)
        return 0;

    const struct config *config = server->all->config;
    struct run *run = config->is_embedded ? server->all->worker->context : NULL;
    if (run == NULL)
        return fail_with(EINVAL);

    eventfd_write(run->stop_fd, 1);
    if (report_log() == run->embedded.log || log_hook_is_caller(config))
        return fail_with(EDEADLK);

    int cause = await_end(run);
    if (cause != EBUSY) {
        pthread_join(run->thread, NULL);
        run_free(run);
    }
    return cause == 0 ? 0 : fail_with(cause);
}
