tpoold_SOURCES += \
	server/wire/http2/head.c \
	server/wire/http2/http2.c \
	server/wire/http2/http2.h \
	server/wire/http2/memory.c \
	server/wire/http2/receive.c \
	server/wire/http2/reply.c \
	server/wire/http2/send.c \
	server/wire/http2/session.c \
	server/wire/http2/session.h \
	server/wire/http2/stream.c
