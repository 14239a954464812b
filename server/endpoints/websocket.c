/* /websocket/echo, and an upgrade on /: every message back. */
#include "proto/http_reply.h"
#include "server/endpoints/routes.h"
#include "server/handler/builtin.h"

static void send_back(tpoold_request_t *request, void *state)
{
    size_t size = 0;
    const void *message = tpoold_body(request, &size);

    if (tpoold_cancelled(request))
        return;
    tpoold_send_message(request, tpoold_message_type(request), message, size);
    tpoold_read(request, send_back, state);
}

/* A browser that offers subprotocols hangs up unless one is chosen, and an echo speaks any. */
static void choose_subprotocol(tpoold_request_t *request)
{
    struct span offered = request_header(request, "Sec-WebSocket-Protocol");
    struct span first;

    if (span_next_item(&offered, ',', &first) && http_is_field_name(first))
        reply_add_header(request, SPAN("Sec-WebSocket-Protocol"), first);
}

bool websocket_try_echo(tpoold_request_t *request)
{
    if (!tpoold_accept_websocket(request))
        return false;
    choose_subprotocol(request);
    tpoold_read(request, send_back, NULL);
    return true;
}

void websocket_echo(tpoold_request_t *request)
{
    if (websocket_try_echo(request))
        return;
    tpoold_error(request, 426,
                 "this path takes a WebSocket: a GET over HTTP/1.1 with \"Upgrade: websocket\" and "
                 "\"Connection: Upgrade\", which a proxy must pass on");
    tpoold_add_header(request, "Upgrade", "websocket");
}
