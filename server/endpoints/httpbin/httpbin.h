/* The handlers of httpbin's endpoints, each in the file that its prefix names. */
#ifndef SERVER_ENDPOINTS_HTTPBIN_HTTPBIN_H
#define SERVER_ENDPOINTS_HTTPBIN_HTTPBIN_H

#include "server/endpoints/shared/fields.h"
#include "server/handler/builtin.h"

void auth_basic(tpoold_request_t *request);
void auth_hidden_basic(tpoold_request_t *request);
void auth_bearer(tpoold_request_t *request);

void bytes_random(tpoold_request_t *request);
void bytes_chunked(tpoold_request_t *request);
void bytes_drip(tpoold_request_t *request);
void bytes_range(tpoold_request_t *request);

void cache_reply(tpoold_request_t *request);
void cache_etag(tpoold_request_t *request);

void cookies_show(tpoold_request_t *request);
void cookies_set(tpoold_request_t *request);
void cookies_delete(tpoold_request_t *request);

void digest_check(tpoold_request_t *request);

void events_stream(tpoold_request_t *request);

void image_negotiate(tpoold_request_t *request);
void image_png(tpoold_request_t *request);
void image_svg(tpoold_request_t *request);

void inspect_gzip(tpoold_request_t *request);
void inspect_deflate(tpoold_request_t *request);
void inspect_get(tpoold_request_t *request);
void inspect_body(tpoold_request_t *request);
void inspect_anything(tpoold_request_t *request);
void inspect_headers(tpoold_request_t *request);
void inspect_ip(tpoold_request_t *request);
void inspect_user_agent(tpoold_request_t *request);
void inspect_stream(tpoold_request_t *request);

void redirect_chain(tpoold_request_t *request);
void redirect_relative(tpoold_request_t *request);
void redirect_absolute(tpoold_request_t *request);
void redirect_to(tpoold_request_t *request);

void response_headers_set(tpoold_request_t *request);
void response_headers_trail(tpoold_request_t *request);

void samples_base64(tpoold_request_t *request);
void samples_base64_encode(tpoold_request_t *request);
void samples_robots(tpoold_request_t *request);
void samples_deny(tpoold_request_t *request);
void samples_links(tpoold_request_t *request);
void samples_form(tpoold_request_t *request);
void samples_json(tpoold_request_t *request);
void samples_xml(tpoold_request_t *request);
void samples_html(tpoold_request_t *request);
void samples_utf8(tpoold_request_t *request);
void samples_uuid(tpoold_request_t *request);

/* ---- What digest.c borrows ---- */

/* What follows the scheme's name in Authorization; empty unless it is of that scheme. */
struct span auth_credentials(const tpoold_request_t *request, struct span scheme);

/* The reply to good credentials, with `identity` as the member called `name`. */
void auth_welcome(tpoold_request_t *request, const char *name, struct span identity);

/* The request's cookies, without their quotes. */
struct fields cookies_read(tpoold_request_t *request);

/* Sets one for every path. The value may hold any bytes. */
void cookies_add(tpoold_request_t *request, const char *name, struct span value);

#endif
