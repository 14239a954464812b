/* The frames that leave. They are gathered in the process's buffer, and what one write does not
 * take is copied to the session. So a reply counts as written once its frames are gathered. */
#ifndef SERVER_WIRE_HTTP2_SEND_H
#define SERVER_WIRE_HTTP2_SEND_H

#include "server/wire/http2/session.h"

void http2_set_send_callbacks(nghttp2_session_callbacks *callbacks);

/* Writes one batch. PROGRESS_MOVED if another may follow. */
enum progress http2_send(struct http2_session *session);

#endif
