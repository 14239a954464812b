/* One request of the record, as /requests shows it. */
#ifndef SERVER_ADMIN_ENTRY_H
#define SERVER_ADMIN_ENTRY_H

#include <tpoold.h>

#include "server/stats/record.h"

/* Adds a line with one JSON object to the reply. */
void entry_write(tpoold_request_t *request, uint64_t id, const struct record_entry *entry);

#endif
