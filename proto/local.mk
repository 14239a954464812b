libproto_a_SOURCES += \
	proto/ascii.c \
	proto/ascii.h \
	proto/base64.c \
	proto/base64.h \
	proto/compiler.h \
	proto/cookie.c \
	proto/cookie.h \
	proto/grpc.c \
	proto/grpc.h \
	proto/head.h \
	proto/http_chunked.c \
	proto/http_chunked.h \
	proto/http_conditional.c \
	proto/http_conditional.h \
	proto/http_field.c \
	proto/http_head.c \
	proto/http_head.h \
	proto/http_reply.c \
	proto/http_reply.h \
	proto/ip.h \
	proto/media_type.c \
	proto/media_type.h \
	proto/multipart.c \
	proto/multipart.h \
	proto/pattern.c \
	proto/pattern.h \
	proto/proxy.c \
	proto/proxy.h \
	proto/span.c \
	proto/span.h \
	proto/url.c \
	proto/url.h \
	proto/utf8.c \
	proto/utf8.h \
	proto/vector.h \
	proto/websocket.c \
	proto/websocket.h

EXTRA_DIST += tests/unit/http_feed.h tests/unit/span_check.h
unit_tests += \
	tests/unit/http_chunked_test \
	tests/unit/http_conditional_test \
	tests/unit/http_head_test \
	tests/unit/http_reply_test \
	tests/unit/multipart_test \
	tests/unit/pattern_test \
	tests/unit/proxy_test \
	tests/unit/url_test \
	tests/unit/utf8_test \
	tests/unit/websocket_test
