/* The handlers of the endpoints that are tpoold's own. Each is in the file that its prefix names.
 */
#ifndef SERVER_ENDPOINTS_ROUTES_H
#define SERVER_ENDPOINTS_ROUTES_H

#include <tpoold.h>

void about_whoami(tpoold_request_t *request);
void about_hostname(tpoold_request_t *request);
void about_help(tpoold_request_t *request);

void echo_body(tpoold_request_t *request);
void echo_dump(tpoold_request_t *request);
void echo_websocket(tpoold_request_t *request);

void hints_send(tpoold_request_t *request);

void upload_hash(tpoold_request_t *request);

#endif
