/* The routes that are built into the server. */
#ifndef SERVER_WORKER_TABLES_H
#define SERVER_WORKER_TABLES_H

#include "server/route/site.h"

extern const struct site_tables tables_builtin;

#endif
