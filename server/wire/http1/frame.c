/* The one encoder of HTTP/1 replies. Any thread may call it. */
#include "server/wire/http1/session.h"

#include "proto/http_reply.h"
#include "server/base/macros.h"

/* A body up to this size is copied behind its head, which makes it one part. */
#define COPY_BYTES ((size_t)4096)

#define HEAD_BYTES \
    (HTTP_STATUS_LINE_MAX + sizeof("Date: \r\n") + HTTP_DATE_BYTES + HTTP_FRAMING_MAX + 2)
#define CHUNK_BYTES (HTTP_CHUNK_SIZE_MAX + sizeof("\r\n" HTTP_LAST_CHUNK))

/* It is neither a status line nor a chunk's size. */
#define GARBAGE "?\x7f~this is not HTTP~\x7f?\r\n\r\n"

static char *put_hints(char *out, const struct reply *reply)
{
    return span_put(span_put(http_put_status_line(out, 103), buffer_span(&reply->hints)),
                    SPAN("\r\n"));
}

static struct http_framing choose_framing(const struct reply *reply, struct frame_terms terms)
{
    struct http_framing framing = {
        .length = reply->length,
        .keep_alive =
            (terms.keep_alive && reply->ending != REPLY_CLOSE) || reply_is_websocket(reply),
        .minor_version = terms.minor_version,
    };

    if (framing.length >= 0 || !http_status_has_body(reply->status))
        return framing;
    if (terms.minor_version > 0)
        framing.chunked = true;
    else if (reply_is_whole(reply) && !terms.is_head)
        framing.length = (int64_t)reply_size(reply); /* and its trailers are lost */
    else
        framing.keep_alive = false; /* HTTP/1.0 knows a body's end only by the close */
    return framing;
}

static char *put_head(char *out, struct frame *frame, const struct reply *reply,
                      struct frame_terms terms)
{
    struct http_framing framing = choose_framing(reply, terms);
    bool has_body = http_status_has_body(reply->status) && !terms.is_head;

    frame->chunked = framing.chunked && has_body;
    frame->delimited = framing.chunked || framing.length >= 0 || !has_body;
    frame->keep_alive = framing.keep_alive;

    out = http_put_status_line(out, reply->status);
    if (!reply->has_date)
        out = span_put(span_put(span_put(out, SPAN("Date: ")), wire_date()), SPAN("\r\n"));
    out = span_put(out, buffer_span(&reply->headers));
    return span_put(http_put_framing(out, framing), SPAN("\r\n"));
}

static char *put_chunk_end(char *out, const struct reply *reply)
{
    if (reply_size(reply) > 0)
        out = span_put(out, SPAN("\r\n"));
    if (reply_is_whole(reply))
        out = span_put(span_put(span_put(out, SPAN("0\r\n")), buffer_span(&reply->trailers)),
                       SPAN("\r\n"));
    return out;
}

static void add_part(struct frame *frame, struct span bytes)
{
    if (bytes.size > 0)
        frame->parts[frame->count++] = span_iovec(bytes);
    frame->size += bytes.size;
}

/* The messages that come with a 101 are for the WebSocket to send. */
bool frame_reply(struct frame *frame, const struct reply *reply, struct frame_terms terms,
                 struct buffer *bytes)
{
    size_t body_size = reply_is_websocket(reply) ? 0 : reply_size(reply);
    size_t bound = CHUNK_BYTES + sizeof(GARBAGE) + reply->trailers.size +
                   (body_size <= COPY_BYTES ? body_size : 0) +
                   (reply->has_head ? HEAD_BYTES + reply->headers.size : 0) +
                   (reply->hints.size > 0 ? HEAD_BYTES + reply->hints.size : 0);

    buffer_clear(bytes);
    char *start = buffer_reserve(bytes, bound);
    char *out = start;
    if (start == NULL)
        return false;

    if (reply->hints.size > 0 && terms.minor_version > 0)
        out = put_hints(out, reply);
    if (reply->has_head)
        out = put_head(out, frame, reply, terms);

    bool chunked = frame->chunked && reply->status != 0;
    if (chunked && body_size > 0)
        out = http_put_chunk_size(out, body_size);
    frame->body_at = (size_t)(out - start);
    frame->count = 0;
    frame->size = frame->sent = 0;
    if (body_size > COPY_BYTES) {
        add_part(frame, span_between(start, out));
        add_part(frame, buffer_span(&reply->body));
        add_part(frame, reply->borrowed);
        start = out;
    } else if (body_size > 0) {
        out = span_put(span_put(out, buffer_span(&reply->body)), reply->borrowed);
    }
    if (chunked)
        out = put_chunk_end(out, reply);
    if (reply->ending == REPLY_GARBLE)
        out = span_put(out, SPAN(GARBAGE));
    add_part(frame, span_between(start, out));
    return true;
}
