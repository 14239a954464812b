tpoold_SOURCES += \
	server/wire/tcp/echo.c \
	server/wire/tcp/echo.h \
	server/wire/tcp/messages.c \
	server/wire/tcp/messages.h \
	server/wire/tcp/receive.c \
	server/wire/tcp/send.c \
	server/wire/tcp/session.h

test_modules += tests/modules/lines.so
