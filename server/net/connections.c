#include <stdlib.h>
#include <unistd.h>

#include "server/base/clock.h"
#include "server/net/state.h"

void connections_init(struct connections *all, struct service *service, struct stats *stats)
{
    *all = (struct connections){
        .service = service,
        .balance = {.stats = stats, .own = service->gauges},
    };
    turns_init(&all->turns, service->dispatcher);
    TAILQ_INIT(&all->open);
    TAILQ_INIT(&all->lingering);
    TAILQ_INIT(&all->closed);
    deadlines_init(all);
    resets_init(all);
}

/* Admin may use the others' room too, but they may not use its reserve. */
bool connections_have_room(const struct connections *all, bool has_reserve)
{
    size_t reserved = MIN(all->admin_count, CONFIG_ADMIN_CONNECTIONS);

    return (has_reserve && reserved < CONFIG_ADMIN_CONNECTIONS) ||
           all->count + all->admin_count - reserved < all->service->config->max_connections;
}

void connections_add(struct connections *all, int fd, const union peer_address *address,
                     struct protocol *protocol, struct transport_source *source)
{
    struct service *service = all->service;
    struct connection *connection = malloc(sizeof(*connection));
    if (connection == NULL) {
        close_report_no_memory(all);
        close(fd);
        return;
    }

    *connection = (struct connection){
        .protocol = protocol,
        .peer = {.connection_id = ++all->last_id, .address = *address},
        .socket = {.fd = fd, .transport = &plain_transport},
        .all = all,
        .stage = service->config->proxy_protocol && protocol->class.is_proxied ? STAGE_PROXY
                                                                               : STAGE_HANDSHAKE,
        .is_newcomer = protocol->class.uses_pool,
    };
    if (address->any.sa_family == AF_UNIX)
        socket_prepare_unix(&connection->socket);
    if (connection->is_newcomer)
        connection->cohort = balance_add_newcomer(&all->balance, clock_now_ns());
    TAILQ_INSERT_TAIL(&all->open, connection, link);
    ++*connection_count(connection);
    stats_set(&service->gauges->connections, all->count);
    stats_add(&service->counters->accepted, protocol->class.is_counted);
    connection_start(connection, source);
}

void connections_end_pass(struct connections *all)
{
    all->pass_bytes = 0;
    share_end_pass(&all->handshakes, clock_now_ns);
    resets_end_pass(all);
    close_end_pass(all);
}

void connections_begin_drain(struct connections *all)
{
    struct connection *connection = NULL;

    deadlines_begin_drain(all);
    TAILQ_FOREACH (connection, &all->open, link) {
        if (connection_is_open(connection) && connection->session != NULL)
            turns_defer(&all->turns, &connection->turn);
    }
}

size_t connections_cut(struct connections *all)
{
    size_t cut = 0;

    while (!TAILQ_EMPTY(&all->open))
        cut += ending_cut(TAILQ_FIRST(&all->open));
    while (!TAILQ_EMPTY(&all->lingering))
        cut += ending_cut(TAILQ_FIRST(&all->lingering));
    close_end_pass(all);
    return cut;
}
