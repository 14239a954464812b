tpoold_SOURCES += \
	server/wire/http1/body.c \
	server/wire/http1/frame.c \
	server/wire/http1/http1.c \
	server/wire/http1/http1.h \
	server/wire/http1/receive.c \
	server/wire/http1/send.c \
	server/wire/http1/session.c \
	server/wire/http1/session.h
