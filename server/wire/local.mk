tpoold_SOURCES += \
	server/wire/wire.c \
	server/wire/wire.h

include server/wire/http1/local.mk
include server/wire/http2/local.mk
include server/wire/tcp/local.mk
include server/wire/udp/local.mk
include server/wire/websocket/local.mk
