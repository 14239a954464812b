/* Moving streams on. Nothing here does I/O. */
#ifndef SERVER_WIRE_HTTP2_STREAM_H
#define SERVER_WIRE_HTTP2_STREAM_H

#include "server/wire/http2/session.h"

/* Does all that can be done for the streams in STREAM_DUE, and empties that. */
void http2_streams_advance(struct http2_session *session);

/* Starts the deadlines of those in STREAM_SENDING, and empties that. */
void http2_streams_watch(struct http2_session *session);

#endif
