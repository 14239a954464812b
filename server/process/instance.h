/* What lasts from start-up to exit, whatever is reloaded, with or without a master. */
#ifndef SERVER_PROCESS_INSTANCE_H
#define SERVER_PROCESS_INSTANCE_H

#include "server/base/error.h"
#include "server/process/generation.h"
#include "server/process/listeners.h"
#include "server/process/signals.h"

struct instance {
    int argc;
    char *const *argv;
    struct stats *stats;
    struct terminal terminal;
    char *pidfile; /* NULL: none */
    int pidfile_fd;
    int starter; /* the channel to the command that waits for a daemon; else -1 */
};

#define INSTANCE_INIT ((struct instance){.pidfile_fd = -1, .starter = -1})

/* Maps the counters, and locks the pidfile. Whether or not this is called or works, instance_close
 * follows. */
int instance_open(struct instance *instance, const struct config *config, struct error *error);
void instance_close(struct instance *instance);

/* Tells whoever waits for the start, or for a reload, that it is over. */
void instance_announce(struct instance *instance);

/* Tells the log, the history and systemd that a stop has begun. */
void instance_announce_stop(const struct instance *instance, int signal_number);

/* Logs the last line. */
void instance_report_totals(const struct instance *instance);

void instance_remove_pidfile(struct instance *instance);

/* In a new worker: closes the descriptors that are the master's alone. */
void instance_leave(struct instance *instance);

/* ---- master.c: serving with a master ---- */

/* Takes `first`. Once its last worker has ended, returns the exit status, or -1 if the first
 * workers could not start. */
int master_run(struct instance *instance, struct generation *first, struct error *error);

/* ---- daemon.c: a daemon's habits ---- */

/* Opens /dev/null as each standard stream that is closed, so that no socket takes its number. */
int daemon_fill_streams(struct error *error);

/* Forks a daemon, which has its own session and no terminal, but keeps the working folder. In the
 * daemon it returns 0 with *starter a channel, on which to send MESSAGE_READY or MESSAGE_FAILED. In
 * the caller it waits for that message, leaves *starter alone, and returns 0, or -1 with the
 * daemon's failure. */
int daemon_fork(int *starter, struct error *error);

/* Locks the file and writes this process's id. Returns the descriptor that holds the lock, or -1
 * if another server holds it or the file cannot be written. The lock, not the content, says that a
 * server runs: the kernel drops it when the process dies, and does not hand it on to workers. */
int pidfile_lock(const char *path, struct error *error);

/* Removes the file, unless it has been replaced, and closes `fd`. */
void pidfile_remove(const char *path, int fd);

/* ---- systemd.c ---- */

/* Readiness notices and socket activation. Outside systemd, or in a build without libsystemd,
 * these do nothing. */

/* Adds the sockets that were passed to this process. One that FileDescriptorName= calls after a
 * kind of listener is of that kind. Any other serves HTTP, or echo if it is UDP. Call it before any
 * fork. */
int systemd_take_sockets(struct listeners *listeners, struct error *error);

/* `state` is as for sd_notify(3). */
void systemd_notify(const char *state);

#endif
