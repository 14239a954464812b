/* Answering with a file: its status, validators and range, and then its bytes, a stretch in each
 * step. Only steps wait for the disk, and only they close the file, which can wait for it too.
 *
 * The last stretch is sent only if the file is still the one that the others came from. So the
 * bytes are copied: what sendfile has sent stays the file's own pages until the client reads them,
 * and changes with the file after every check. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/http_conditional.h"
#include "proto/http_reply.h"
#include "proto/media_type.h"
#include "server/base/clock.h"
#include "server/handler/builtin.h"
#include "server/handler/error.h"
#include "server/handler/failure.h"
#include "server/handler/step.h"

#define ETAG_BYTES (2 * (size_t)HTTP_NUMBER_MAX + sizeof("\"-\""))

/* Of bytes that come in whole blocks, but for the last. It guards against accidents only. */
struct checksum {
    uint64_t lanes[8];
};

#define BLOCK_BYTES sizeof(struct checksum)

struct version {
    uint64_t size;
    uint64_t modified_ns;
    uint64_t changed_ns;
};

/* Renaming the file, and rewriting it with its old time, change only its ctime. */
enum change {
    CHANGE_NONE,
    CHANGE_OF_CTIME,
    CHANGE_GROWTH,
    CHANGE_FATAL, /* the request has failed */
};

struct file_body {
    int fd;
    int open_error; /* if `fd` is -1 */
    bool is_whole;  /* whatever the request asks */

    struct version version; /* when the present reading began */

    /* The reply's part of it, and how far that has been read. */
    uint64_t start, end, at;
    struct checksum sum;

    /* Once a second reading has begun: the first one's last stretch, which is yet to be sent. */
    size_t withheld;
    struct checksum first_sum;
};

static uint64_t ns_of(struct timespec time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

static struct version version_of(const struct stat *facts)
{
    return (struct version){(uint64_t)facts->st_size, ns_of(facts->st_mtim), ns_of(facts->st_ctim)};
}

const char *tpoold_file_type(const char *name)
{
    return name != NULL ? media_type_of_file(span_of(name)) : MEDIA_TYPE_BINARY;
}

/* ---- The body ---- */

/* Each round is reversible, so two inputs that differ in one word never have one sum. */
static inline void add_block(struct checksum *sum, const char *block)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < ARRAY_SIZE(sum->lanes); i++) {
        uint64_t word;

        memcpy(&word, block + i * sizeof(word), sizeof(word));
        word = (word ^ sum->lanes[i]) * UINT64_C(0x9e3779b97f4a7c15);
        sum->lanes[i] = word << 29 | word >> 35;
    }
}

static struct checksum add_bytes(struct checksum sum, struct span bytes)
{
    char last[BLOCK_BYTES] = {0};

    for (; bytes.size >= BLOCK_BYTES; bytes = span_after(bytes, BLOCK_BYTES))
        add_block(&sum, bytes.data);
    if (bytes.size > 0)
        add_block(&sum, memcpy(last, bytes.data, bytes.size));
    return sum;
}

static bool fail_to_read(tpoold_request_t *request, const char *cause)
{
    failure_blame(request, MISTAKE_FILE, "could not read its file (%s)", cause);
    return false;
}

/* Into the reply's body. A second reading ends with the same stretch as the first. */
static bool read_stretch(tpoold_request_t *request, struct file_body *file)
{
    struct buffer *body = reply_body(request);
    uint64_t stop = file->end - file->withheld;
    size_t most = reply_step_bytes(request) / BLOCK_BYTES * BLOCK_BYTES;
    size_t size = file->at < stop ? MIN(stop - file->at, most) : file->withheld;

    if (!buffer_grow_to(body, size)) {
        failure_set(request, FAILURE_MEMORY);
        return false;
    }
    while (body->size < size) {
        ssize_t count =
            pread(file->fd, body->data + body->size, size - body->size, (off_t)file->at);
        if (count <= 0)
            return fail_to_read(request, count == 0 ? "it has shrunk" : strerror(errno));
        body->size += (size_t)count;
        file->at += (size_t)count;
    }
    return true;
}

/* A write sets the times before it copies or adds to the size. Unlike a read or a stat, this waits
 * for the inode's lock, and so for a write that is under way. */
static void await_write(int fd)
{
    (void)lseek(fd, 0, SEEK_DATA);
}

/* An append that has only begun would look like a rewrite. */
static int stat_after_write(int fd, struct version old, struct stat *facts)
{
    if (fstat(fd, facts) != 0)
        return -1;

    struct version now = version_of(facts);
    if (now.size != old.size ||
        (now.modified_ns == old.modified_ns && now.changed_ns == old.changed_ns))
        return 0;
    await_write(fd);
    return fstat(fd, facts);
}

/* Since the last call, or since the head was made. */
static enum change find_change(tpoold_request_t *request, struct file_body *file)
{
    struct version old = file->version;
    struct stat facts;

    if (stat_after_write(file->fd, old, &facts) != 0) {
        fail_to_read(request, strerror(errno));
        return CHANGE_FATAL;
    }

    struct version now = file->version = version_of(&facts);
    if (now.size > old.size)
        return CHANGE_GROWTH;
    if (now.size == old.size && now.modified_ns == old.modified_ns)
        return now.changed_ns == old.changed_ns ? CHANGE_NONE : CHANGE_OF_CTIME;
    fail_to_read(request, now.size < old.size ? "it has shrunk" : "it was overwritten");
    return CHANGE_FATAL;
}

/* Only the bytes can tell a harmless change from a rewrite. So after one they are all read again,
 * and must be the same, with nothing but an append meanwhile. True if that reading begins. */
static bool end_reading(tpoold_request_t *request, struct file_body *file)
{
    struct buffer *body = &request->reply.body;
    enum change change = find_change(request, file);

    if (change == CHANGE_FATAL || (change == CHANGE_NONE && file->withheld == 0))
        return false;

    struct checksum sum = add_bytes(file->sum, buffer_span(body));
    if (file->withheld > 0) {
        if (change == CHANGE_OF_CTIME || memcmp(&sum, &file->first_sum, sizeof(sum)) != 0)
            fail_to_read(request, "it was overwritten");
        return false;
    }
    file->withheld = body->size;
    file->first_sum = sum;
    file->sum = (struct checksum){{0}};
    file->at = file->start;
    return true;
}

/* Leaves in the reply's body what may be sent of the stretch. True if another must be read. */
static bool judge_stretch(tpoold_request_t *request, struct file_body *file)
{
    if (file->at < file->end)
        file->sum = add_bytes(file->sum, buffer_span(&request->reply.body));
    else if (!end_reading(request, file))
        return false;
    if (file->withheld > 0)
        buffer_clear(&request->reply.body);
    return true;
}

/* A step whose state is a file_body in the request's memory, and which schedules itself until it
 * has closed the file. A failure withholds the step's bytes, so the client sees that the reply
 * falls short of its length. */
static void send_stretch(tpoold_request_t *request, void *state)
{
    struct file_body *file = state;

    if (file->at == file->end || tpoold_cancelled(request) || !read_stretch(request, file) ||
        !judge_stretch(request, file) || !tpoold_continue(request, send_stretch, file, 0))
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
        error_report(request, (struct problem){404, "not_found", "no such file"});
        break;
    case EACCES:
    case EPERM:
        error_report(request,
                     (struct problem){403, "forbidden", "the server may not read this file"});
        break;
    case EMFILE:
    case ENFILE:
    case ENOMEM:
    case EAGAIN:
        error_report(request,
                     (struct problem){503, "unavailable",
                                      "the server has no descriptor or memory for a file now"});
        tpoold_add_header(request, "Retry-After", "1");
        break;
    default:
        failure_blame(request, MISTAKE_FILE, "could not open its file (%s)", strerror(error));
    }
}

/* By ctime, which no program can set back. The inode tells apart two files that were renamed into
 * place within one tick of the clock. */
static void add_etag(tpoold_request_t *request, const struct stat *facts)
{
    char tag[ETAG_BYTES];
    char *out = span_put(tag, SPAN("\""));

    out = span_put(http_put_number(out, ns_of(facts->st_ctim) ^ facts->st_ino << 32), SPAN("-"));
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
        error_report(request,
                     (struct problem){412, "condition_failed",
                                      "the file does not meet the conditions of the request"});
    else if (selection.status == 416)
        error_report(request,
                     (struct problem){416, "bad_range", "the range lies outside the file"});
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
    if (!file->is_whole && is_the_resource(request))
        selection = select_bytes(request, facts);
    if (failure_noticed(request))
        return;
    tpoold_set_status(request, selection.status);
    if (!http_status_has_body(selection.status))
        return;
    tpoold_set_length(request, selection.size);
    if (request->input.head.is_head)
        return;

    file->version = version_of(facts);
    file->at = file->start = selection.offset;
    file->end = selection.offset + selection.size;
    await_write(file->fd); /* or the rest of one that `facts` already shows would pass unseen */
}

static void examine(tpoold_request_t *request, struct file_body *file)
{
    struct stat facts;

    if (file->fd < 0)
        answer_errno(request, file->open_error);
    else if (request->state.head_sent || reply_size(&request->reply) > 0)
        failure_blame(request, MISTAKE_LENGTH, "sent a file in a reply that has another body");
    else if (fstat(file->fd, &facts) != 0)
        answer_errno(request, errno);
    else if (!S_ISREG(facts.st_mode))
        answer_errno(request, ENOENT);
    else
        make_head(request, file, &facts);
}

/* Runs once the handler has returned, so that the order of its calls does not matter. */
static void begin(tpoold_request_t *request, void *state)
{
    struct file_body *file = state;

    if (!tpoold_cancelled(request))
        examine(request, file);
    if (file->fd >= 0)
        send_stretch(request, file);
}

static void send_file(tpoold_request_t *request, int fd, const char *type, bool is_whole)
{
    int error = errno;
    struct file_body *file = failure_noticed(request) ? NULL : tpoold_alloc(request, sizeof(*file));

    if (file == NULL || !step_follow(request, begin, file)) {
        if (fd >= 0)
            close(fd);
        return;
    }
    file->fd = fd;
    file->open_error = error;
    file->is_whole = is_whole;
    if (fd >= 0 && type != NULL)
        tpoold_set_header(request, "Content-Type", type);
}

void tpoold_send_file(tpoold_request_t *request, int fd, const char *type)
{
    send_file(request, fd, type, false);
}

void reply_send_whole_file(tpoold_request_t *request, int fd)
{
    send_file(request, fd, NULL, true);
}
