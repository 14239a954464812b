/* What the replies of the admin pages and the probes have in common. */
#ifndef SERVER_ADMIN_FORMAT_H
#define SERVER_ADMIN_FORMAT_H

#include "server/json/json.h"

/* Sets the type, and forbids caches to keep the reply. */
void format_begin_reply(tpoold_request_t *request, const char *type);

/* The same for JSON, whose outer object it opens. */
void format_begin_json(struct json *json, tpoold_request_t *request);

/* A member, in exact seconds. UINT64_MAX, which stands for no bound, is null. */
void format_seconds(struct json *json, const char *name, uint64_t ns);

#endif
