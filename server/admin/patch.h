/* The body of PATCH /control. */
#ifndef SERVER_ADMIN_PATCH_H
#define SERVER_ADMIN_PATCH_H

#include "server/config/change.h"

/* Fills an empty change, which needs change_clear even after a failure. `field` is then the name at
 * fault, or empty. */
int patch_parse(struct change *change, struct span body, char field[CHANGE_NAME_SIZE],
                struct error *error);

#endif
