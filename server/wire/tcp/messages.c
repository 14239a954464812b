#include "server/wire/tcp/messages.h"

#include <stdlib.h>

#include "server/wire/tcp/session.h"

static void free_session(struct tcp_session *session)
{
    session->connection->session = NULL;
    buffer_free(&session->input);
    free(session);
}

/* Nothing more can be done now. Output that is blocked has its deadline already. */
static void rest(struct tcp_session *session)
{
    struct connection *connection = session->connection;
    struct exchange *exchange = session->exchange;

    if (session->is_flushing)
        return;
    if (exchange == NULL) {
        connection_keep_deadline(connection, DEADLINE_IDLE);
        if (session->input.size == 0)
            free_session(session);
        return;
    }
    connection_keep_deadline(connection,
                             exchange_needs_body(exchange) ? DEADLINE_IO : DEADLINE_NONE);

    /* A close looks like a half-close, and a reply may wait for ever with nothing to write. */
    if (!connection_input_has_ended(connection) || exchange->state != EXCHANGE_WAITING)
        return;
    if (!session->is_watched)
        connection_watch_peer(connection);
    session->is_watched = true;
    if (connection_peer_is_gone(connection))
        connection_close(connection, CLOSE_BROKEN);
}

static struct tcp_session *new_session(struct connection *connection)
{
    struct tcp_session *session = malloc(sizeof(*session));

    if (session == NULL) {
        connection_close(connection, CLOSE_NO_MEMORY);
        return NULL;
    }
    *session = (struct tcp_session){.connection = connection,
                                    .input.budget = &connection->protocol->service->budget};
    connection->session = session;
    return session;
}

static void advance(struct connection *connection)
{
    struct tcp_session *session = connection->session;
    enum progress result = PROGRESS_MOVED;

    if (session == NULL && (session = new_session(connection)) == NULL)
        return;
    while (result == PROGRESS_MOVED) {
        const struct reply *reply =
            session->exchange != NULL ? exchange_output(session->exchange) : NULL;
        result = reply != NULL ? tcp_send(session, reply) : tcp_receive(session);
    }
    if (result == PROGRESS_STUCK)
        rest(session);
}

static void expire(struct connection *connection)
{
    static const struct exchange_refusal stalled = {
        REFUSAL_CLIENT_TIMEOUT, 408, "the message stalled for longer than --io-timeout"};
    struct tcp_session *session = connection->session;

    if (session == NULL || session->exchange == NULL) {
        connection_close(connection, CLOSE_QUIET);
    } else if (session->is_flushing) {
        connection_close(connection, CLOSE_STALLED);
    } else {
        tcp_refuse(session, stalled);
        connection_resume(connection);
    }
}

static void close_connection(struct connection *connection, enum close_reason reason)
{
    struct tcp_session *session = connection->session;
    if (session == NULL)
        return;

    if (session->exchange != NULL) {
        if (reason == CLOSE_DRAIN_TIMEOUT)
            tcp_refuse(session, exchange_drain_timeout);
        exchange_detach(session->exchange);
    }
    free_session(session);
}

static void wake(struct exchange *exchange)
{
    connection_resume(CONTAINER_OF(exchange, struct tcp_message, exchange)->connection);
}

static void release(struct exchange *exchange)
{
    connection_drop(CONTAINER_OF(exchange, struct tcp_message, exchange)->connection);
}

struct protocol *tcp_messages_new(struct exchanges *all, tpoold_server_t *module)
{
    struct tcp *tcp = malloc(sizeof(*tcp));
    if (tcp == NULL)
        return NULL;

    *tcp = (struct tcp){
        .protocol = {.service = all->service,
                     .class = all->class,
                     .advance = advance,
                     .expire = expire,
                     .close = close_connection},
        .wire = {.size = sizeof(struct tcp_message), .wake = wake, .release = release},
        .route = {.method = SPAN("TCP"),
                  .path = SPAN("/"),
                  .handler = module->declared.tcp_handler,
                  .flags = ROUTE_PLAIN | ROUTE_MESSAGE,
                  .owner = module->file,
                  .server = module,
                  .label = "tcp"},
    };
    exchanges_add_wire(all, &tcp->wire);
    return &tcp->protocol;
}
