/* What the table in admin.c serves. Each handler is in the file that its prefix names. */
#ifndef SERVER_ADMIN_PAGES_H
#define SERVER_ADMIN_PAGES_H

#include <tpoold.h>

/* The status page, which the build puts together from the files in page/. */
extern const unsigned char admin_page[];
extern const size_t admin_page_size;

void control_serve(tpoold_request_t *request);
void control_patch(tpoold_request_t *request);
void control_reset(tpoold_request_t *request);
void requests_serve(tpoold_request_t *request);
void requests_forget(tpoold_request_t *request);
void history_serve(tpoold_request_t *request);
void metrics_write(tpoold_request_t *request);
void stats_write(tpoold_request_t *request);

#endif
