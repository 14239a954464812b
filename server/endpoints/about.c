/* Endpoints that tell of the server. */
#include <sys/utsname.h>
#include <unistd.h>

#include "server/base/clock.h"
#include "server/config/config.h"
#include "server/endpoints/endpoints.h"
#include "server/json/json.h"

static void write_tls(struct json *json, const struct peer_tls *tls)
{
    json_name(json, "tls");
    if (tls == NULL) {
        json_null(json);
        return;
    }
    json_open_object(json);
    json_text_member(json, "version", tls->version);
    json_text_member(json, "cipher", tls->cipher);
    json_text_member(json, "server_name", tls->server_name);
    json_text_member(json, "client_subject", tls->client_subject);
    json_close_object(json);
}

void about_whoami(tpoold_request_t *request)
{
    const struct peer *peer = request_peer(request);
    char host[INET6_ADDRSTRLEN];
    struct json json;

    json_begin(&json, request);
    json_text_member(&json, "name", request_config(request)->name);
    json_number_member(&json, "pid", (uint64_t)getpid());
    json_number_member(&json, "thread", (uint64_t)gettid());
    json_number_member(&json, "connection", peer->connection_id);
    json_number_member(&json, "request", request->input.number);
    json_text_member(&json, "peer", peer_host(peer, host));
    json_number_member(&json, "peer_port", peer_port(peer));
    json_number_member(&json, "queue_wait_us", request->input.queue_ns / NS_PER_US);
    write_tls(&json, peer->tls);
    json_end(&json);
}

void about_hostname(tpoold_request_t *request)
{
    const char *name = request_config(request)->name;
    struct utsname system;
    struct json json;

    uname(&system);
    json_begin(&json, request);
    json_text_member(&json, "hostname", name != NULL ? name : system.nodename);
    json_end(&json);
}

static void write_route(tpoold_request_t *request, const struct route *route)
{
    const char *method = route->method.size > 0 ? route->method.data : "any";

    if (route->summary != NULL)
        tpoold_printf(request, "%-7s %-19s %s\n", method, route->path.data, route->summary);
    else
        tpoold_printf(request, "%-7s %s\n", method, route->path.data);
}

static void write_routes(tpoold_request_t *request, const struct route_set *set, bool is_scripted)
{
    const struct route *route;

    /* A scripted set has copies of the probes. */
    for (size_t i = 0; (route = route_set_at(set, i)) != NULL; i++) {
        if ((route->target != NULL) == is_scripted)
            write_route(request, route);
    }
}

void about_help(tpoold_request_t *request)
{
    tpoold_print(request, "tpoold's endpoints. D is a duration: 250us, 20ms, 1.5s.\n\n");
    write_routes(request, request->input.sets.routes, true);
    write_routes(request, request->input.router->fixed, false);
}
