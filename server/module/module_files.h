/* Copies in memory of the --handler files, which the master takes at start and at each reload.
 * Workers load these, so a file may be overwritten while they run, a replacement for a crashed
 * worker runs the same code as its siblings, and --user needs no right to read the file. */
#ifndef SERVER_MODULE_MODULE_FILES_H
#define SERVER_MODULE_MODULE_FILES_H

#include <stddef.h>

#include "server/base/error.h"

struct config;
struct module_files;

/* Runs none of their code. NULL on failure. The copies are descriptors, which a forked worker
 * must keep open until app_open has returned. */
struct module_files *module_files_read(const struct config *config, struct error *error);

/* Takes NULL too. */
void module_files_free(struct module_files *files);

/* The descriptor for that --handler value; -1 for CONFIG_BUILTIN. */
int module_files_descriptor(const struct module_files *files, size_t index);

#endif
