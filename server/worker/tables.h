/* The routes that are built into the server. */
#ifndef SERVER_WORKER_TABLES_H
#define SERVER_WORKER_TABLES_H

#include "server/app/app.h"

extern const struct app_tables tables_builtin;

#endif
