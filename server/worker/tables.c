#include "server/worker/tables.h"

#include "server/admin/admin.h"
#include "server/endpoints/endpoints.h"
#include "server/endpoints/shared/describe.h"

const struct app_tables tables_builtin = {
    .endpoints = endpoints_routes,
    .working_bytes = describe_working_bytes,
    .grpc_route = endpoints_grpc_route,
    .probes = probes_routes,
    .admin = admin_routes,
};
