/* A program with a loop of its own, and a port that shows and changes its state: a room that is
 * heated towards a target.
 *
 *     cc -o embedded embedded.c $(pkg-config --cflags --libs libtpoold)
 *     ./embedded --http 127.0.0.1:8080
 *     curl localhost:8080/state
 *     curl -X PUT -d 25 localhost:8080/target
 *
 * The signals are the program's, and Ctrl-C ends its loop. */
#define _POSIX_C_SOURCE 200809L

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <tpoold.h>

#define TICK_NS 100000000
#define LOWEST 5
#define HIGHEST 35

/* Handlers run on the server's threads, beside the program's loop, so both take the lock. */
struct room {
    pthread_mutex_t lock;
    long temperature;
    long target;
};

static void show_state(tpoold_request_t *request)
{
    struct room *room = tpoold_context(tpoold_server(request));

    pthread_mutex_lock(&room->lock);
    long temperature = room->temperature;
    long target = room->target;
    pthread_mutex_unlock(&room->lock);

    tpoold_set_header(request, "Content-Type", "application/json");
    tpoold_printf(request, "{\"temperature\": %ld, \"target\": %ld}\n", temperature, target);
}

static void set_target(tpoold_request_t *request)
{
    struct room *room = tpoold_context(tpoold_server(request));
    char *end = NULL;
    long target = strtol(tpoold_body_text(request), &end, 10);

    if ((*end != '\0' && *end != '\n') || target < LOWEST || target > HIGHEST) {
        tpoold_error(request, 400, "the target is a whole number from %d to %d", LOWEST, HIGHEST);
        return;
    }
    pthread_mutex_lock(&room->lock);
    room->target = target;
    pthread_mutex_unlock(&room->lock);
    tpoold_set_status(request, 204);
}

static void log_line(void *context, enum tpoold_level level, const char *line)
{
    (void)context;
    (void)fprintf(stderr, "port: %s%s\n", level >= TPOOLD_WARN ? "trouble: " : "", line);
}

static const tpoold_route_t routes[] = {
    {.method = "GET", .path = "/state", .handler = show_state},
    {.method = "PUT", .path = "/target", .handler = set_target, .max_body = 16},
    TPOOLD_ROUTES_END,
};

static const tpoold_module_t module = {.routes = routes, .log = log_line};

static void tick(struct room *room)
{
    pthread_mutex_lock(&room->lock);
    if (room->temperature != room->target)
        room->temperature += room->temperature < room->target ? 1 : -1;
    pthread_mutex_unlock(&room->lock);
}

int main(int argc, char **argv)
{
    /* Static, as a handler that a stop has left running may use it after main returns. */
    static struct room room = {PTHREAD_MUTEX_INITIALIZER, .temperature = 20, .target = 20};
    static const char *const usual_flags[] = {"--http", "127.0.0.1:8080", NULL};
    const char *const *flags = argc > 1 ? (const char *const *)argv + 1 : usual_flags;
    char error[256];
    sigset_t stops;

    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);

    tpoold_server_t *server = tpoold_start(&module, flags, &room, error, sizeof(error));
    if (server == NULL) {
        (void)fprintf(stderr, "embedded: %s\n", error);
        return EXIT_FAILURE;
    }
    (void)printf("serving on port %d\n", tpoold_port(server, "http"));
    (void)fflush(stdout);

    while (sigtimedwait(&stops, NULL, &(struct timespec){.tv_nsec = TICK_NS}) < 0)
        tick(&room);
    return tpoold_stop(server) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
