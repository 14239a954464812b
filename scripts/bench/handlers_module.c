/* tpoold's side of the rows that need a module's handlers. */
#include <stdatomic.h>
#include <stdlib.h>
#include <tpoold.h>
#include <unistd.h>

#define TOPIC "news"

static useconds_t sleep_us;
static atomic_uint edition;

static void greet(tpoold_request_t *request)
{
    tpoold_print(request, "hello from tpoold\n");
}

static void sleep_and_greet(tpoold_request_t *request)
{
    usleep(sleep_us);
    greet(request);
}

static void send_news(tpoold_request_t *request, void *state)
{
    unsigned *sent = state;
    unsigned latest = edition;

    if (tpoold_cancelled(request))
        return;
    if (*sent != latest)
        tpoold_printf(request, "data: %u\n\n", latest);
    *sent = latest;
    tpoold_wait(request, TOPIC, send_news, sent, 0);
}

static void subscribe(tpoold_request_t *request)
{
    unsigned *sent = tpoold_alloc(request, sizeof(*sent));

    if (sent == NULL)
        return;
    *sent = edition;
    tpoold_set_status(request, 200);
    tpoold_add_header(request, "Content-Type", "text/event-stream");
    send_news(request, sent);
}

static void notify(tpoold_request_t *request)
{
    edition++;
    tpoold_notify(tpoold_server(request), TOPIC);
    greet(request);
}

static int read_settings(tpoold_server_t *server)
{
    const char *text = tpoold_setting(server, "sleep_us");

    sleep_us = text != NULL ? (useconds_t)strtoul(text, NULL, 10) : 0;
    return 0;
}

static const tpoold_route_t routes[] = {
    {.method = "GET", .path = "/", .handler = sleep_and_greet},
    {.method = "GET", .path = "/ordinary", .handler = greet},
    {.method = "GET", .path = "/plain", .handler = greet, .flags = TPOOLD_QUICK},
    {.method = "GET", .path = "/events", .handler = subscribe, .flags = TPOOLD_QUICK},
    {.method = "GET", .path = "/notify", .handler = notify, .flags = TPOOLD_QUICK},
    TPOOLD_ROUTES_END,
};

TPOOLD_MODULE(.routes = routes, .start = read_settings);
