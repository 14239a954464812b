#include "server/stubs/expr/received.h"

#include "proto/cookie.h"
#include "proto/url.h"
#include "server/endpoints/shared/unpack.h"

struct span received_url_of(struct span target)
{
    if (target.size == 0 || target.data[0] == '/')
        return target;

    struct span rest = target;
    span_cut(&rest, '/');
    if (!span_take_prefix(&rest, SPAN("/")))
        return target;
    while (rest.size > 0 && rest.data[0] != '/' && rest.data[0] != '?')
        rest = span_after(rest, 1);
    return rest.size > 0 ? rest : SPAN("/");
}

struct subject *received_body(struct received *received, struct effort *effort)
{
    if (received->is_body_read || effort->failure != EFFORT_OK)
        return &received->body;

    struct unpacked unpacked =
        unpack(effort->arena, received->fields, received->body.text, received->unpack_limit);

    received->body.text = unpacked.body.size > 0 ? unpacked.body : (struct span){NULL, 0};
    received->is_body_too_large = unpacked.result == UNPACK_TOO_LARGE;
    received->is_body_read = unpacked.result != UNPACK_NO_MEMORY || effort_lack_memory(effort);
    return &received->body;
}

struct span received_host(const struct received *received)
{
    struct span authority = received->authority;
    return url_cut_host(&authority);
}

struct span received_usual_port(const struct received *received)
{
    return span_equals(received->scheme, SPAN("https")) ? SPAN("443") : SPAN("80");
}

struct span received_port(const struct received *received)
{
    struct span port = received->authority;

    url_cut_host(&port);
    return port.data != NULL ? port : received_usual_port(received);
}

struct span received_client(const struct received *received, struct effort *effort)
{
    char *room = effort_alloc(effort, INET6_ADDRSTRLEN);
    return room != NULL ? span_of(peer_host(received->peer, room)) : SPAN("");
}

struct span received_decode(struct span text, struct effort *effort)
{
    char *room = url_is_encoded(text) ? effort_alloc(effort, text.size) : NULL;
    return room != NULL ? (struct span){room, url_decode(room, text, URL_FORM)} : text;
}

struct span received_unquote(struct span value, struct effort *effort)
{
    char *room = effort_alloc(effort, value.size);
    return room != NULL ? (struct span){room, cookie_unquote(room, value)} : value;
}
