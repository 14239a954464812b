/* The listening sockets of one configuration. Each set has descriptors of its own, so a socket
 * that two sets share stays open, with its backlog, until both have closed it. */
#ifndef SERVER_PROCESS_LISTENERS_H
#define SERVER_PROCESS_LISTENERS_H

#include <sys/stat.h>

#include <sys/types.h>

#include "server/config/config.h"

struct listener {
    enum listener_kind kind;
    struct address asked;
    struct address bound;
    int fd;         /* -1 once closed or given away */
    bool activated; /* by systemd, which keeps it whatever the configuration says */
    ino_t inode;    /* of a Unix socket's file */
};

/* Starts as zeros. */
struct listeners {
    struct listener *items;
    size_t count;
    const char *ports_file; /* the config's, once it has been written; else NULL */
    struct stat ports_file_status;
};

/* Adds a socket that systemd passed, which becomes the set's. */
int listeners_adopt(struct listeners *listeners, int fd, enum listener_kind kind,
                    struct error *error);

/* Opens what `config` names. A socket of `previous` that has the right address is shared, and so
 * is every activated one; those also stand in for the default listeners. TCP and UDP echo that
 * both ask for port 0 of one host get the same number. Even after a failure, the caller frees the
 * set. */
int listeners_open(struct listeners *listeners, const struct config *config,
                   const struct listeners *previous, struct error *error);

/* The member that is on the same socket as `like`, or NULL. */
const struct listener *listeners_find(const struct listeners *listeners,
                                      const struct listener *like);

bool listeners_have(const struct listeners *listeners, enum listener_kind kind);

/* Closes the sockets, and remembers their addresses. */
void listeners_close(struct listeners *listeners);

/* Removes its ports file and the files of its Unix sockets, but for those that `kept` shares, and
 * any that have since become another server's. */
void listeners_unlink(const struct listeners *listeners, const struct listeners *kept);

void listeners_free(struct listeners *listeners);

/* ---- ports_file.c: --ports-file ---- */

/* A reader sees the whole of the old file or the new one. A device, a pipe or a symbolic link is
 * written through instead, and stays what it is. */
int ports_file_write(const char *path, struct listeners *listeners, struct error *error);

/* Only if it is still the regular file that was written for these: a successor's is left alone. */
void ports_file_remove(const struct listeners *listeners);

#endif
