/* An option's value, from text into its field of struct config, and back. */
#ifndef SERVER_CONFIG_VALUE_H
#define SERVER_CONFIG_VALUE_H

#include "server/config/options.h"
#include "server/config/units.h"

/* Sets the option, or adds to it if it is a list. The error gives the reason alone. */
int value_parse(struct config *config, const struct option_spec *option, const char *text,
                struct error *error);

/* Frees what the option holds. */
void value_clear(struct config *config, const struct option_spec *option);

/* Copies the option's field, so that the two then share any text. */
void value_share(struct config *to, const struct config *from, const struct option_spec *option);

/* The option's value, or item `index` of a list, as value_parse would read it; NULL if there is
 * none. The result may be in `text`. */
const char *value_format(const struct config *config, const struct option_spec *option,
                         size_t index, char text[UNITS_TEXT_SIZE]);

bool value_equal(const struct config *one, const struct config *other,
                 const struct option_spec *option);

#endif
