/* The handlers behind admin.h. */
#ifndef SERVER_ADMIN_PAGES_H
#define SERVER_ADMIN_PAGES_H

#include <tpoold.h>

struct json;

/* The status page, which the build puts together from the files in page/. */
extern const unsigned char admin_page[];
extern const size_t admin_page_size;

/* Why this process should be sent no new work, in a word or two; or NULL. */
const char *admin_unready_cause(const tpoold_request_t *request);

/* Sets the type, and forbids caches to keep the reply. */
void admin_begin_reply(tpoold_request_t *request, const char *type);

/* A member, in exact seconds. UINT64_MAX, which stands for no bound, is null. */
void status_write_seconds(struct json *json, const char *name, uint64_t ns);

void control_serve(tpoold_request_t *request);
void control_patch(tpoold_request_t *request);
void control_reset(tpoold_request_t *request);
void requests_serve(tpoold_request_t *request);
void requests_forget(tpoold_request_t *request);
void history_serve(tpoold_request_t *request);
void metrics_serve(tpoold_request_t *request);
void status_serve(tpoold_request_t *request);

#endif
