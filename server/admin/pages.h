/* What the files of this folder share. */
#ifndef SERVER_ADMIN_PAGES_H
#define SERVER_ADMIN_PAGES_H

#include <tpoold.h>

#include "server/config/change.h"
#include "server/json/json.h"

/* ---- The pages, each in the file that its prefix names ---- */

/* The status page, which the build puts together from the files in page/. */
extern const unsigned char admin_page[];
extern const size_t admin_page_size;

void control_serve(tpoold_request_t *request);
void control_patch(tpoold_request_t *request);
void control_reset(tpoold_request_t *request);
void requests_serve(tpoold_request_t *request);
void requests_forget(tpoold_request_t *request);
void stubs_serve(tpoold_request_t *request);
void history_serve(tpoold_request_t *request);

/* Has every worker adopt a change, which it may empty, and then calls finish(request, state) for
 * the reply. If that cannot be, it answers with the error itself. */
void control_propose(tpoold_request_t *request, struct change *change, tpoold_step_t *finish,
                     void *state);

/* How many stubs are in force. */
size_t stubs_count(tpoold_request_t *request);

/* The counters as they are now. */
void metrics_write(tpoold_request_t *request);
void stats_write(tpoold_request_t *request);

/* ---- patch.c: the body of PATCH /control ---- */

/* Fills an empty change, which needs change_clear even after a failure. `field` is then the name at
 * fault, or empty. */
int patch_parse(struct change *change, struct span body, char field[CHANGE_NAME_SIZE],
                struct error *error);

/* ---- format.c: what the replies have in common ---- */

/* Sets the type, forbids caches to keep the reply, and says if the server is stopping. */
void format_begin_reply(tpoold_request_t *request, const char *type);

/* The same for JSON, whose outer object it opens. */
void format_begin_json(struct json *json, tpoold_request_t *request);

/* A member, in exact seconds. UINT64_MAX, which stands for no bound, is null. */
void format_seconds(struct json *json, const char *name, uint64_t ns);

/* Answers {"error": text, "field": field}. `field` is the name at fault, or NULL. */
void format_error(tpoold_request_t *request, int status, const char *field, const char *text);

/* ---- access.c: who may use /control and /requests ---- */

/* Whether access_admits would let it use a page that is on. */
bool access_is_trusted(const tpoold_request_t *request);

/* Whether the request may go on; if not, it has been answered. `option` turns its page on. */
bool access_admits(tpoold_request_t *request, bool is_on, const char *option);

#endif
