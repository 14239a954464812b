/* A step's output, made into frames. Any of these may detach the stream. */
#ifndef SERVER_WIRE_HTTP2_REPLY_H
#define SERVER_WIRE_HTTP2_REPLY_H

#include "server/wire/http2/session.h"

/* Gives nghttp2 the exchange's output, which is new. */
void http2_reply_begin(struct http2_stream *stream);

/* nghttp2 has sent a header block, or the last of a step's body. */
void http2_reply_note_part(struct http2_stream *stream);

/* Sends "100 Continue". False if it has detached the stream. */
bool http2_reply_continue(struct http2_stream *stream);

/* Ends a gRPC call at any point of its reply, and detaches it. */
void http2_reply_end_call(struct http2_stream *stream, enum grpc_code code, const char *message);

/* False once a refusal has taken the place of the output, which may then not be read. */
static inline bool http2_reply_is_current(const struct http2_stream *stream)
{
    return stream->output != NULL && stream->output == exchange_output(&stream->exchange);
}

#endif
