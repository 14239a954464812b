#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "server/app/app.h"
#include "server/base/clock.h"
#include "server/config/machine.h"
#include "server/net/tls/tls.h"
#include "server/wire/http1/http1.h"
#include "server/wire/http2/http2.h"
#include "server/wire/tcp/echo.h"
#include "server/wire/tcp/messages.h"
#include "server/wire/websocket/websocket.h"
#include "server/work/dispatch.h"
#include "server/worker/state.h"

int loop_pass(struct loop *loop)
{
    bool may_sleep =
        !turns_any_due(&loop->connections.turns) && dispatch_may_sleep(loop->service.dispatcher);

    if (may_sleep)
        alarms_prepare_sleep(&loop->service.alarms);
    if (event_base_loop(loop->service.base, EVLOOP_ONCE | (may_sleep ? 0 : EVLOOP_NONBLOCK)) < 0)
        return -1;
    alarms_ring(&loop->service.alarms, clock_now_ns());
    turns_run(&loop->connections.turns);
    dispatch_pass(loop->service.dispatcher);
    connections_end_pass(&loop->connections);
    acceptors_check_room(&loop->acceptors);
    upkeep_end_pass(loop);
    return 0;
}

bool loop_run(struct loop *loop)
{
    while (!drain_is_finished(loop)) {
        if (loop_pass(loop) != 0) {
            report(TPOOL_LOG_FATAL, "event_base_loop: %m");
            return false;
        }
    }
    return drain_end(loop);
}

void loop_cut(struct loop *loop)
{
    loop->phase = PHASE_OVERDUE;
    alarm_cancel(&loop->phase_alarm);
    drain_close_acceptors(loop, true);
    udp_begin_drain(&loop->udp, false);
    (void)connections_cut(&loop->connections);
}

bool loop_await_handlers(struct loop *loop)
{
    while (udp_remove_finished(&loop->udp) || dispatch_outstanding(loop->service.dispatcher) > 0) {
        if (loop_pass(loop) != 0)
            return false;
    }
    return true;
}

/* libevent ends the process if it cannot have a pipe, beside its one other descriptor. */
static bool has_descriptors_for_base(void)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;

    int third = fcntl(ends[0], F_DUPFD_CLOEXEC, 0);
    close(ends[0]);
    close(ends[1]);
    return third >= 0 && close(third) == 0;
}

static struct event_base *new_base(void)
{
    struct event_config *config = has_descriptors_for_base() ? event_config_new() : NULL;
    if (config == NULL)
        return NULL;

    event_config_require_features(config, EV_FEATURE_ET | EV_FEATURE_EARLY_CLOSE);
    event_config_set_flag(config, EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_IGNORE_ENV);
    struct event_base *base = event_base_new_with_config(config);
    event_config_free(config);
    return base;
}

static int start_thread(void *context)
{
    struct loop *loop = context;

    report_to(loop->log);
    return modules_thread_start(&loop->app->modules);
}

static void stop_thread(void *context)
{
    struct loop *loop = context;

    modules_thread_stop(&loop->app->modules);
}

static int start_pool(struct loop *loop, const struct loop_options *options, struct error *error)
{
    struct service *service = &loop->service;
    const struct dispatch_options pool = {
        .thread_hooks = {start_thread, stop_thread, loop},
        .on_stuck = options->on_stuck,
        .context = options->context,
    };

    service->dispatcher = dispatch_new(service, &pool);
    if (service->dispatcher != NULL)
        return 0;

    int cause = errno;
    error_set(error, "cannot start %u pool threads: %m", options->config->threads);
    machine_blame_stacks(cause, options->config->threads, error);
    modules_thread_failure(&options->app->modules, error);
    return -1;
}

static int set_up(struct loop *loop, const struct loop_options *options, struct error *error)
{
    struct service *service = &loop->service;

    service->base = new_base();
    if (service->base == NULL || alarms_open(&service->alarms, service->base) != 0)
        return error_set(error, "cannot set up libevent: %m");
    drain_init(loop);
    upkeep_init(loop);

    exchanges_open(&loop->exchanges, service, &options->app->router, LISTENER_CLASS_SERVICE);
    exchanges_open(&loop->admin_exchanges, service, &options->app->admin_router,
                   LISTENER_CLASS_ADMIN);
    loop->successors.websocket = websocket_new(&loop->exchanges);
    if (loop->successors.websocket == NULL)
        return error_set(error, "cannot set up WebSocket: %m");
    if (service->config->http2 && (loop->successors.http2 = http2_new(&loop->exchanges)) == NULL)
        return error_set(error, "cannot set up HTTP/2: %m");
    loop->protocols[LISTENER_HTTP] = http1_new(&loop->exchanges, loop->successors);
    loop->protocols[LISTENER_ADMIN] =
        http1_new(&loop->admin_exchanges, (struct http1_successors){0});
    loop->protocols[LISTENER_ECHO] = echo_new(&loop->exchanges);
    if (loop->protocols[LISTENER_HTTP] == NULL || loop->protocols[LISTENER_ADMIN] == NULL ||
        loop->protocols[LISTENER_ECHO] == NULL)
        return error_set(error, "cannot set up the protocols: %m");

    udp_init(&loop->udp, &loop->connections, stats_drops(options->stats));
    exchanges_add_spares(&loop->exchanges, &loop->udp.landings);

    if (start_pool(loop, options, error) != 0)
        return -1;
    connections_init(&loop->connections, service, options->stats);
    stats_set(&service->gauges->max_threads, options->config->threads);
    stats_set(&service->gauges->max_queue, options->config->queue);
    return 0;
}

struct loop *loop_new(const struct loop_options *options, struct error *error)
{
    struct loop *loop = calloc(1, sizeof(*loop));
    if (loop == NULL) {
        error_set(error, "cannot set up the loop: %m");
        return NULL;
    }

    loop->service = (struct service){
        .config = options->config,
        .counters = &options->slot->counters,
        .gauges = &options->slot->gauges,
        .series = stats_series(options->stats),
        .slot_number = stats_slot_number(options->stats, options->slot),
        .pid = getpid(),
        .access_log = options->access_log,
        .record = options->record,
        .budget.limit = options->config->max_buffered_bytes,
    };
    loop->app = options->app;
    loop->log = report_log();
    loop->live = (struct live){&loop->service, options->app, options->config, options->propose,
                               .context = options->context};
    live_open(&loop->live);
    loop->tls = options->tls;
    TAILQ_INIT(&loop->acceptors);
    if (set_up(loop, options, error) != 0) {
        loop_free(loop);
        return NULL;
    }
    return loop;
}

/* Only a listener shows that it is needed, as that may come from systemd. */
static int set_up_tcp(struct loop *loop, struct error *error)
{
    tpoold_server_t *module = modules_find_tcp(&loop->app->modules, error);

    if (module == NULL)
        return -1;
    loop->protocols[LISTENER_TCP] = tcp_messages_new(&loop->exchanges, module);
    return loop->protocols[LISTENER_TCP] != NULL ? 0 : error_set(error, "cannot set up --tcp: %m");
}

int loop_listen(struct loop *loop, int fd, enum listener_kind kind, bool is_activated,
                struct error *error)
{
    if (kind == LISTENER_UDP_ECHO)
        return udp_listen(&loop->udp, fd) == 0 ? 0
                                               : error_set(error, "cannot watch a listener: %m");

    if (kind == LISTENER_TCP && loop->protocols[kind] == NULL && set_up_tcp(loop, error) != 0) {
        close(fd);
        return -1;
    }

    struct acceptor *acceptor = malloc(sizeof(*acceptor));
    if (acceptor == NULL) {
        error_set(error, "cannot watch a listener: %m");
        close(fd);
        return -1;
    }

    *acceptor = (struct acceptor){
        .fd = fd,
        .protocol = loop->protocols[kind == LISTENER_HTTPS ? LISTENER_HTTP : kind],
        .source = kind == LISTENER_HTTPS ? tls_source(loop->tls) : NULL,
        .connections = &loop->connections,
        .may_shut = !is_activated && kind != LISTENER_ADMIN, /* which lasts to the last worker */
    };
    TAILQ_INSERT_TAIL(&loop->acceptors, acceptor, link);
    return acceptor_start(acceptor) == 0 ? 0 : error_set(error, "cannot watch a listener: %m");
}

void loop_add_wire(struct loop *loop, struct exchange_wire *wire)
{
    exchanges_add_wire(&loop->exchanges, wire);
}

struct event_base *loop_base(struct loop *loop)
{
    return loop->service.base;
}

struct alarms *loop_alarms(struct loop *loop)
{
    return &loop->service.alarms;
}

struct live *loop_live(struct loop *loop)
{
    return &loop->live;
}

void loop_free(struct loop *loop)
{
    drain_close_acceptors(loop, true);
    udp_close(&loop->udp);
    connections_end_pass(&loop->connections);
    if (loop->service.dispatcher != NULL)
        dispatch_free(loop->service.dispatcher);
    exchanges_close(&loop->admin_exchanges);
    exchanges_close(&loop->exchanges);
    for (size_t i = 0; i < LISTENER_KINDS; i++)
        free(loop->protocols[i]);
    http2_free(loop->successors.http2);
    free(loop->successors.websocket);
    alarms_close(&loop->service.alarms);
    if (loop->service.base != NULL)
        event_base_free(loop->service.base);
    live_close(&loop->live);
    free(loop);
}
