/* The folder of --stubs, which is only ever read. Any call may wait for the disk. */
#ifndef SERVER_STUBS_FOLDER_H
#define SERVER_STUBS_FOLDER_H

#include "server/base/buffer.h"
#include "server/base/error.h"

struct config;

/* Appends a copy of every mapping file, in the order of their paths, so that every worker loads the
 * same. Without --stubs there are none. */
int folder_copy(const struct config *config, struct buffer *copy, struct error *error);

struct folder_file {
    const char *path;
    struct span text;
};

/* Takes the first file off a copy. */
bool folder_next(struct span *copy, struct folder_file *file);

/* A descriptor of __files, or -1 with errno. */
int folder_open_files(const struct config *config);

/* Opens a regular file in __files, and gives its size. No name leads out of it. -1 with errno on
 * failure; `files` may be -1. */
int folder_open_body(int files, struct span name, size_t *size);

/* Appends the rest of a file, and closes it. -1 with errno on failure. */
int folder_read(int fd, size_t size, struct buffer *out);

#endif
