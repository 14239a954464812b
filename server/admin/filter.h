/* Which entries of the record a query of /requests asks for. */
#ifndef SERVER_ADMIN_FILTER_H
#define SERVER_ADMIN_FILTER_H

#include <tpoold.h>

#include "proto/http_head.h"
#include "server/stats/record.h"

#define FILTER_MAX_HEADERS 16

/* A text that is empty matches everything. */
struct filter {
    struct span path;
    struct span method;
    struct span route;
    struct span outcome;
    uint64_t status; /* UINT64_MAX: any */
    uint64_t after;
    uint64_t limit; /* UINT64_MAX: none */
    size_t header_count;
    struct http_field headers[FILTER_MAX_HEADERS]; /* with no value, any will do */
};

/* Keeps its texts in the request's memory. On false, the request has been answered. */
bool filter_read(struct filter *filter, tpoold_request_t *request);

/* `after` and `limit` are the caller's to apply. */
bool filter_matches(const struct filter *filter, const struct record_entry *entry);

#endif
