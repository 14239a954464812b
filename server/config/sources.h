/* The three places that options are read from. Each error names the place, option and value. */
#ifndef SERVER_CONFIG_SOURCES_H
#define SERVER_CONFIG_SOURCES_H

#include "server/config/options.h"

int flags_read(struct config *config, const char *const *words, size_t count, struct error *error);
int environment_read(struct config *config, struct error *error);

/* Warns of variables that look like a misspelt option. */
void environment_warn(config_warn_fn *warn);

/* Reads config->file. */
int file_read(struct config *config, struct error *error);

/* Sets an option for one of the above, which run from the highest precedence to the lowest. If a
 * higher source has set it already, the value is checked, but has no effect. */
int sources_set(struct config *config, const struct option_spec *option, const char *text,
                struct config_origin origin, struct error *error);

#endif
