/* A file service for those who know a token. Files may have any size, and an upload replaces a file
 * only once it is whole and on the disk.
 *
 *     tpoold --handler files.so --set folder=/srv/files --set token=SECRET
 *     curl -H 'Authorization: Bearer SECRET' -T film.mp4 localhost:8080/files/
 *     curl -H 'Authorization: Bearer SECRET' -r 0-999 localhost:8080/files/film.mp4
 *
 * An upload obeys If-Match, If-None-Match and If-Unmodified-Since, also among writers that race.
 * One that breaks off leaves nothing to resume, so the tail of one (curl -C) is refused. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* for O_TMPFILE */
#endif
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <tpoold.h>
#include <unistd.h>

#define SCHEME "Bearer "
#define TAG_BYTES 128

/* Where an upload stands for a moment, under the folder's lock. */
#define WHOLE_UPLOAD ".upload-whole"

static int folder = -1;
static const char *token;
static tpoold_counter_t *stored_bytes;
static tpoold_gauge_t *uploads;

/* ---- The token ---- */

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

/* ---- Versions ---- */

/* A tag of our own, as an upload must compare the one that a download was given. The time of the
 * last change shows a file that another program has rewritten with its old size and date. */
static const char *tag_of(const struct stat *file, char tag[TAG_BYTES])
{
    (void)snprintf(tag, TAG_BYTES, "\"%jx-%jx-%jx.%lx-%jx.%lx\"", (uintmax_t)file->st_ino,
                   (uintmax_t)file->st_size, (uintmax_t)file->st_mtim.tv_sec, file->st_mtim.tv_nsec,
                   (uintmax_t)file->st_ctim.tv_sec, file->st_ctim.tv_nsec);
    return tag;
}

static void add_tag(tpoold_request_t *request, int fd)
{
    struct stat file;
    char tag[TAG_BYTES];

    if (fstat(fd, &file) == 0 && S_ISREG(file.st_mode))
        tpoold_add_header(request, "ETag", tag_of(&file, tag));
}

static bool lists_tag(const char *list, const char *tag, bool may_be_weak)
{
    for (const char *found = list; (found = strstr(found, tag)) != NULL; found++) {
        if (may_be_weak || found == list || found[-1] != '/')
            return true;
    }
    return strcmp(list, "*") == 0;
}

/* What is not a date in one of HTTP's three forms is no condition (RFC 9110, 13.1.4). */
static bool has_changed_since(const struct stat *file, const char *date)
{
    static const char *const forms[] = {"%a, %d %b %Y %T GMT", "%a, %d-%b-%y %T GMT",
                                        "%a %b %d %T %Y", NULL};
    struct tm parts = {0};

    for (const char *const *form = forms; *form != NULL; form++) {
        if (strptime(date, *form, &parts) != NULL)
            return file->st_mtime > timegm(&parts);
    }
    return false;
}

/* `file` is NULL if there is none. A list of tags may take several lines. */
static bool meets_conditions(tpoold_request_t *request, const struct stat *file)
{
    char tag[TAG_BYTES];
    const char *name = NULL;
    const char *value = NULL;
    bool must_match = false;
    bool matches = false;
    bool has_changed = false;

    for (size_t cursor = 0; tpoold_next_header(request, &cursor, &name, &value);) {
        if (strcasecmp(name, "If-Match") == 0) {
            must_match = true;
            matches |= file != NULL && lists_tag(value, tag_of(file, tag), false);
        } else if (file != NULL && strcasecmp(name, "If-Unmodified-Since") == 0) {
            has_changed |= has_changed_since(file, value);
        } else if (file != NULL && strcasecmp(name, "If-None-Match") == 0 &&
                   lists_tag(value, tag_of(file, tag), true)) {
            return false;
        }
    }
    return must_match ? matches : !has_changed;
}

/* ---- Downloads ---- */

static void download(tpoold_request_t *request)
{
    const char *name = tpoold_arg(request, "name");
    int fd = tpoold_open_beneath(folder, name, O_RDONLY);

    if (fd >= 0)
        add_tag(request, fd);
    tpoold_send_file(request, fd, tpoold_file_type(name));
}

/* ---- Uploads ---- */

struct upload {
    const char *name;
    int fd;
    uint64_t size;
};

static void fail_to_store(tpoold_request_t *request, const struct upload *upload)
{
    int error = errno;
    bool is_full = error == ENOSPC || error == EDQUOT;

    tpoold_log(TPOOLD_ERROR, "cannot store %s: %s", upload->name, strerror(error));
    tpoold_error(request, is_full ? 507 : 500, "cannot store it: %s", strerror(error));
}

/* False, with the reply made, if the upload may not take the place of what has its name now. */
static bool may_replace(tpoold_request_t *request, const struct upload *upload)
{
    struct stat file;
    bool exists = fstatat(folder, upload->name, &file, 0) == 0;

    if (!exists && errno != ENOENT)
        fail_to_store(request, upload);
    else if (exists && !S_ISREG(file.st_mode))
        tpoold_error(request, 409, "what has this name is not a file");
    else if (!meets_conditions(request, exists ? &file : NULL))
        tpoold_error(request, 412, "the file does not meet the request's conditions");
    else
        return !tpoold_cancelled(request); /* with no memory, a condition would read as "" */
    return false;
}

/* A part must never replace the whole (RFC 9110, 14.5). `curl -C -` names all of its file. */
static bool is_whole(tpoold_request_t *request, uint64_t size)
{
    const char *range = tpoold_header(request, "Content-Range");
    char all[64];

    (void)snprintf(all, sizeof(all), "bytes 0-%jd/%ju", (intmax_t)size - 1, (uintmax_t)size);
    if (range == NULL || strcasecmp(range, all) == 0)
        return true;
    tpoold_error(request, 400, "an upload cannot be resumed: send the whole file");
    return false;
}

/* Only a rename can replace a file, so the upload first gets a name. */
static bool rename_into_place(const struct upload *upload)
{
    char nameless[32];

    (void)snprintf(nameless, sizeof(nameless), "/proc/self/fd/%d", upload->fd);
    unlinkat(folder, WHOLE_UPLOAD, 0);
    return linkat(AT_FDCWD, nameless, folder, WHOLE_UPLOAD, AT_SYMLINK_FOLLOW) == 0 &&
           renameat(folder, WHOLE_UPLOAD, folder, upload->name) == 0;
}

/* The lock makes the conditions and the rename one act. It belongs to one opening of the folder, so
 * it keeps out other threads as well as other workers, and a crash releases it. */
static bool replace(tpoold_request_t *request, const struct upload *upload)
{
    int lock = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool is_replaced = false;

    if (lock < 0 || flock(lock, LOCK_EX) != 0) {
        fail_to_store(request, upload);
    } else if (may_replace(request, upload)) {
        is_replaced = rename_into_place(upload);
        if (is_replaced)
            add_tag(request, upload->fd);
        else
            fail_to_store(request, upload);
    }
    if (lock >= 0)
        close(lock);
    return is_replaced;
}

/* The kernel dates files by a clock that ticks every few ms, and reuses inodes. So two versions
 * could have one tag, were they not given the exact time. */
static bool date_and_sync(int fd)
{
    struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}};

    return clock_gettime(CLOCK_REALTIME, &times[1]) == 0 && futimens(fd, times) == 0 &&
           fsync(fd) == 0;
}

static void publish(tpoold_request_t *request, const struct upload *upload)
{
    if (!date_and_sync(upload->fd)) {
        fail_to_store(request, upload);
    } else if (replace(request, upload)) {
        if (fsync(folder) == 0)
            tpoold_set_status(request, 204);
        else
            fail_to_store(request, upload);
    }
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

static void receive(tpoold_request_t *request, void *state)
{
    struct upload *upload = state;
    size_t size = 0;
    const void *piece = tpoold_body(request, &size);

    if (!append(upload->fd, piece, size)) {
        fail_to_store(request, upload);
        return;
    }
    upload->size += size;
    tpoold_counter_add(stored_bytes, size);
    if (tpoold_read(request, receive, upload) || tpoold_cancelled(request))
        return;
    if (is_whole(request, upload->size))
        publish(request, upload);
}

static void end_upload(void *state)
{
    const struct upload *upload = state;

    if (upload->fd < 0)
        return;
    close(upload->fd);
    tpoold_gauge_add(uploads, -1);
}

/* What is sure to be refused at its end is refused at once, before the body is sent. */
static bool may_begin(tpoold_request_t *request, const struct upload *upload)
{
    const char *name = upload->name;
    const char *length = tpoold_header(request, "Content-Length");

    if (name[0] == '.' || strchr(name, '/') != NULL || strlen(name) > NAME_MAX) {
        tpoold_error(request, 400, "a name has no slash, no leading dot and at most 255 bytes");
        return false;
    }
    return (length == NULL || is_whole(request, strtoull(length, NULL, 10))) &&
           may_replace(request, upload);
}

/* The file has no name until it is whole, so even a crash leaves no part of it behind. */
static void begin_upload(tpoold_request_t *request)
{
    struct upload *upload = tpoold_alloc(request, sizeof(*upload));

    if (upload == NULL)
        return;
    *upload = (struct upload){.name = tpoold_arg(request, "name"), .fd = -1};
    tpoold_defer(request, end_upload, upload); /* if it fails, the upload may not begin */
    if (!may_begin(request, upload))
        return;
    upload->fd = openat(folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    if (upload->fd < 0) {
        fail_to_store(request, upload);
        return;
    }
    tpoold_gauge_add(uploads, 1);
    receive(request, upload);
}

/* ---- The module ---- */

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
     .handler = begin_upload,
     .flags = TPOOLD_STREAM_BODY,
     .max_body = TPOOLD_UNLIMITED},
    TPOOLD_ROUTES_END,
};

TPOOLD_MODULE(.routes = routes, .start = start, .stop = stop, .before = authenticate);
