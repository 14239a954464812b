#include "server/handler/message.h"

#include "proto/utf8.h"
#include "proto/websocket.h"
#include "server/handler/failure.h"

/* A message up to this size is copied behind its head, which makes it one part of a write. */
#define COPY_BYTES ((size_t)4096)

void message_show(struct tpoold_request *request, bool reads)
{
    struct request_state *state = &request->state;
    struct span *unread = &request->input.unread;
    struct message_prefix prefix = {0, TPOOLD_NO_MESSAGE};

    state->body = SPAN("");
    if (reads && unread->size > 0) {
        memcpy(&prefix, unread->data, sizeof(prefix));
        state->body = (struct span){unread->data + sizeof(prefix), prefix.size};
        *unread = span_after(*unread, prefix.size + MESSAGE_EXTRA_BYTES);
    }
    state->message_type = prefix.type;
    state->body_text = NULL;
}

enum tpoold_message_type tpoold_message_type(tpoold_request_t *request)
{
    return request->state.message_type;
}

/* Room for a frame after those that the reply has; NULL if none may follow them. */
static char *begin_frame(struct tpoold_request *request, size_t size)
{
    struct reply *reply = &request->reply;

    if (!reply_is_websocket(reply) || reply->has_close) {
        if (!request->state.cancelled)
            failure_blame(request, MISTAKE_CALL, "used a WebSocket that is not open");
        return NULL;
    }
    reply_copy_borrowed(reply);
    return failure_noticed(request) ? NULL : buffer_reserve(&reply->body, size);
}

static void end_frame(struct reply *reply, const char *end)
{
    reply->body.size = (size_t)(end - reply->body.data);
}

static const char *flaw_of(enum tpoold_message_type type, struct span bytes, bool is_known_text)
{
    if (type != TPOOLD_TEXT && type != TPOOLD_BINARY)
        return "is neither TPOOLD_TEXT nor TPOOLD_BINARY";
    if ((bytes.data == NULL && bytes.size > 0) || bytes.size > PTRDIFF_MAX)
        return "is NULL, or of an impossible size";
    if (type == TPOOLD_TEXT && !is_known_text && !utf8_is_valid(bytes))
        return "is TPOOLD_TEXT, and not UTF-8";
    return NULL;
}

/* A large message that goes back as it came needs no copy: it lasts until it has been written. */
void tpoold_send_message(tpoold_request_t *request, enum tpoold_message_type type, const void *data,
                         size_t size)
{
    const struct request_state *state = &request->state;
    struct reply *reply = &request->reply;
    struct span bytes = {data, size};
    bool is_received = data == state->body.data && size == state->body.size;
    bool borrows = is_received && size > COPY_BYTES;

    const char *flaw = flaw_of(type, bytes, is_received && state->message_type == TPOOLD_TEXT);
    if (flaw != NULL) {
        if (!state->cancelled)
            failure_blame(request, MISTAKE_CALL, "sent a message that %s", flaw);
        return;
    }

    char *out = begin_frame(request, WEBSOCKET_HEAD_MAX + (borrows ? 0 : size));
    if (out == NULL)
        return;
    out = websocket_put_head(out, type == TPOOLD_TEXT ? WEBSOCKET_TEXT : WEBSOCKET_BINARY, size);
    if (borrows)
        reply->borrowed = bytes;
    else if (size > 0)
        out = mempcpy(out, data, size);
    end_frame(reply, out);
}

void tpoold_close_websocket(tpoold_request_t *request, unsigned code, const char *reason)
{
    struct websocket_close close = {code, reason != NULL ? reason : ""};

    if (!websocket_is_close_code(code) || !utf8_is_valid(span_of(close.reason))) {
        failure_blame(request, MISTAKE_CALL,
                      "closed with code %u, which cannot be sent, or whose reason is not UTF-8",
                      code);
        return;
    }

    char *out = begin_frame(request, WEBSOCKET_CONTROL_FRAME_MAX);
    if (out == NULL)
        return;
    end_frame(&request->reply, websocket_put_close(out, close));
    request->reply.has_close = true;
}
