tpoold_SOURCES += \
	server/wire/tcp/echo.c \
	server/wire/tcp/echo.h \
	server/wire/tcp/messages.c \
	server/wire/tcp/messages.h

test_modules += tests/modules/lines.so
