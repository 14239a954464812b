/* A chat room over server-sent events and WebSocket, on any number of workers.
 *
 *     tpoold --handler chat.so --set log=chat.log -w 3
 *     curl -N localhost:8080/events
 *     curl -d hello localhost:8080/say
 *
 * A WebSocket to /socket does both. The workers share the room as a file of lines, and each
 * listener remembers how far it has read. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <tpoold.h>
#include <unistd.h>

#define TOPIC "chat"
#define MAX_LINE_BYTES 1000

static int room = -1;

struct listener {
    off_t offset; /* of its next line */
    bool is_websocket;
};

/* Printable ASCII is text to every client, and cannot end an event early. */
static bool is_line(const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (text[i] < ' ' || text[i] > '~')
            return false;
    }
    return size > 0;
}

/* One write to a file that is open for appending keeps a line whole among other writers. */
static bool say(tpoold_request_t *request)
{
    static char line_end[] = "\n";
    size_t size;
    const char *text = tpoold_body(request, &size);
    struct iovec parts[] = {{(void *)text, size}, {line_end, 1}};

    if (!is_line(text, size) || writev(room, parts, 2) != (ssize_t)size + 1)
        return false;
    tpoold_notify(tpoold_server(request), TOPIC);
    return true;
}

/* Sends some of the lines that the listener has not had. True if there may be more. */
static bool send_lines(tpoold_request_t *request, struct listener *listener)
{
    char lines[16 * MAX_LINE_BYTES];
    ssize_t size = pread(room, lines, sizeof(lines), listener->offset);
    const char *end = NULL;

    for (const char *line = lines; size > 0 && (end = memchr(line, '\n', lines + size - line));
         line = end + 1) {
        listener->offset += end + 1 - line;
        if (listener->is_websocket)
            tpoold_send_message(request, TPOOLD_TEXT, line, end - line);
        else
            tpoold_printf(request, "id: %lld\ndata: %.*s\n\n", (long long)listener->offset,
                          (int)(end - line), line);
    }
    return size == sizeof(lines);
}

/* In a drain an event stream must end itself. The server closes a WebSocket, once the messages that
 * have arrived are said. */
static void serve_listener(tpoold_request_t *request, void *state)
{
    struct listener *listener = state;

    if (tpoold_cancelled(request))
        return;
    if (tpoold_message_type(request) != TPOOLD_NO_MESSAGE && !say(request))
        tpoold_close_websocket(request, 1008, "a message is one line of ASCII");
    else if (send_lines(request, listener))
        tpoold_continue(request, serve_listener, state, 0);
    else if (listener->is_websocket || !tpoold_draining(tpoold_server(request)))
        tpoold_wait(request, TOPIC, serve_listener, state, 0);
}

/* A browser that reconnects says which event it had last, and so misses none. */
static void join(tpoold_request_t *request, bool is_websocket)
{
    const char *last = tpoold_header(request, "Last-Event-ID");
    struct listener *listener = tpoold_alloc(request, sizeof(*listener));

    if (listener == NULL)
        return;
    listener->offset =
        last != NULL && !is_websocket ? strtoll(last, NULL, 10) : lseek(room, 0, SEEK_END);
    listener->is_websocket = is_websocket;
    serve_listener(request, listener);
}

static void events(tpoold_request_t *request)
{
    tpoold_set_status(request, 200);
    tpoold_add_header(request, "Content-Type", "text/event-stream");
    join(request, false);
}

static void websocket(tpoold_request_t *request)
{
    if (tpoold_accept_websocket(request))
        join(request, true);
    else
        tpoold_error(request, 400, "this path takes a WebSocket");
}

static void post(tpoold_request_t *request)
{
    if (say(request))
        tpoold_set_status(request, 204);
    else
        tpoold_error(request, 400, "the body must be one line of ASCII");
}

static int open_room(tpoold_server_t *server)
{
    const char *path = tpoold_setting(server, "log");

    if (path == NULL)
        return tpoold_fail("--set log=FILE names the room's file");
    room = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    return room < 0 ? tpoold_fail("cannot open %s: %s", path, strerror(errno)) : 0;
}

static void close_room(tpoold_server_t *server)
{
    (void)server;
    close(room);
}

static const tpoold_route_t routes[] = {
    {"GET", "/events", events, .summary = "the room, as server-sent events"},
    {"GET", "/socket", websocket, TPOOLD_WEBSOCKET, "the room, both ways", MAX_LINE_BYTES},
    {"POST", "/say", post, .summary = "says the body", .max_body = MAX_LINE_BYTES},
    TPOOLD_ROUTES_END,
};

TPOOLD_MODULE(.routes = routes, .start = open_room, .stop = close_room);
