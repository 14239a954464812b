/* Everything that a worker serves: its modules, with their hooks, and the routers over them. */
#ifndef SERVER_ROUTE_SITE_H
#define SERVER_ROUTE_SITE_H

#include <stdbool.h>
#include <tpoold.h>

#include "server/base/error.h"
#include "server/module/module_files.h"
#include "server/module/topics.h"
#include "server/route/router.h"
#include "server/route/sequences.h"

struct config;
struct head;
struct site;
struct stats;

/* The server's own routes. */
struct site_tables {
    tpoold_route_t *(*endpoints)(const struct config *config); /* allocates `--handler builtin` */
    const tpoold_route_t *probes;                              /* on every listener */
    const tpoold_route_t *admin;
    const struct route *(*grpc_route)(const struct head *head); /* beside the endpoints */
    uint64_t (*working_bytes)(const struct config *config, const struct head *head,
                              uint64_t body_size);
};

/* Loads the modules, and checks their routes and the scripted ones. It runs no hook, but a module's
 * constructors do run, so the master leaves this to its children. `files` were read for the same
 * config, and may be freed afterwards; with NULL, each module is loaded from its own path, where
 * debuggers and profilers find its symbols. `config`, `stats` and `sequences` must outlive the
 * site; the last two may be NULL if it will not serve. Returns NULL on failure. */
struct site *site_open(const struct config *config, const struct site_tables *tables,
                       struct stats *stats, struct sequences *sequences,
                       const struct module_files *files, struct error *error);

/* Takes NULL too. */
void site_close(struct site *site);

/* Before site_start. `topics` must outlive the site. */
void site_use_topics(struct site *site, struct topics *topics);

/* Makes tpoold_draining true; and site_is_draining, which any thread may ask. */
void site_begin_drain(struct site *site);
bool site_is_draining(const struct site *site);

/* The process hooks, before the pool starts and after it ends. A start that fails has stopped
 * what it started. */
int site_start(struct site *site, struct error *error);
void site_stop(struct site *site);

/* The same for the calling pool thread. A failure (-1) has been logged. */
int site_thread_start(struct site *site);
void site_thread_stop(struct site *site);

/* Once the hooks have run: warns of each --set that no module has read. One worker does for all. */
void site_report_unread_settings(const struct site *site);

/* If a thread hook has failed, sets `error` to the first such cause, and returns true. */
bool site_thread_failure(struct site *site, struct error *error);

/* For the loop's thread: from the next request on, each of `sets` that is not NULL takes the place
 * of --route or of --fallback; scripted.h builds them. The site holds them, so the caller releases
 * its own hold. A set that is replaced is freed when its last request has ended. */
void site_use_routes(struct site *site, struct router_sets sets);

const struct router *site_router(const struct site *site);
const struct router *site_admin_router(const struct site *site);

const struct config *site_config(const struct site *site);
struct stats *site_stats(const struct site *site);
struct sequences *site_sequences(const struct site *site);

/* The modules in order, and then NULL. */
tpoold_server_t *site_module_at(const struct site *site, size_t index);

/* The one that serves --tcp. An error, and NULL, if there is none or more than one. */
tpoold_server_t *site_tcp_module(const struct site *site, struct error *error);

/* Whether any has a `before` hook. */
bool site_screens(const struct site *site);

/* NULL until site_use_topics. */
struct topics *site_topics(const struct site *site);

/* The most that an endpoint with ROUTE_DECODES_BODY takes beside a body of that size. */
uint64_t site_working_bytes(const struct site *site, const struct head *head, uint64_t body_size);

/* False while a module reports that it is not. Any thread may ask. */
bool site_is_ready(const struct site *site);

#endif
