tpoold_SOURCES += \
	server/wire/tcp/echo.c \
	server/wire/tcp/echo.h
