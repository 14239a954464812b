/* A server inside a program, for tpoold_start and tpoold_test.h. */
#ifndef SERVER_EMBED_H
#define SERVER_EMBED_H

#include <tpoold.h>

#include "server/process/single.h"

/* Starts as zeros. */
struct embedded {
    struct instance instance;
    struct single single;
    log_t *log;
};

/* As config_load_embedded. The config always has a linked module, if only an empty one. */
struct config *embed_load(const tpoold_module_t *module, const char *const *flags,
                          struct error *error);

/* Takes `config`, and runs the start hooks, so that only running the loop is left. Even after a
 * failure, embed_close follows. Neither changes where the calling thread reports to. */
int embed_open(struct embedded *embedded, struct config *config, struct error *error);
void embed_close(struct embedded *embedded);

#endif
