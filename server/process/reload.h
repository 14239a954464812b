/* What a HUP reads again. */
#ifndef SERVER_PROCESS_RELOAD_H
#define SERVER_PROCESS_RELOAD_H

#include "server/process/instance.h"

/* Opens the generation that is to follow `current`, from the same flags and environment, and the
 * config file, modules and certificates as they now are. NULL on failure. */
struct generation *reload_open(const struct instance *instance, const struct generation *current,
                               struct error *error);

#endif
