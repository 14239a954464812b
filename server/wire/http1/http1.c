/* What each event of a connection or an exchange means for a session. */
#include "server/wire/http1/http1.h"

#include <stdlib.h>

#include "server/wire/http1/session.h"

/* ---- A client that may have left ---- */

/* A close and a half-close look the same until something is written. So when the reply is not
 * ready, the bytes that it must start with are sent early: "HTTP/1.1 ", or a leading zero of the
 * next chunk's size. A client that has closed answers with a reset; any other sees an ordinary
 * reply. Where no byte is known in advance, the next write tells, or TCP's keep-alive.
 *
 * A request that has not had to wait is spared, if its reply is about to tell, or if it would be
 * cancelled before it had read the body that it was sent. */
static enum progress knock(struct session *session)
{
    const struct exchange *exchange = &session->first->exchange;

    if (session->has_knocked)
        connection_watch_client(session->connection);
    if (session->has_knocked || session->connection->is_flushing ||
        connection_is_gone(session->connection) || exchange_is_prompt(exchange) ||
        (exchange->body.is_streamed && exchange_has_thread(exchange, EXCHANGE_RUNNING)))
        return PROGRESS_STUCK;

    session->has_knocked = true;
    if (session->is_in_chunks) {
        session->ahead = span_iovec(SPAN("0"));
    } else if (!exchange_has_sent_head(exchange)) {
        session->ahead = span_iovec(SPAN("HTTP/1.1 "));
        session->early_bytes = session->ahead.iov_len;
    }
    return PROGRESS_MOVED;
}

/* A request whose hooks have a thread has yet to read its body. And in a plain queue, one whose
 * client merely closed goes on until it has something to say; but no wait for news need end. */
static bool outlasts_client(struct connection *connection)
{
    const struct session *session = connection->session;
    if (session == NULL || session->first == NULL)
        return false;

    struct exchange *exchange = &session->first->exchange;
    if (session_config(session)->queue_target_ns == 0 && session->has_knocked)
        return exchange_output(exchange) == NULL && !exchange_awaits_news(exchange);
    exchange_note_gone(exchange);
    return exchange_has_thread(exchange, EXCHANGE_SCREENING);
}

/* ---- Turns ---- */

static void open_connection(struct connection *connection, struct span leftover)
{
    const struct peer_tls *tls = connection->peer.tls;

    if (tls != NULL && tls->is_http2)
        connection_switch(connection, http1_of(connection)->successors.http2, leftover);
}

static enum progress advance(struct connection *connection)
{
    struct session *session = connection->session;
    enum progress result = PROGRESS_STUCK;

    if (session == NULL && (!connection_has_input(connection) || !connection_admit(connection)))
        return PROGRESS_STUCK;
    if (session == NULL && (session = session_new(connection)) == NULL)
        return PROGRESS_CLOSED;

    if (session->expects == INPUT_BODY)
        http1_body_invite(session);
    if (http1_has_output(session))
        result = http1_send(session);
    if (result == PROGRESS_STUCK && http1_has_input(session))
        result = http1_receive(session);
    if (result == PROGRESS_STUCK && connection_has_ended(connection) && session->first != NULL)
        result = knock(session);
    return result;
}

static enum deadline rest(struct connection *connection)
{
    struct session *session = connection->session;
    enum deadline quiet =
        connection->deadline == DEADLINE_NONE ? DEADLINE_IDLE : connection->deadline;

    if (session == NULL || session->expects == INPUT_IGNORED)
        return quiet;
    if (session->expects == INPUT_BODY &&
        (session->body.receiver == NULL || exchange_needs_body(&session->body.receiver->exchange)))
        return DEADLINE_IO;
    if (session->first != NULL)
        return DEADLINE_NONE;
    if (session_unused(session).size > 0)
        return DEADLINE_HEAD;
    session_free(session);
    return quiet;
}

static enum progress expire(struct connection *connection)
{
    struct session *session = connection->session;

    if (session == NULL || session->expects == INPUT_IGNORED)
        return connection_close(connection, CLOSE_QUIET);
    if (session->expects == INPUT_HEAD)
        return session->first == NULL ? http1_refuse_head(session, exchange_slow_head)
                                      : PROGRESS_MOVED;
    if (session->body.receiver == NULL)
        return session_linger(session);
    if (exchange_needs_body(&session->body.receiver->exchange))
        exchange_refuse(&session->body.receiver->exchange, exchange_slow_body);
    return PROGRESS_MOVED;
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

        if (has_ended)
            exchange_drop(exchange);
        else
            wire_close_exchange(exchange, reason);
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

struct protocol *http1_new(struct exchanges *all, struct http1_successors successors)
{
    struct http1 *http1 = malloc(sizeof(*http1));
    if (http1 == NULL)
        return NULL;

    *http1 = (struct http1){
        .wire = {{.open = open_connection,
                  .advance = advance,
                  .rest = rest,
                  .expire = expire,
                  .outlasts_client = outlasts_client,
                  .close = close_session},
                 {.size = sizeof(struct http1_exchange), .frame = frame}},
        .successors = successors,
        .sessions.destroy = session_destroy,
    };
    wire_open(&http1->wire, all);
    exchanges_add_spares(all, &http1->sessions);
    return &http1->wire.protocol;
}
