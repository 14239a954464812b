/* What each event of a connection or an exchange means for a session. */
#include "server/wire/http1/http1.h"

#include <stdlib.h>

#include "server/wire/http1/body.h"
#include "server/wire/http1/knock.h"
#include "server/wire/http1/receive.h"
#include "server/wire/http1/send.h"

static enum deadline deadline_of(const struct session *session)
{
    const struct http1_exchange *receiver = session->body.receiver;

    if (session->expects == INPUT_BODY &&
        (receiver == NULL || exchange_needs_body(&receiver->exchange)))
        return DEADLINE_IO;
    if (session->first == NULL)
        return DEADLINE_HEAD;
    return session->knock == KNOCK_SCHEDULED ? DEADLINE_KNOCK : DEADLINE_NONE;
}

/* Nothing more can be done now. Output that is blocked has its deadline already. */
static enum progress rest(struct session *session)
{
    if (session->is_flushing || session->expects == INPUT_IGNORED)
        return PROGRESS_STUCK;
    if (session->first == NULL && session->expects == INPUT_HEAD &&
        session_unused(session).size == 0) {
        session_free(session);
        return PROGRESS_STUCK;
    }

    enum progress result = session->first != NULL ? http1_knock(session) : PROGRESS_STUCK;
    if (result == PROGRESS_STUCK)
        connection_keep_deadline(session->connection, deadline_of(session));
    return result;
}

static enum progress advance_once(struct session *session)
{
    enum progress result = PROGRESS_STUCK;

    http1_body_invite(session);
    if (http1_has_output(session))
        result = http1_send(session);
    if (result == PROGRESS_STUCK)
        result = http1_receive(session);
    return result == PROGRESS_STUCK ? rest(session) : result;
}

static void open_connection(struct connection *connection, struct span leftover)
{
    const struct peer_tls *tls = connection->peer.tls;

    if (tls != NULL && tls->is_http2)
        connection_switch(connection, http1_of(connection)->successors.http2, leftover);
}

static void advance(struct connection *connection)
{
    struct session *session = connection->session;

    if (session == NULL && connection_has_input(connection) && connection_admit(connection))
        session = session_new(connection);
    while (session != NULL && advance_once(session) == PROGRESS_MOVED) {
    }
}

static enum progress expire_session(struct session *session)
{
    if (session->is_flushing)
        return session_close(session, CLOSE_STALLED);

    enum deadline deadline = deadline_of(session);
    if (deadline == DEADLINE_HEAD)
        return http1_refuse_head(session, exchange_slow_head);
    if (deadline == DEADLINE_KNOCK)
        session->knock = KNOCK_DUE;
    else if (deadline == DEADLINE_IO && session->body.receiver == NULL)
        return session_linger(session);
    else if (deadline == DEADLINE_IO)
        exchange_refuse(&session->body.receiver->exchange, exchange_slow_body);
    return PROGRESS_MOVED;
}

static void expire(struct connection *connection)
{
    struct session *session = connection->session;

    if (session == NULL || session->expects == INPUT_IGNORED)
        connection_close(connection, CLOSE_QUIET);
    else if (expire_session(session) == PROGRESS_MOVED)
        connection_resume(connection);
}

static bool outlasts_peer(const struct connection *connection)
{
    return http1_puts_off_leaving(connection->session);
}

/* Requests behind the one that ended the connection get no reply. */
static void close_session(struct connection *connection, enum close_reason reason)
{
    struct session *session = connection->session;
    if (session == NULL)
        return;

    bool has_ended = session->first != NULL && exchange_is_done(&session->first->exchange);
    while (session->first != NULL) {
        struct exchange *exchange = session_take_exchange(session);

        if (has_ended) {
            exchange_drop(exchange);
            continue;
        }
        exchange_note_close(exchange, reason);
        exchange_detach(exchange);
    }
    session_free(session);
}

/* In a drain, the reply to the last request whose head has been read closes the connection. */
static bool frame(struct exchange *exchange)
{
    struct http1_exchange *request = http1_exchange_of(exchange);
    struct frame_terms terms = request->terms;

    if ((!request->has_successor && service_is_draining(exchange_service(exchange))) ||
        (request->closes_if_unread && exchange_shuns_body(exchange)))
        terms.keep_alive = false;
    return frame_reply(&request->frame, &exchange->request.reply, terms, &exchange->framed);
}

static void wake(struct exchange *exchange)
{
    connection_resume(http1_exchange_of(exchange)->connection);
}

static void release(struct exchange *exchange)
{
    connection_drop(http1_exchange_of(exchange)->connection);
}

struct protocol *http1_new(struct exchanges *all, struct http1_successors successors)
{
    struct http1 *http1 = malloc(sizeof(*http1));
    if (http1 == NULL)
        return NULL;

    *http1 = (struct http1){
        .protocol = {.service = all->service,
                     .class = all->class,
                     .open = open_connection,
                     .advance = advance,
                     .expire = expire,
                     .outlasts_peer = outlasts_peer,
                     .close = close_session},
        .wire = {.size = sizeof(struct http1_exchange),
                 .frame = frame,
                 .wake = wake,
                 .release = release},
        .successors = successors,
        .sessions.destroy = session_destroy,
        .overdraft = {.whole = all->budget, .may_overdraw = true},
    };
    exchanges_add_wire(all, &http1->wire);
    exchanges_add_spares(all, &http1->sessions);
    return &http1->protocol;
}
