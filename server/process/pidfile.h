/* --pidfile. Its lock, not its content, says that a server runs: the kernel drops the lock when
 * the process dies, and does not hand it on to forked workers. */
#ifndef SERVER_PROCESS_PIDFILE_H
#define SERVER_PROCESS_PIDFILE_H

#include "server/base/error.h"

/* Locks the file and writes this process's id. Returns the descriptor that holds the lock, or -1
 * if another server holds it or the file cannot be written. */
int pidfile_lock(const char *path, struct error *error);

/* Removes the file, unless it has been replaced, and closes `fd`. */
void pidfile_remove(const char *path, int fd);

#endif
