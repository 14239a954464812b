/* The application that a worker serves: its modules, and the routers over their routes and ours. */
#ifndef SERVER_APP_APP_H
#define SERVER_APP_APP_H

#include "server/module/module_files.h"
#include "server/route/router.h"
#include "server/route/sequences.h"

/* The server's own routes. */
struct app_tables {
    tpoold_route_t *(*endpoints)(const struct config *config); /* allocates `--handler builtin` */
    const tpoold_route_t *probes;                              /* on every listener */
    const tpoold_route_t *admin;
    const struct route *(*grpc_route)(const struct head *head); /* beside the endpoints */
    uint64_t (*working_bytes)(const struct config *config, const struct head *head,
                              uint64_t body_size);
};

/* For requests that no route takes. */
extern const struct router_answers app_answers;

struct app {
    struct modules modules;
    struct router router;
    struct router admin_router;
    struct stubs *stubs; /* NULL, until whoever opened the app sets it; theirs to close */
    tpoold_route_t *endpoints;
    tpoold_route_t *targets; /* the same without --prefix */
    struct buffer files;     /* of struct scripted_terms */
};

/* Loads the modules, and checks their routes and the scripted ones. It runs no hook, but a module's
 * constructors do run, so the master leaves this to its children. `files` were read for the same
 * config, and may be freed afterwards; with NULL, each module is loaded from its own path, where
 * debuggers and profilers find its symbols. `config`, `stats` and `sequences` must outlive the
 * app; the last two may be NULL if it will not serve. Returns NULL on failure. */
struct app *app_open(const struct config *config, const struct app_tables *tables,
                     struct stats *stats, struct sequences *sequences,
                     const struct module_files *files, struct error *error);

/* Takes NULL too. */
void app_close(struct app *app);

/* Once the hooks have run: warns of each --set that no module has read. One worker does for all. */
void app_report_unread_settings(const struct app *app);

#endif
