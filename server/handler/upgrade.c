#include "server/handler/upgrade.h"

#include <nettle/sha1.h>

#include "proto/base64.h"
#include "server/base/digest.h"
#include "server/config/config.h"
#include "server/handler/builtin.h"
#include "server/handler/failure.h"
#include "server/route/cors.h"

#define KEY_NAME SPAN("Sec-WebSocket-Key")
#define KEY_BYTES 16
#define KEY_TEXT_BYTES 24
#define PROOF_TEXT_BYTES 28

static bool is_key(struct span text)
{
    char room[KEY_TEXT_BYTES];
    struct span key;

    return text.size == sizeof(room) && base64_decode(room, text, &key) && key.size == KEY_BYTES;
}

const struct http_error *upgrade_check(const struct request_input *input)
{
    static const struct http_error other_version = {
        426, "the only Sec-WebSocket-Version supported is 13"};
    static const struct http_error bad_key = {
        400, "Sec-WebSocket-Key is missing, or is not 16 bytes in base64"};
    static const struct http_error other_origin = {
        403, "the page's Origin is not this Host, and --cors-origin does not name it"};
    const struct head *head = &input->head;

    if (!span_equals(head_find(head, SPAN("Sec-WebSocket-Version")), SPAN("13")))
        return &other_version;
    if (!is_key(head_find(head, KEY_NAME)))
        return &bad_key;
    if (!cors_allows_page(&input->router->config->cors_origins, head))
        return &other_origin;
    return NULL;
}

static void add_proof(tpoold_request_t *request)
{
    static const struct span suffix = SPAN_INIT("258EAFA5-E914-47DA-95CA-C5AB0DC85B11");
    struct span key = head_find(&request->input.head, KEY_NAME);
    struct sha1_ctx hash;
    uint8_t digest[SHA1_DIGEST_SIZE];
    char proof[PROOF_TEXT_BYTES];

    sha1_init(&hash);
    sha1_update(&hash, key.size, (const uint8_t *)key.data);
    sha1_update(&hash, suffix.size, (const uint8_t *)suffix.data);
    digest_finish(&nettle_sha1, &hash, digest);
    base64_encode(proof, (struct span){(const char *)digest, sizeof(digest)});
    reply_add_header(request, SPAN("Sec-WebSocket-Accept"), (struct span){proof, sizeof(proof)});
}

bool tpoold_accept_websocket(tpoold_request_t *request)
{
    if (!upgrade_is_asked(&request->input)) {
        if (request->input.head.asks_for_websocket && tpoold_server(request) != NULL)
            failure_warn(request, MISTAKE_UPGRADE,
                         "cannot accept a WebSocket, as its route lacks TPOOLD_WEBSOCKET");
        return false;
    }
    if (request->state.error != NULL)
        return false;

    if (request->reply.status != 0) {
        failure_blame(request, MISTAKE_LATE, "accepted a WebSocket after its reply had begun");
    } else {
        buffer_append_text(&request->reply.headers,
                           "Upgrade: websocket\r\nConnection: Upgrade\r\n");
        add_proof(request);
        request->reply.status = REPLY_UPGRADE;
    }
    return true;
}
