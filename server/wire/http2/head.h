/* A stream's header blocks. Its first is written out as the text of an HTTP/1 head and judged by
 * that parser's rules, so that both protocols have one set, and handlers see no difference. */
#ifndef SERVER_WIRE_HTTP2_HEAD_H
#define SERVER_WIRE_HTTP2_HEAD_H

#include "server/wire/http2/session.h"

/* nghttp2 has checked the characters of each field, and their order. Either of these may refuse the
 * request. */
void http2_head_add(struct http2_block *block, struct span name, struct span value);
void http2_trailer_add(struct http2_block *block, struct span name, struct span value);

/* Routes and admits the request, or refuses it. */
void http2_head_finish(struct http2_block *block, bool has_body);

#endif
