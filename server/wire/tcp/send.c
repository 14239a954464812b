/* Sends a reply as its handler wrote it, or a refusal in the module's words. */
#include "server/wire/tcp/session.h"

/* Sends what is left of the output in hand, and says how many bytes that was. */
static enum progress send_rest(struct tcp_session *session, struct span first, struct span second,
                               size_t *count)
{
    size_t skipped = MIN(session->sent, first.size);
    struct iovec parts[] = {span_iovec(first), span_iovec(second)};

    if (skipped > 0)
        parts[0] = span_iovec(span_after(first, skipped));
    if (session->sent > skipped)
        parts[1] = span_iovec(span_after(second, session->sent - skipped));

    size_t size = parts[0].iov_len + parts[1].iov_len;
    int result = connection_send(session->connection, parts, ARRAY_SIZE(parts));
    if (result == IO_FAILED)
        return PROGRESS_CLOSED;
    *count = size - parts[0].iov_len - parts[1].iov_len;
    session->is_flushing = result != 0;
    session->sent = session->is_flushing ? session->sent + *count : 0;
    return session->is_flushing ? PROGRESS_STUCK : PROGRESS_MOVED;
}

/* A connection's last bytes are made anew for each attempt to send them. */
static enum progress send_refusal(struct tcp_session *session, const char *reason)
{
    const tpoold_module_t *module = tcp_module_of(session);
    char bytes[TPOOLD_REFUSAL_BYTES];
    size_t size = module->tcp_refusal != NULL ? module->tcp_refusal(reason, bytes) : 0;
    size_t count = 0;
    enum progress result =
        send_rest(session, (struct span){bytes, MIN(size, sizeof(bytes))}, SPAN(""), &count);

    if (result != PROGRESS_MOVED)
        return result;
    exchange_sent(session->exchange, 0);
    exchange_written(session->exchange);
    connection_linger(session->connection);
    return PROGRESS_CLOSED;
}

static enum progress send_reply(struct tcp_session *session, const struct reply *reply)
{
    struct exchange *exchange = session->exchange;
    size_t count = 0;
    enum progress result = send_rest(session, buffer_span(&reply->body), reply->borrowed, &count);

    if (result != PROGRESS_CLOSED)
        exchange_sent(exchange, count);
    if (result != PROGRESS_MOVED)
        return result;

    bool is_final = reply->is_last && reply->ending == REPLY_CLOSE;
    exchange_written(exchange);
    if (is_final) {
        connection_linger(session->connection);
        return PROGRESS_CLOSED;
    }
    if (exchange_is_done(exchange)) {
        session->exchange = NULL;
        exchange_detach(exchange);
    }
    return PROGRESS_MOVED;
}

static enum progress send_output(struct tcp_session *session, const struct reply *reply)
{
    struct exchange *exchange = session->exchange;
    const char *reason = exchange_failure_word(exchange);

    if (reason == NULL)
        return send_reply(session, reply);
    if (exchange_bytes_sent(exchange) == 0)
        return send_refusal(session, reason);

    /* Only a reset shows that a reply is unfinished. */
    exchange_written(exchange);
    return tcp_close(session, CLOSE_ABORTED);
}

enum progress tcp_send(struct tcp_session *session, const struct reply *reply)
{
    struct stats_gauges *gauges = session->connection->protocol->service->gauges;

    stats_mark_send(gauges);
    enum progress result = send_output(session, reply);
    stats_mark_send(gauges);
    return result;
}
