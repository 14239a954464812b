/* A chat room over server-sent events and WebSocket, on any number of workers.
 *
 *     tpoold --handler chat.so --set log=chat.log -w 3
 *     curl -N localhost:8080/events
 *     curl -d hello localhost:8080/say
 *
 * A WebSocket to /socket does both. The workers share the room as a file of lines, and each
 * listener remembers how far it has read. An event stream that connects again, as after a reload,
 * goes on from there and misses nothing. A WebSocket hears what is said while it is open. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/uio.h>
#include <tpoold.h>
#include <unistd.h>

#define TOPIC "chat"
#define MAX_LINE_BYTES 1000

static int room = -1;

/* flock keeps out other workers, but not the threads that share this one's descriptor. */
static pthread_mutex_t write_lock = PTHREAD_MUTEX_INITIALIZER;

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

static bool starts_a_line(off_t offset)
{
    char before = 0;

    return offset == 0 || (pread(room, &before, 1, offset - 1) == 1 && before == '\n');
}

/* With the locks. No line may run into the part of another: what a crash left is ended first, and
 * what a full disk leaves is taken back. Returns 0 or an error number. */
static int append_line(const char *text, size_t size)
{
    static char line_end[] = "\n";
    off_t end = lseek(room, 0, SEEK_END);
    size_t repair = starts_a_line(end) ? 0 : 1;
    struct iovec parts[] = {{line_end, repair}, {(void *)text, size}, {line_end, 1}};
    ssize_t written = writev(room, parts, 3);

    if (written == (ssize_t)(repair + size + 1))
        return 0;
    return written < 0 || ftruncate(room, end + (off_t)repair) != 0 ? errno : ENOSPC;
}

/* Returns 204, 400 or 507. */
static int say(tpoold_request_t *request)
{
    size_t size;
    const char *text = tpoold_body(request, &size);

    if (!is_line(text, size))
        return 400;
    pthread_mutex_lock(&write_lock);
    int error = flock(room, LOCK_EX) == 0 ? append_line(text, size) : errno;
    flock(room, LOCK_UN);
    pthread_mutex_unlock(&write_lock);

    if (error != 0) {
        tpoold_log(TPOOLD_ERROR, "chat: cannot store a line: %s", strerror(error));
        return 507;
    }
    tpoold_notify(tpoold_server(request), TOPIC);
    return 204;
}

enum progress {
    CAUGHT_UP,
    BEHIND,
    STUCK
};

/* Sends some of the lines that the listener has not had. */
static enum progress send_lines(tpoold_request_t *request, struct listener *listener)
{
    char lines[16 * MAX_LINE_BYTES];
    ssize_t size = pread(room, lines, sizeof(lines), listener->offset);
    const char *line = lines;

    for (const char *end; size > 0 && (end = memchr(line, '\n', lines + size - line));
         line = end + 1) {
        listener->offset += end + 1 - line;
        if (listener->is_websocket)
            tpoold_send_message(request, TPOOLD_TEXT, line, end - line);
        else
            tpoold_printf(request, "id: %lld\ndata: %.*s\n\n", (long long)listener->offset,
                          (int)(end - line), line);
    }
    if (size >= 0 && size < (ssize_t)sizeof(lines))
        return CAUGHT_UP;
    return line > lines ? BEHIND : STUCK;
}

/* False if the WebSocket has been closed. */
static bool take_message(tpoold_request_t *request)
{
    int status = tpoold_message_type(request) != TPOOLD_NO_MESSAGE ? say(request) : 204;

    if (status == 400)
        tpoold_close_websocket(request, 1008, "a message is one line of ASCII");
    else if (status == 507)
        tpoold_close_websocket(request, 1011, "the message could not be stored");
    return status == 204;
}

/* In a drain an event stream must end itself. The server closes a WebSocket, once the messages that
 * have arrived are said. */
static void serve_listener(tpoold_request_t *request, void *state)
{
    struct listener *listener = state;

    if (tpoold_cancelled(request) || !take_message(request))
        return;

    enum progress progress = send_lines(request, listener);
    if (progress == STUCK)
        tpoold_log(TPOOLD_ERROR, "chat: cannot read a line at %lld", (long long)listener->offset);
    else if (progress == BEHIND)
        tpoold_continue(request, serve_listener, state, 0);
    else if (listener->is_websocket || !tpoold_draining(tpoold_server(request)))
        tpoold_wait(request, TOPIC, serve_listener, state, 0);
}

/* The file's end may lie within a line that is being written. */
static off_t end_of_last_line(void)
{
    off_t offset = lseek(room, 0, SEEK_END);

    while (offset > 0 && !starts_a_line(offset))
        offset--;
    return offset;
}

/* An id is an offset. One that this file cannot have given is from an earlier file, so all of this
 * one is news. */
static off_t offset_after(const char *id)
{
    char *rest = NULL;
    off_t offset = strtoll(id, &rest, 10);

    return *rest == '\0' && offset > 0 && starts_a_line(offset) ? offset : 0;
}

/* A browser that reconnects gives the last id that it had. It gets one at once, with no event, or
 * it would have none to give until somebody spoke. */
static void join(tpoold_request_t *request, bool is_websocket)
{
    const char *last = is_websocket ? NULL : tpoold_header(request, "Last-Event-ID");
    struct listener *listener = tpoold_alloc(request, sizeof(*listener));

    if (listener == NULL)
        return;
    listener->offset = last != NULL && last[0] != '\0' ? offset_after(last) : end_of_last_line();
    listener->is_websocket = is_websocket;
    if (!is_websocket)
        tpoold_printf(request, "id: %lld\n\n", (long long)listener->offset);
    serve_listener(request, listener);
}

static void events(tpoold_request_t *request)
{
    tpoold_add_header(request, "Content-Type", "text/event-stream");
    tpoold_add_header(request, "Cache-Control", "no-store");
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
    int status = say(request);

    if (status == 400)
        tpoold_error(request, status, "the body must be one line of ASCII");
    else if (status == 507)
        tpoold_error(request, status, "the line could not be stored");
    else
        tpoold_set_status(request, status);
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
    {.method = "GET",
     .path = "/events",
     .handler = events,
     .summary = "the room, as server-sent events"},
    {.method = "GET",
     .path = "/socket",
     .handler = websocket,
     .flags = TPOOLD_WEBSOCKET,
     .summary = "the room, both ways",
     .max_body = MAX_LINE_BYTES},
    {.method = "POST",
     .path = "/say",
     .handler = post,
     .summary = "says the body",
     .max_body = MAX_LINE_BYTES},
    TPOOLD_ROUTES_END,
};

TPOOLD_MODULE(.routes = routes, .start = open_room, .stop = close_room);
