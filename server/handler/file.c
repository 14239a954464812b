/* Opening a client's path, and answering with a file: its status, validators and range, and then
 * its bytes, a stretch in each step. Only steps wait for the disk, and only they close the file,
 * which can wait for it too. */
#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "proto/http_conditional.h"
#include "proto/http_reply.h"
#include "proto/media_type.h"
#include "server/base/clock.h"
#include "server/handler/builtin.h"
#include "server/handler/failure.h"
#include "server/handler/step.h"

#define ETAG_BYTES (2 * (size_t)HTTP_NUMBER_MAX + sizeof("\"-\""))

/* The most that a step leaves in the page cache for the wire. */
#define CACHED_BYTES ((size_t)4 * 1024 * 1024)

/* Up to this, reading costs less than the further step that sendfile needs. */
#define SMALL_FILE_BYTES ((uint64_t)64 * 1024)

#define SAMPLE_BYTES ((size_t)1024)

/* The file as the reply's head describes it. */
struct file_version {
    struct timespec modified;
    uint64_t size;
    bool has_sample; /* from the first step that leaves bytes for another */
    uint64_t sample; /* a checksum of its two ends */
};

struct file_body {
    int fd;
    struct file_version version;

    /* What is still to be sent. */
    uint64_t offset;
    uint64_t size;
};

const char *tpoold_file_type(const char *name)
{
    return name != NULL ? media_type_of_file(span_of(name)) : MEDIA_TYPE_BINARY;
}

/* ---- The body ---- */

/* Any thread may be the first to need it. Relaxed: it guards no other memory. */
static int null_device(void)
{
    static atomic_int shared = -1;
    int fd = atomic_load_explicit(&shared, memory_order_relaxed);
    if (fd >= 0)
        return fd;

    int opened = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (opened < 0 || atomic_compare_exchange_strong(&shared, &fd, opened))
        return opened;
    close(opened);
    return fd;
}

/* Sending to /dev/null copies nothing, and unlike readahead it waits until the pages are there. The
 * last byte is kept back, for the step that closes the file. */
static size_t cache_stretch(tpoold_request_t *request, const struct file_body *file)
{
    off_t offset = (off_t)file->offset;
    ssize_t count = sendfile(null_device(), file->fd, &offset, MIN(file->size - 1, CACHED_BYTES));

    request->reply.file = (struct file_range){file->fd, file->offset, (size_t)MAX(count, 0)};
    return request->reply.file.size;
}

static size_t read_stretch(tpoold_request_t *request, const struct file_body *file)
{
    struct buffer *body = reply_body(request);
    size_t size = MIN(file->size, reply_step_bytes(request));

    if (!buffer_grow_to(body, size)) {
        failure_set(request, FAILURE_MEMORY);
        return 0;
    }
    while (body->size < size) {
        ssize_t count = pread(file->fd, body->data + body->size, size - body->size,
                              (off_t)(file->offset + body->size));
        if (count <= 0) {
            failure_blame(request, MISTAKE_FILE, "could not read its file (%s)",
                          count == 0 ? "it has shrunk" : strerror(errno));
            return 0;
        }
        body->size += (size_t)count;
    }
    return size;
}

/* Whatever stops sendfile, a read either gets past it or names the cause. */
static size_t add_stretch(tpoold_request_t *request, const struct file_body *file)
{
    if (request->input.file_fell_short) {
        failure_blame(request, MISTAKE_FILE, "could not read its file (it has shrunk)");
        return 0;
    }

    bool may_cache = request->input.wire_sends_files && file->size > SMALL_FILE_BYTES;
    size_t size = may_cache ? cache_stretch(request, file) : 0;
    return size > 0 ? size : read_stretch(request, file);
}

static uint32_t checksum_at(int fd, uint64_t offset, size_t size)
{
    Bytef bytes[SAMPLE_BYTES];
    ssize_t count = pread(fd, bytes, size, (off_t)offset);

    return (uint32_t)crc32_z(0, bytes, (size_t)MAX(count, 0));
}

static uint64_t sample_ends(const struct file_body *file)
{
    size_t size = MIN(file->version.size, SAMPLE_BYTES);

    return (uint64_t)checksum_at(file->fd, 0, size) << 32 |
           checksum_at(file->fd, file->version.size - size, size);
}

/* NULL if it is the same file, or a longer one. Appending changes its time too, so only the old
 * ends tell that from a larger file written over it. */
static const char *find_change(const struct file_body *file)
{
    const struct file_version *version = &file->version;
    struct stat now;

    if (fstat(file->fd, &now) != 0)
        return strerror(errno);
    if ((uint64_t)now.st_size < version->size)
        return "it has shrunk";

    bool is_same = (uint64_t)now.st_size > version->size
                       ? sample_ends(file) == version->sample
                       : now.st_mtim.tv_sec == version->modified.tv_sec &&
                             now.st_mtim.tv_nsec == version->modified.tv_nsec;
    return is_same ? NULL : "it was overwritten";
}

/* A failure in the last step withholds that step's bytes, so the client sees it. */
static void watch_version(tpoold_request_t *request, struct file_body *file)
{
    struct file_version *version = &file->version;
    const char *change = file->size == 0 && version->has_sample ? find_change(file) : NULL;

    if (change != NULL)
        failure_blame(request, MISTAKE_FILE, "could not read its file (%s)", change);
    if (file->size > 0 && !version->has_sample) {
        version->sample = sample_ends(file);
        version->has_sample = true;
    }
}

/* A step whose state is a file_body in the request's memory. It adds the next stretch to the reply,
 * and schedules itself until it has closed the file. The reply must have declared its length, and
 * is cut short of that if the file has been overwritten meanwhile. */
static void send_stretch(tpoold_request_t *request, void *state)
{
    struct file_body *file = state;
    size_t size = file->size > 0 && !tpoold_cancelled(request) ? add_stretch(request, file) : 0;

    file->offset += size;
    file->size -= size;
    if (size > 0)
        watch_version(request, file);
    if (size == 0 || file->size == 0 || !tpoold_continue(request, send_stretch, file, 0))
        close(file->fd);
}

/* ---- The head ---- */

/* A path that leads out of its folder looks like any other that leads nowhere. */
static void answer_errno(tpoold_request_t *request, int error)
{
    switch (error) {
    case ENOENT:
    case ENOTDIR:
    case EISDIR:
    case ENAMETOOLONG:
    case ELOOP:
    case EXDEV:
    case ENXIO:
        tpoold_error(request, 404, "no such file");
        break;
    case EACCES:
    case EPERM:
        tpoold_error(request, 403, "the server may not read this file");
        break;
    case EMFILE:
    case ENFILE:
    case ENOMEM:
    case EAGAIN:
        tpoold_error(request, 503, "the server cannot open a file now: %s", strerror(error));
        tpoold_add_header(request, "Retry-After", "1");
        break;
    default:
        failure_blame(request, MISTAKE_FILE, "could not open its file (%s)", strerror(error));
    }
}

/* The inode tells apart two files that were renamed into place within one tick of the clock. */
static void add_etag(tpoold_request_t *request, const struct stat *facts)
{
    uint64_t modified_ns =
        (uint64_t)facts->st_mtim.tv_sec * NS_PER_S + (uint64_t)facts->st_mtim.tv_nsec;
    char tag[ETAG_BYTES];
    char *out = span_put(tag, SPAN("\""));

    out = span_put(http_put_number(out, modified_ns ^ facts->st_ino << 32), SPAN("-"));
    out = span_put(http_put_number(out, (uint64_t)facts->st_size), SPAN("\""));
    reply_add_header(request, SPAN("ETag"), span_between(tag, out));
}

/* Adds those that the handler has not given. A date may not lie ahead (RFC 9110, 8.8.2.1). */
static struct http_resource add_validators(tpoold_request_t *request, const struct stat *facts,
                                           time_t now)
{
    struct http_resource resource = {.size = (uint64_t)facts->st_size, .serves_ranges = true};
    struct span given_date = reply_find_header(request, "Last-Modified");
    char date[HTTP_DATE_BYTES];

    if (given_date.data != NULL) {
        http_date_parse(given_date, now, &resource.modified);
    } else if (facts->st_mtime > 0) {
        resource.modified = MIN(facts->st_mtime, now);
        reply_add_header(request, SPAN("Last-Modified"),
                         span_between(date, http_put_date(date, resource.modified)));
    }
    if (reply_find_header(request, "ETag").data == NULL)
        add_etag(request, facts);
    resource.etag = reply_find_header(request, "ETag");
    return resource;
}

static struct http_selection select_bytes(tpoold_request_t *request, const struct stat *facts)
{
    time_t now = time(NULL);
    struct http_resource resource = add_validators(request, facts, now);
    struct http_selection selection =
        http_select(&resource, request_method(request), request_fields(request), now);
    char range[HTTP_CONTENT_RANGE_MAX];

    if (selection.status == 412)
        tpoold_error(request, 412, "the file does not meet the request's conditions");
    else if (selection.status == 416)
        tpoold_error(request, 416, "the range lies outside the file");
    else if (selection.status == 304)
        tpoold_set_header(request, "Content-Type", NULL);

    reply_add_header(request, SPAN("Accept-Ranges"), SPAN("bytes"));
    if (selection.status == 206 || selection.status == 416)
        reply_add_header(
            request, SPAN("Content-Range"),
            span_between(range, http_put_content_range(range, selection, resource.size)));
    return selection;
}

/* An error page, or the result of a POST, is not the resource that the conditions are about. */
static bool is_the_resource(const tpoold_request_t *request)
{
    return (request->reply.status == 0 || request->reply.status == 200) &&
           (request->input.head.is_head || span_equals(request_method(request), SPAN("GET")));
}

static void make_head(tpoold_request_t *request, struct file_body *file, const struct stat *facts)
{
    struct http_selection selection = {MAX(request->reply.status, 200), 0,
                                       (uint64_t)facts->st_size};

    reply_set_type(request, MEDIA_TYPE_BINARY);
    if (is_the_resource(request))
        selection = select_bytes(request, facts);
    tpoold_set_status(request, selection.status);
    if (request->state.gave_error || !http_status_has_body(selection.status))
        return;
    tpoold_set_length(request, selection.size);
    file->version =
        (struct file_version){.modified = facts->st_mtim, .size = (uint64_t)facts->st_size};
    file->offset = selection.offset;
    file->size = request->input.head.is_head ? 0 : selection.size;
}

static void examine(tpoold_request_t *request, struct file_body *file)
{
    struct stat facts;

    if (request->state.head_sent || reply_size(&request->reply) > 0)
        failure_blame(request, MISTAKE_LENGTH, "sent a file in a reply that has another body");
    else if (fstat(file->fd, &facts) != 0)
        answer_errno(request, errno);
    else if (!S_ISREG(facts.st_mode))
        answer_errno(request, ENOENT);
    else
        make_head(request, file, &facts);
}

/* Runs once the handler has returned, so that the order of its calls does not matter. */
static void begin(tpoold_request_t *request, void *file)
{
    if (!tpoold_cancelled(request) && !request->state.gave_error)
        examine(request, file);
    send_stretch(request, file);
}

void tpoold_send_file(tpoold_request_t *request, int fd, const char *type)
{
    if (fd < 0) {
        answer_errno(request, errno);
        return;
    }

    struct file_body *file = tpoold_alloc(request, sizeof(*file));
    if (file == NULL || !step_follow(request, begin, file)) {
        close(fd);
        return;
    }
    file->fd = fd;
    if (type != NULL)
        tpoold_set_header(request, "Content-Type", type);
}
