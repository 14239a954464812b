/* Endpoints that tell of the server. */
#include <unistd.h>

#include "server/base/clock.h"
#include "server/config/config.h"
#include "server/endpoints/json.h"
#include "server/endpoints/routes.h"

static void write_text(struct json *json, const char *name, const char *text)
{
    json_name(json, name);
    if (text != NULL)
        json_bytes(json, span_of(text));
    else
        json_null(json);
}

static void write_number(struct json *json, const char *name, uint64_t number)
{
    json_name(json, name);
    json_number(json, number);
}

static void write_tls(struct json *json, const struct peer_tls *tls)
{
    json_name(json, "tls");
    if (tls == NULL) {
        json_null(json);
        return;
    }
    json_open_object(json);
    write_text(json, "version", tls->version);
    write_text(json, "cipher", tls->cipher);
    write_text(json, "server_name", tls->server_name);
    write_text(json, "client_subject", tls->client_subject);
    json_close_object(json);
}

void about_whoami(tpoold_request_t *request)
{
    const struct exchange_input *input = &request->input;
    char host[INET6_ADDRSTRLEN];
    struct json json;

    json_begin(&json, request);
    write_text(&json, "name", request_config(request)->name);
    write_number(&json, "pid", (uint64_t)getpid());
    write_number(&json, "thread", (uint64_t)gettid());
    write_number(&json, "connection", input->peer->connection_id);
    write_number(&json, "request", input->number);
    write_text(&json, "peer", peer_host(input->peer, host));
    write_number(&json, "peer_port", peer_port(input->peer));
    write_number(&json, "queue_wait_us", input->queue_ns / NS_PER_US);
    write_tls(&json, input->peer->tls);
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

void about_help(tpoold_request_t *request)
{
    const struct route *route;

    tpoold_print(request, "tpoold's endpoints. D is a duration: 250us, 20ms, 1.5s.\n\n");
    for (size_t i = 0; (route = router_route_at(request->input.router, i)) != NULL; i++)
        write_route(request, route);
}
