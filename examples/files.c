/* A file service for those who know a token. Files may have any size, and an upload replaces a file
 * only once it is whole and on the disk.
 *
 *     tpoold --handler files.so --set folder=/srv/files --set token=SECRET
 *     curl -H 'Authorization: Bearer SECRET' -T film.mp4 localhost:8080/files/
 *     curl -H 'Authorization: Bearer SECRET' -r 0-999 localhost:8080/files/film.mp4 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* for O_TMPFILE */
#endif
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <tpoold.h>
#include <unistd.h>

#define SCHEME "Bearer "

static int folder = -1;
static const char *token;
static tpoold_counter_t *stored_bytes;
static tpoold_gauge_t *uploads;

/* Its time does not show how much of a guess was right. */
static bool is_the_token(const char *guess)
{
    size_t size = strlen(token);
    unsigned char differences = 0;

    if (strlen(guess) != size)
        return false;
    for (size_t i = 0; i < size; i++)
        differences |= (unsigned char)(guess[i] ^ token[i]);
    return differences == 0;
}

static bool authenticate(tpoold_request_t *request)
{
    const char *given = tpoold_header(request, "Authorization");

    if (given != NULL && strncasecmp(given, SCHEME, strlen(SCHEME)) == 0 &&
        is_the_token(given + strlen(SCHEME)))
        return true;
    tpoold_error(request, 401, "this service needs its token");
    tpoold_add_header(request, "WWW-Authenticate", "Bearer");
    return false;
}

static void download(tpoold_request_t *request)
{
    const char *name = tpoold_arg(request, "name");

    tpoold_send_file(request, tpoold_open_beneath(folder, name, O_RDONLY), tpoold_file_type(name));
}

static bool append(int fd, const char *data, size_t size)
{
    while (size > 0) {
        ssize_t count = write(fd, data, size);
        if (count < 0)
            return false;
        data += count;
        size -= (size_t)count;
    }
    return true;
}

/* Only a rename can replace a file, so the upload first gets a name that no other thread uses. */
static bool publish(int fd, const char *name)
{
    char nameless[32];
    char hidden[32];

    (void)snprintf(nameless, sizeof(nameless), "/proc/self/fd/%d", fd);
    (void)snprintf(hidden, sizeof(hidden), ".upload-%d", (int)gettid());
    unlinkat(folder, hidden, 0);
    return fsync(fd) == 0 && linkat(AT_FDCWD, nameless, folder, hidden, AT_SYMLINK_FOLLOW) == 0 &&
           renameat(folder, hidden, folder, name) == 0 && fsync(folder) == 0;
}

static void fail_to_store(tpoold_request_t *request)
{
    int error = errno;

    tpoold_log(TPOOLD_ERROR, "cannot store %s: %s", tpoold_arg(request, "name"), strerror(error));
    tpoold_error(request, error == ENOSPC ? 507 : 500, "cannot store it: %s", strerror(error));
}

/* True if a step will follow. */
static bool store_piece(tpoold_request_t *request, tpoold_step_t *next, int *fd)
{
    size_t size = 0;
    const void *piece = tpoold_body(request, &size);

    if (!append(*fd, piece, size)) {
        fail_to_store(request);
        return false;
    }
    tpoold_counter_add(stored_bytes, size);
    if (tpoold_read(request, next, fd))
        return true;
    if (tpoold_cancelled(request))
        return false;
    if (publish(*fd, tpoold_arg(request, "name")))
        tpoold_set_status(request, 204);
    else
        fail_to_store(request);
    return false;
}

static void receive(tpoold_request_t *request, void *state)
{
    int *fd = state;

    if (store_piece(request, receive, fd))
        return;
    close(*fd);
    tpoold_gauge_add(uploads, -1);
}

/* The file has no name until it is whole, so even a crash leaves nothing behind. */
static void upload(tpoold_request_t *request)
{
    const char *name = tpoold_arg(request, "name");
    int *fd = tpoold_alloc(request, sizeof(*fd));

    if (tpoold_cancelled(request))
        return;
    if (name[0] == '.' || strchr(name, '/') != NULL || strlen(name) > NAME_MAX) {
        tpoold_error(request, 400, "a name has no slash, no leading dot and at most 255 bytes");
    } else if ((*fd = openat(folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666)) < 0) {
        fail_to_store(request);
    } else {
        tpoold_gauge_add(uploads, 1);
        receive(request, fd);
    }
}

static int start(tpoold_server_t *server)
{
    const char *path = tpoold_setting(server, "folder");

    token = tpoold_setting(server, "token");
    if (path == NULL || token == NULL || token[0] == '\0')
        return tpoold_fail("needs --set folder=PATH and --set token=SECRET");
    stored_bytes = tpoold_counter(server, "files_received_bytes_total", "Bytes of uploads.");
    uploads = tpoold_gauge(server, "files_uploads", "Uploads under way.");
    folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return folder >= 0 ? 0 : tpoold_fail("cannot open %s: %s", path, strerror(errno));
}

static void stop(tpoold_server_t *server)
{
    (void)server;
    close(folder);
}

static const tpoold_route_t routes[] = {
    {.method = "GET", .path = "/files/{name}", .handler = download, .flags = TPOOLD_SANDBOX},
    {.method = "PUT",
     .path = "/files/{name}",
     .handler = upload,
     .flags = TPOOLD_STREAM_BODY,
     .max_body = TPOOLD_UNLIMITED},
    TPOOLD_ROUTES_END,
};

TPOOLD_MODULE(.routes = routes, .start = start, .stop = stop, .before = authenticate);
