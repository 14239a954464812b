/* The frames that arrive. They leave the streams that they concern in STREAM_DUE. */
#ifndef SERVER_WIRE_HTTP2_RECEIVE_H
#define SERVER_WIRE_HTTP2_RECEIVE_H

#include "server/wire/http2/session.h"

void http2_set_receive_callbacks(nghttp2_session_callbacks *callbacks);

enum progress http2_take_input(struct http2_session *session, struct span bytes);

/* Makes one read. */
enum progress http2_receive(struct http2_session *session);

#endif
