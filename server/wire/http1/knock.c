#include "server/wire/http1/knock.h"

static enum progress send_early(struct session *session)
{
    session->knock = KNOCK_SENT;
    if (session->is_in_chunks) {
        session->ahead = span_iovec(SPAN("0"));
    } else if (!exchange_has_sent_head(&session->first->exchange)) {
        session->ahead = span_iovec(SPAN("HTTP/1.1 "));
        session->early_bytes = session->ahead.iov_len;
    }
    return PROGRESS_MOVED;
}

/* Under --queue-target off a client may send and leave; but nothing else would end a wait for news.
 */
static bool may_outlive_client(const struct session *session)
{
    return session_config(session)->queue_target_ns == 0 &&
           !connection_has_failed(session->connection) &&
           !exchange_awaits_news(&session->first->exchange);
}

enum progress http1_knock(struct session *session)
{
    struct connection *connection = session->connection;

    if (!connection_input_has_ended(connection) || may_outlive_client(session))
        return PROGRESS_STUCK;
    if (http1_puts_off_leaving(session))
        session->knock = KNOCK_SCHEDULED;
    else if (session->knock == KNOCK_UNNEEDED)
        session->knock =
            exchange_note_hangup(&session->first->exchange) ? KNOCK_DUE : KNOCK_SCHEDULED;
    if (session->knock == KNOCK_SCHEDULED)
        return PROGRESS_STUCK;
    if (connection_peer_is_gone(connection))
        return session_close(session, CLOSE_BROKEN);
    if (!session->is_watched)
        connection_watch_peer(connection);
    session->is_watched = true;
    return session->knock == KNOCK_DUE ? send_early(session) : PROGRESS_STUCK;
}
