/* The handlers that the table in routes.c names. Each is in the file that its prefix names. */
#ifndef SERVER_ENDPOINTS_ROUTES_H
#define SERVER_ENDPOINTS_ROUTES_H

#include <tpoold.h>

void about_whoami(tpoold_request_t *request);
void about_hostname(tpoold_request_t *request);
void about_help(tpoold_request_t *request);

void auth_basic(tpoold_request_t *request);
void auth_hidden_basic(tpoold_request_t *request);
void auth_bearer(tpoold_request_t *request);

void bytes_random(tpoold_request_t *request);
void bytes_chunked(tpoold_request_t *request);
void bytes_drip(tpoold_request_t *request);
void bytes_range(tpoold_request_t *request);

void cache_reply(tpoold_request_t *request);
void cache_etag(tpoold_request_t *request);

void coding_gzip(tpoold_request_t *request);
void coding_deflate(tpoold_request_t *request);

void cookies_show(tpoold_request_t *request);
void cookies_set(tpoold_request_t *request);
void cookies_delete(tpoold_request_t *request);

void digest_check(tpoold_request_t *request);

void echo_body(tpoold_request_t *request);
void echo_dump(tpoold_request_t *request);
void echo_base64(tpoold_request_t *request);
void echo_base64_encode(tpoold_request_t *request);

void events_stream(tpoold_request_t *request);

void fault_reset(tpoold_request_t *request);
void fault_close(tpoold_request_t *request);
void fault_hang(tpoold_request_t *request);
void fault_truncate(tpoold_request_t *request);
void fault_stream_reset(tpoold_request_t *request);
void fault_goaway(tpoold_request_t *request);

void hints_send(tpoold_request_t *request);

void image_negotiate(tpoold_request_t *request);
void image_png(tpoold_request_t *request);
void image_svg(tpoold_request_t *request);

void inspect_get(tpoold_request_t *request);
void inspect_body(tpoold_request_t *request);
void inspect_anything(tpoold_request_t *request);
void inspect_headers(tpoold_request_t *request);
void inspect_ip(tpoold_request_t *request);
void inspect_user_agent(tpoold_request_t *request);

void lines_stream(tpoold_request_t *request);

void pages_robots(tpoold_request_t *request);
void pages_deny(tpoold_request_t *request);
void pages_links(tpoold_request_t *request);
void pages_form(tpoold_request_t *request);

void redirect_chain(tpoold_request_t *request);
void redirect_relative(tpoold_request_t *request);
void redirect_absolute(tpoold_request_t *request);
void redirect_to(tpoold_request_t *request);

void response_headers_set(tpoold_request_t *request);
void response_headers_trail(tpoold_request_t *request);

void samples_json(tpoold_request_t *request);
void samples_xml(tpoold_request_t *request);
void samples_html(tpoold_request_t *request);
void samples_utf8(tpoold_request_t *request);
void samples_uuid(tpoold_request_t *request);

void status_reply(tpoold_request_t *request);
void status_unstable(tpoold_request_t *request);

void timing_sleep(tpoold_request_t *request);
void timing_burn(tpoold_request_t *request);
void timing_delay(tpoold_request_t *request);

void upload_hash(tpoold_request_t *request);

void websocket_echo(tpoold_request_t *request);

/* The same if the client asks for a WebSocket. Otherwise it does nothing, and returns false. */
bool websocket_try_echo(tpoold_request_t *request);

#endif
