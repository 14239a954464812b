#include "server/wire/http1/probe.h"

static enum session_result send_early(struct session *session)
{
    session->probe = PROBE_SENT;
    if (session->is_in_chunks) {
        session->ahead = span_iovec(SPAN("0"));
    } else if (!exchange_has_sent_head(&session->first->exchange)) {
        session->ahead = span_iovec(SPAN("HTTP/1.1 "));
        session->early_bytes = session->ahead.iov_len;
    }
    return SESSION_MOVED;
}

/* Under --queue-target off a client may send and leave; but nothing else would end a wait for news.
 */
static bool may_outlive_client(const struct session *session)
{
    return session_config(session)->queue_target_ns == 0 &&
           !exchange_awaits_news(&session->first->exchange);
}

enum session_result http1_probe(struct session *session)
{
    struct connection *connection = session->connection;

    if (!connection_input_has_ended(connection) || may_outlive_client(session))
        return SESSION_STUCK;
    if (session->probe == PROBE_UNNEEDED)
        session->probe =
            exchange_note_hangup(&session->first->exchange) ? PROBE_DUE : PROBE_SCHEDULED;
    if (session->probe == PROBE_SCHEDULED)
        return SESSION_STUCK;
    if (connection_peer_is_gone(connection))
        return session_close(session, CLOSE_BROKEN);
    if (!session->is_watched)
        connection_watch_peer(connection);
    session->is_watched = true;
    return session->probe == PROBE_DUE ? send_early(session) : SESSION_STUCK;
}
