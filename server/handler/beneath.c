/* Opening a client's path beneath a folder. The kernel is given one name at a time, and never
 * follows a link or "..", so no rename can lead the walk outside. openat2 would do it in one call,
 * but systemd's RestrictSUIDSGID=, which DynamicUser= implies, forbids that. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <tpoold.h>
#include <unistd.h>

#include "server/handler/guard.h"

#define MAX_LINKS 40 /* as in the kernel */

struct walk {
    int top;
    int folder; /* where it has got to */
    int links;
    size_t done; /* the start of `path`, whose names are all real folders */
    char path[PATH_MAX];
};

enum progress {
    WALK_FAILED = -1, /* with errno; a descriptor ends it too */
    WALK_GOES_ON = -2,
};

static int fail(int error)
{
    errno = error;
    return WALK_FAILED;
}

static void move_to(struct walk *walk, int folder, size_t done)
{
    int error = errno;

    if (walk->folder != walk->top)
        close(walk->folder);
    walk->folder = folder;
    walk->done = done;
    errno = error;
}

/* Puts `text` in the place of the path's bytes from `start` to `end`. */
static int splice_path(struct walk *walk, size_t start, size_t end, struct span text)
{
    size_t rest = strlen(walk->path + end) + 1;

    if (start + text.size + rest > sizeof(walk->path))
        return fail(ENAMETOOLONG);
    memmove(walk->path + start + text.size, walk->path + end, rest);
    memcpy(walk->path + start, text.data, text.size);
    return WALK_GOES_ON;
}

/* For a link's "..", which ends at `end`: drops the name before it, and walks again. */
static int go_up(struct walk *walk, size_t end)
{
    if (walk->done == 0)
        return fail(EXDEV);

    const char *slash = memrchr(walk->path, '/', walk->done - 1);
    move_to(walk, walk->top, 0);
    return splice_path(walk, slash != NULL ? (size_t)(slash + 1 - walk->path) : 0, end, SPAN(""));
}

/* Fails with `otherwise` if the name is no link. */
static int follow_link(struct walk *walk, const char *name, int otherwise)
{
    char target[PATH_MAX];
    ssize_t size = readlinkat(walk->folder, name, target, sizeof(target));

    if (size <= 0)
        return fail(otherwise);
    if (target[0] == '/')
        return fail(EXDEV);
    if (++walk->links > MAX_LINKS)
        return fail(ELOOP);
    return splice_path(walk, walk->done, walk->done + strlen(name),
                       (struct span){target, (size_t)size});
}

/* With O_PATH alone, O_NOFOLLOW opens a link instead of failing. */
static bool has_opened_link(int fd, int flags)
{
    struct stat facts;

    return (flags & (O_PATH | O_DIRECTORY)) == O_PATH && fstat(fd, &facts) == 0 &&
           S_ISLNK(facts.st_mode);
}

static int open_name(struct walk *walk, const char *name, int flags)
{
    int fd = openat(walk->folder, name, flags | O_NOFOLLOW | O_CLOEXEC, DEFFILEMODE);

    if ((flags & O_NOFOLLOW) != 0)
        return fd;
    if (fd >= 0 && has_opened_link(fd, flags)) {
        close(fd);
        return follow_link(walk, name, ELOOP);
    }
    return fd < 0 && (errno == ELOOP || errno == ENOTDIR) ? follow_link(walk, name, errno) : fd;
}

static int take_name(struct walk *walk, int flags)
{
    const char *start = walk->path + walk->done;
    struct span next = {start, strcspn(start, "/")};
    bool is_last = start[next.size] == '\0';
    size_t end = walk->done + next.size + !is_last;
    char name[NAME_MAX + 1];

    if (*start == '\0')
        return open_name(walk, ".", flags);
    if (next.size == 0 || span_equals(next, SPAN(".")))
        return splice_path(walk, walk->done, end, SPAN(""));
    if (span_equals(next, SPAN("..")))
        return go_up(walk, end);
    if (next.size > NAME_MAX)
        return fail(ENAMETOOLONG);

    *span_put(name, next) = '\0';
    int fd = open_name(walk, name, is_last ? flags : O_PATH | O_DIRECTORY);
    if (is_last || fd < 0)
        return fd;
    move_to(walk, fd, end);
    return WALK_GOES_ON;
}

/* Any other spelling of a file would get past a check of its path. */
static bool is_plain(struct span path)
{
    while (path.size > 0) {
        struct span name = span_cut(&path, '/');

        if (name.size == 0 || span_equals(name, SPAN(".")) || span_equals(name, SPAN("..")))
            return false;
    }
    return true;
}

int tpoold_open_beneath(int folder, const char *path, int flags)
{
    struct walk walk;
    int result = WALK_GOES_ON;

    if (path == NULL)
        return fail(EFAULT);
    path = request_relative_path(guard_request(), path);
    if (!is_plain(span_of(path)))
        return fail(EXDEV);
    if (memccpy(walk.path, path, '\0', sizeof(walk.path)) == NULL)
        return fail(ENAMETOOLONG);

    walk.top = walk.folder = folder;
    walk.links = 0;
    walk.done = 0;
    while (result == WALK_GOES_ON)
        result = take_name(&walk, flags | O_NONBLOCK | O_NOCTTY);
    move_to(&walk, folder, 0);
    return result;
}
