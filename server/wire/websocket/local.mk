tpoold_SOURCES += \
	server/wire/websocket/inbox.c \
	server/wire/websocket/receive.c \
	server/wire/websocket/send.c \
	server/wire/websocket/session.c \
	server/wire/websocket/session.h \
	server/wire/websocket/websocket.c \
	server/wire/websocket/websocket.h

test_modules += tests/modules/messages.so
