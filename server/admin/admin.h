/* The admin pages and the health checks. The loop answers them itself, so that they work while the
 * pool is full. */
#ifndef SERVER_ADMIN_ADMIN_H
#define SERVER_ADMIN_ADMIN_H

#include <tpoold.h>

/* For an admin listener. */
extern const tpoold_route_t admin_routes[];

/* /healthz, /readyz and gRPC's check, for every HTTP and admin listener. */
extern const tpoold_route_t probes_routes[];

/* Why this process should be sent no new work, in a word or two; or NULL. */
const char *probes_unready_cause(const tpoold_request_t *request);

#endif
