#include "server/stubs/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <tpoold.h>
#include <unistd.h>

#include "server/config/config.h"

/* Links are followed, so one that leads back up must end somewhere. */
#define MAX_DEPTH 16

int folder_read(int fd, size_t size, struct buffer *out)
{
    char *room = buffer_reserve(out, size + 1);
    size_t done = 0;
    ssize_t count = 1;

    while (room != NULL && done < size && (count = read(fd, room + done, size - done)) > 0)
        done += (size_t)count;
    out->size += done;

    int cause = room == NULL ? ENOMEM : errno;
    close(fd);
    errno = cause;
    return room != NULL && count >= 0 ? 0 : -1;
}

/* Closes `fd` unless it is a regular file. */
static int measure(int fd, size_t *size)
{
    struct stat facts;

    if (fd < 0)
        return -1;
    if (fstat(fd, &facts) == 0 && S_ISREG(facts.st_mode)) {
        *size = (size_t)facts.st_size;
        return fd;
    }
    close(fd);
    errno = EINVAL;
    return -1;
}

/* ---- The mappings. In a copy, each is its path, a NUL, its size and its text. ---- */

static int copy_file(const char *path, struct buffer *copy)
{
    size_t size = 0;
    int fd = measure(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), &size);
    if (fd < 0)
        return -1;

    buffer_append(copy, path, strlen(path) + 1);
    buffer_append(copy, &size, sizeof(size));

    size_t start = copy->size;
    if (folder_read(fd, size, copy) != 0 || copy->failed)
        return -1;
    size = copy->size - start;
    memcpy(copy->data + start - sizeof(size), &size, sizeof(size));
    return 0;
}

bool folder_next(struct span *copy, struct folder_file *file)
{
    if (copy->size == 0)
        return false;
    file->path = span_cut(copy, '\0').data;
    memcpy(&file->text.size, copy->data, sizeof(file->text.size));
    file->text.data = copy->data + sizeof(file->text.size);
    *copy = span_after(*copy, sizeof(file->text.size) + file->text.size);
    return true;
}

/* Hidden names are those of editors' locks, macOS's attributes and a ConfigMap's second copy. */
static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static int compare_names(const struct dirent **one, const struct dirent **other)
{
    return strcmp((*one)->d_name, (*other)->d_name);
}

static bool is_folder(const char *path, const struct dirent *entry)
{
    struct stat facts;

    return entry->d_type != DT_REG && stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

static int copy_tree(const char *path, unsigned depth, struct buffer *copy, struct error *error);

static int copy_entry(const char *folder, const struct dirent *entry, unsigned depth,
                      struct buffer *copy, struct error *error)
{
    const char *extension = strrchr(entry->d_name, '.');
    char path[PATH_MAX];

    if (snprintf(path, sizeof(path), "%s/%s", folder, entry->d_name) >= (int)sizeof(path))
        return error_set(error, "%s: a path in it is too long", folder);
    if (is_folder(path, entry))
        return copy_tree(path, depth + 1, copy, error);
    if (extension != NULL && strcasecmp(extension, ".json") == 0 && copy_file(path, copy) != 0)
        return error_set(error, "cannot read %s: %m", path);
    return 0;
}

static int copy_tree(const char *path, unsigned depth, struct buffer *copy, struct error *error)
{
    struct dirent **entries;
    int result = 0;

    if (depth > MAX_DEPTH)
        return error_set(error, "%s: folders nest more than %d deep", path, MAX_DEPTH);

    int count = scandir(path, &entries, is_visible, compare_names);
    if (count < 0)
        return error_set(error, "cannot read %s: %m", path);
    for (int i = 0; i < count; i++) {
        if (result == 0)
            result = copy_entry(path, entries[i], depth, copy, error);
        free(entries[i]);
    }
    free(entries);
    return result;
}

static const char *path_in(const struct config *config, const char *name, char path[PATH_MAX])
{
    size_t size = strlen(config->stubs);

    while (size > 0 && config->stubs[size - 1] == '/')
        size--;
    (void)snprintf(path, PATH_MAX, "%.*s/%s", (int)size, config->stubs, name);
    return path;
}

int folder_copy(const struct config *config, struct buffer *copy, struct error *error)
{
    char path[PATH_MAX];

    if (config->stubs == NULL)
        return 0;
    if (access(config->stubs, F_OK) != 0)
        return error_set(error, "--stubs %s: %m", config->stubs);
    if (access(path_in(config, "mappings", path), F_OK) == 0 || errno != ENOENT)
        return copy_tree(path, 0, copy, error);
    if (config->control)
        return 0;
    return error_set(error, "--stubs %s: it has no folder \"mappings\"; name the one that has",
                     config->stubs);
}

/* ---- The bodies ---- */

int folder_open_files(const struct config *config)
{
    char path[PATH_MAX];

    errno = ENOENT;
    if (config->stubs == NULL)
        return -1;
    return open(path_in(config, "__files", path), O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* Mappings spell one name as "a/b", "/a/b" and "./a//b". */
int folder_open_body(int files, struct span name, size_t *size)
{
    char path[PATH_MAX];
    char *end = path;

    errno = ENOENT;
    if (files < 0 || name.size >= sizeof(path) || span_contains(name, '\0'))
        return -1;
    while (name.data != NULL) {
        struct span segment = span_cut(&name, '/');

        if (segment.size > 0 && !span_equals(segment, SPAN(".")))
            end = span_put(span_put(end, end > path ? SPAN("/") : SPAN("")), segment);
    }
    *end = '\0';
    return measure(tpoold_open_beneath(files, path, O_RDONLY), size);
}
