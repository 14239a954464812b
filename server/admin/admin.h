/* The pages of an admin listener. The loop answers them itself, so that they work while the pool is
 * full. */
#ifndef SERVER_ADMIN_ADMIN_H
#define SERVER_ADMIN_ADMIN_H

#include <tpoold.h>

extern const tpoold_route_t admin_routes[];

#endif
