/* Writes FILE.gz beside each file of a tree, in parallel, and stops at the first error.
 *
 *   cc pool_gzip.c $(pkg-config --cflags --libs tpool zlib) && ./a.out FOLDER */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <tpool/tpool.h>
#include <unistd.h>
#include <zlib.h>

static tpool_group_t *group;
static atomic_bool has_failed;

/* The cancel drops the files that wait, and makes the next add fail, which ends the walk. */
static void fail(const char *path, int error)
{
    if (atomic_exchange(&has_failed, 1))
        return;
    (void)fprintf(stderr, "cannot compress %s: %s\n", path, strerror(error));
    tpool_group_cancel(group);
}

/* This and the next return 0 or an error number. */
static int copy(FILE *from, gzFile to)
{
    char block[65536];
    while (!feof(from)) {
        size_t size = fread(block, 1, sizeof(block), from);
        if (ferror(from) || gzfwrite(block, 1, size, to) != size)
            return errno;
    }
    return 0;
}

/* The copy is as private as its original, and never goes over a file that is there. */
static int write_gz(FILE *from, const char *path)
{
    char gz_path[PATH_MAX];
    struct stat original;
    if (snprintf(gz_path, sizeof(gz_path), "%s.gz", path) >= (int)sizeof(gz_path))
        return ENAMETOOLONG;
    if (fstat(fileno(from), &original) != 0)
        return errno;
    int fd = open(gz_path, O_WRONLY | O_CREAT | O_EXCL, original.st_mode & 0666);
    if (fd < 0)
        return errno;

    gzFile to = gzdopen(fd, "wb");
    int error = to != NULL ? copy(from, to) : ENOMEM;
    if ((to != NULL ? gzclose(to) : close(fd)) != 0 && error == 0)
        error = errno;
    if (error != 0)
        (void)remove(gz_path);
    return error;
}

static void compress_file(void *path)
{
    FILE *from = fopen(path, "rb");
    int error = from != NULL ? write_gz(from, path) : errno;
    if (from != NULL)
        (void)fclose(from);
    if (error != 0)
        fail(path, error);
    free(path);
}

static void free_path(tpool_task_t task, void *unused)
{
    (void)unused;
    free(task.arg);
}

/* The add waits while the pool is full, so the walk never runs far ahead. */
static int visit(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    if (kind == FTW_DNR || kind == FTW_NS) {
        fail(path, errno);
        return 1;
    }
    const char *suffix = strrchr(path + place->base, '.');
    if (!S_ISREG(status->st_mode) || (suffix != NULL && strcmp(suffix, ".gz") == 0))
        return 0;

    char *own_path = strdup(path);
    if (own_path != NULL && tpool_group_add(group, compress_file, own_path) == 0)
        return 0;
    fail(path, errno);
    free(own_path);
    return 1;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        (void)fprintf(stderr, "usage: %s FOLDER\n", argv[0]);
        return EXIT_FAILURE;
    }
    tpool_options_t options = TPOOL_OPTIONS_INIT;
    options.queue = 64;
    options.drop = free_path;
    tpool_t *pool = tpool_create(&options);
    group = pool != NULL ? tpool_group_new(pool) : NULL;
    if (group == NULL) {
        perror("tpool");
        return EXIT_FAILURE;
    }

    if (nftw(argv[1], visit, 16, FTW_PHYS) < 0)
        fail(argv[1], errno);
    tpool_group_wait(group, TPOOL_FOREVER);
    tpool_group_free(group);
    tpool_destroy(pool, 1);
    return has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
