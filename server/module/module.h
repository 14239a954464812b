/* One loaded handler module, which knows itself as a tpoold_server_t, and its hooks. */
#ifndef SERVER_MODULE_MODULE_H
#define SERVER_MODULE_MODULE_H

#include <pthread.h>
#include <stdatomic.h>
#include <tpoold.h>

#include "server/base/error.h"
#include "server/module/topics.h"
#include "server/work/route_limit.h"

struct config;

struct tpoold_server {
    const struct config *config;
    const char *file;
    tpoold_module_t declared;   /* as this server lays it out */
    tpoold_route_t *routes;     /* likewise */
    struct route_limit *limits; /* for each of them */
    struct topics *topics;
    struct stats *stats;
    size_t slot_number; /* this worker's */
    pthread_key_t thread_state;
    atomic_bool draining;
    atomic_bool ready;
    atomic_bool *has_read; /* for each --set */
};

/* Loads `file`: from its copy at `descriptor`, unless that is -1. The code stays until the process
 * ends, as it may have started threads of its own. Every error here names the file. */
int module_open(tpoold_server_t *module, const struct config *config, const char *file,
                int descriptor, struct error *error);

/* The same for the config's `linked_module`, which goes by the program's name. */
int module_open_linked(tpoold_server_t *module, const struct config *config, struct error *error);

void module_close(tpoold_server_t *module);

int module_start(tpoold_server_t *module, struct error *error);
void module_stop(tpoold_server_t *module);

/* Warns of each --set that none of them has read so far. */
void module_report_unread_settings(const tpoold_server_t *modules, size_t count);

/* For the calling thread. */
int module_thread_start(tpoold_server_t *module, struct error *error);
void module_thread_stop(tpoold_server_t *module);
void *module_thread_state(const tpoold_server_t *module);

#endif
