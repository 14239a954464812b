/* The routes that the loop answers itself, so that they work while the pool is full. */
#ifndef SERVER_ADMIN_ADMIN_H
#define SERVER_ADMIN_ADMIN_H

#include <tpoold.h>

/* /healthz and /readyz, for every HTTP and admin listener. */
extern const tpoold_route_t probe_routes[];

/* The live page, /metrics, /stats, /requests and /control, for admin listeners only. */
extern const tpoold_route_t admin_routes[];

#endif
