#include "server/endpoints/endpoints.h"

#include <stdlib.h>

#include "proto/http_reply.h"
#include "server/base/macros.h"
#include "server/endpoints/httpbin/httpbin.h"
#include "server/endpoints/script/script.h"
#include "server/endpoints/shared/prefix.h"
#include "server/route/router.h"

#define ANY NULL

/* A route is QUICK only if it never waits, and its work does not grow with a body or a count.
 * It REFLECTS if anything that the client sent can reach its reply. */
enum {
    BELOW = TPOOLD_PREFIX,
    QUICK = TPOOLD_QUICK,
    REFLECTS = TPOOLD_SANDBOX,
    DECODES = ROUTE_DECODES_BODY,
};

/* clang-format off */
static const tpoold_route_t routes[] = {
    {ANY, "/", echo_body, QUICK | TPOOLD_WEBSOCKET,
     "the request's body; with none, a greeting"},
    {ANY, "/dump", echo_dump, QUICK | REFLECTS | ROUTE_RAW_BODY,
     "the request, byte for byte"},
    {"GET", "/websocket/echo", echo_websocket, QUICK | TPOOLD_WEBSOCKET,
     "a WebSocket that sends each message back; so is an upgrade on /"},
    {ANY, "/sleep", play_sleep, BELOW | TPOOLD_WEBSOCKET,
     "/D?status=200:70,503:30 holds a thread for D, asleep"},
    {ANY, "/burn", play_burn, BELOW | TPOOLD_WEBSOCKET,
     "/D?status=200:70,503:30 holds a thread for D of CPU time"},
    {ANY, "/delay", play_delay, BELOW | REFLECTS | DECODES,
     "/D describes the request after D, and holds no thread"},
    {ANY, "/status", play_status, BELOW | QUICK,
     "/CODE answers with it; /200:70,503:30 draws one by weight"},
    {ANY, "/unstable", play_unstable, QUICK,
     "?failure_rate=0.5&seed=1 answers 500 that often, and otherwise 200"},
    {ANY, "/fault/reset", play_reset, 0,
     "resets the connection"},
    {ANY, "/fault/close", play_close, 0,
     "closes the connection with no reply"},
    {ANY, "/fault/hang", play_hang, 0,
     "never answers"},
    {ANY, "/fault/truncate", play_truncate, 0,
     "closes the connection halfway through the body"},
    {ANY, "/fault/stream-reset", play_stream_reset, 0,
     "resets the HTTP/2 stream, and leaves the connection"},
    {ANY, "/fault/goaway", play_goaway, 0,
     "ends the HTTP/2 connection with GOAWAY and no reply"},
    {ANY, "/upload", upload_hash, TPOOLD_STREAM_BODY,
     "?rate=1M reads a body of any size, and gives its SHA-256", TPOOLD_UNLIMITED},
    {ANY, "/trailers", response_headers_trail, QUICK | REFLECTS,
     "?NAME=VALUE sends them after the body"},
    {ANY, "/early-hints", hints_send, REFLECTS,
     "?link=VALUE&delay=0 sends a 103 before the reply"},
    {ANY, "/whoami", about_whoami, QUICK | REFLECTS,
     "instance, process, thread, connection and queue wait"},
    {"GET", "/hostname", about_hostname, QUICK,
     "--name, or else the machine's name"},
    {"GET", "/help", about_help, 0,
     "this list"},

    {"GET", "/get", inspect_get, QUICK | REFLECTS,
     "the request as JSON: args, headers, origin, url"},
    {"HEAD", "/head", inspect_get, QUICK | REFLECTS,
     "the head of what /get answers"},
    {"POST", "/post", inspect_body, REFLECTS | DECODES,
     "as /get, with the body: data, files, form, json"},
    {"PUT", "/put", inspect_body, REFLECTS | DECODES,
     "as /post"},
    {"PATCH", "/patch", inspect_body, REFLECTS | DECODES,
     "as /post"},
    {"DELETE", "/delete", inspect_body, REFLECTS | DECODES,
     "as /post"},
    {ANY, "/anything", inspect_anything, BELOW | REFLECTS | DECODES,
     "as /post, with the method; also any path below"},
    {"GET", "/headers", inspect_headers, QUICK | REFLECTS,
     "the request's headers"},
    {"GET", "/ip", inspect_ip, QUICK | REFLECTS,
     "the client's address"},
    {"GET", "/user-agent", inspect_user_agent, QUICK | REFLECTS,
     "the request's User-Agent"},

    {"GET", "/bytes", bytes_random, BELOW | QUICK,
     "/N?seed=1 sends N random bytes"},
    {"GET", "/stream-bytes", bytes_chunked, BELOW,
     "/N?seed=1&chunk_size=10240 sends them in chunks"},
    {"GET", "/stream", inspect_stream, BELOW | REFLECTS,
     "/N sends N lines of JSON"},
    {"GET", "/sse", events_stream, 0,
     "?count=10&duration=5&delay=0 sends server-sent events"},
    {"GET", "/drip", bytes_drip, 0,
     "?numbytes=10&duration=2&delay=0&code=200 sends bytes slowly"},
    {"GET", "/range", bytes_range, BELOW,
     "/N?duration=0&chunk_size=10240 sends N letters, or the Range asked for"},

    {"GET", "/redirect", redirect_chain, BELOW | QUICK | REFLECTS,
     "/N?absolute=false redirects N times, ending at /get"},
    {"GET", "/relative-redirect", redirect_relative, BELOW | QUICK,
     "/N does so with paths"},
    {"GET", "/absolute-redirect", redirect_absolute, BELOW | QUICK | REFLECTS,
     "/N does so with whole URLs"},
    {ANY, "/redirect-to", redirect_to, REFLECTS | DECODES,
     "?url=/get&status_code=302 redirects there"},

    {"GET", "/cookies", cookies_show, QUICK | REFLECTS,
     "the request's cookies"},
    {"GET", "/cookies/set", cookies_set, BELOW | QUICK | REFLECTS,
     "?NAME=VALUE or /NAME/VALUE sets cookies"},
    {"GET", "/cookies/delete", cookies_delete, QUICK | REFLECTS,
     "?NAME deletes cookies"},
    {ANY, "/basic-auth", auth_basic, BELOW | QUICK | REFLECTS,
     "/USER/PASSWORD answers 401 without them"},
    {ANY, "/hidden-basic-auth", auth_hidden_basic, BELOW | QUICK | REFLECTS,
     "/USER/PASSWORD answers 404 without them"},
    {ANY, "/digest-auth", digest_check, BELOW | REFLECTS,
     "/QOP/USER/PASSWORD/ALGORITHM/STALE_AFTER answers 401 without them"},
    {ANY, "/bearer", auth_bearer, QUICK | REFLECTS,
     "answers 401 without a bearer token"},

    {"GET", "/cache", cache_reply, BELOW | QUICK | REFLECTS,
     "answers 304 to a conditional request; /SECONDS sets max-age"},
    {ANY, "/etag", cache_etag, BELOW | QUICK | REFLECTS,
     "/TAG obeys If-None-Match and If-Match"},
    {ANY, "/response-headers", response_headers_set, QUICK | REFLECTS,
     "?NAME=VALUE sets the reply's headers"},

    {"GET", "/gzip", inspect_gzip, REFLECTS,
     "JSON in the gzip coding"},
    {"GET", "/deflate", inspect_deflate, REFLECTS,
     "JSON in the deflate coding"},
    {"GET", "/base64", samples_base64, BELOW | QUICK | REFLECTS,
     "/VALUE decodes it"},
    {"GET", "/base64/decode", samples_base64, BELOW | QUICK | REFLECTS,
     "/VALUE does the same"},
    {"GET", "/base64/encode", samples_base64_encode, BELOW | QUICK | REFLECTS,
     "/VALUE encodes it"},
    {"GET", "/uuid", samples_uuid, QUICK,
     "a random UUID"},
    {"GET", "/json", samples_json, QUICK,
     "a JSON document"},
    {"GET", "/xml", samples_xml, QUICK,
     "an XML document"},
    {"GET", "/html", samples_html, QUICK,
     "an HTML page"},
    {"GET", "/encoding/utf8", samples_utf8, QUICK,
     "a page in many scripts"},
    {"GET", "/image", image_negotiate, QUICK,
     "a picture, in the format that Accept prefers"},
    {"GET", "/image/png", image_png, QUICK,
     "the picture as PNG"},
    {"GET", "/image/svg", image_svg, QUICK,
     "the picture as SVG"},
    {"GET", "/links", samples_links, BELOW,
     "/N is N pages that link to each other"},
    {"GET", "/forms/post", samples_form, QUICK,
     "a form that goes to /post"},
    {"GET", "/robots.txt", samples_robots, QUICK,
     "rules that forbid /deny"},
    {"GET", "/deny", samples_deny, QUICK,
     "a page that crawlers should not reach"},
};
/* clang-format on */

/* One that is named for its method, or that opens a WebSocket, makes sense for no other. */
static bool suits_any_method(const tpoold_route_t *route)
{
    return route->method != NULL && strcmp(route->method, "GET") == 0 &&
           route->handler != inspect_get && route->handler != echo_websocket;
}

/* Copies `route` to `copy`, with its path in `text`. Returns the end of that. */
static char *put_route(tpoold_route_t *copy, const tpoold_route_t *route, char *text,
                       struct span prefix, const char *path)
{
    *copy = *route;
    copy->path = text;
    if (suits_any_method(route))
        copy->flags |= ROUTE_TARGET_OF_ANY;
    return stpcpy(span_put(text, prefix), path) + 1;
}

tpoold_route_t *endpoints_routes(const struct config *config)
{
    struct span prefix = prefix_of(config);
    size_t count = ARRAY_SIZE(routes) + 2; /* with the bare prefix, and the end */
    size_t text_size = count * (prefix.size + 1);

    for (size_t i = 0; i < ARRAY_SIZE(routes); i++)
        text_size += strlen(routes[i].path);
    tpoold_route_t *table = calloc(1, count * sizeof(*table) + text_size);
    if (table == NULL)
        return NULL;

    tpoold_route_t *next = table;
    char *text = (char *)(table + count);
    if (prefix.size > 0) /* "/api" is the root, as "/api/" is */
        text = put_route(next++, &routes[0], text, prefix, "");
    for (size_t i = 0; i < ARRAY_SIZE(routes); i++)
        text = put_route(next++, &routes[i], text, prefix, routes[i].path);
    return table;
}
