#include "server/handler/file_body.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "server/handler/builtin.h"
#include "server/handler/failure.h"

/* The most that a step leaves in the page cache for the wire, and the most that it reads. */
#define CACHED_BYTES ((size_t)4 * 1024 * 1024)
#define READ_BYTES ((size_t)256 * 1024)

/* Up to this, reading costs less than the further step that sendfile needs. */
#define SMALL_FILE_BYTES ((uint64_t)64 * 1024)

#define SAMPLE_BYTES ((size_t)1024)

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

/* Downloads take small stretches once half the budget is spent, so that they never exhaust it. */
static size_t read_size(const struct buffer *body)
{
    bool has_room = budget_used(body->budget) + READ_BYTES <= budget_limit(body->budget) / 2;
    return has_room ? READ_BYTES : MAX(MIN(body->capacity, READ_BYTES), BUDGET_SMALL_BYTES);
}

static size_t read_stretch(tpoold_request_t *request, const struct file_body *file)
{
    struct buffer *body = reply_body(request);
    size_t size = MIN(file->size, read_size(body));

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

void file_body_step(tpoold_request_t *request, void *state)
{
    struct file_body *file = state;
    size_t size = file->size > 0 && !tpoold_cancelled(request) ? add_stretch(request, file) : 0;

    file->offset += size;
    file->size -= size;
    if (size > 0)
        watch_version(request, file);
    if (size == 0 || file->size == 0 || !tpoold_continue(request, file_body_step, file, 0))
        close(file->fd);
}
