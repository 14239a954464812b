tpoold_SOURCES += \
	server/endpoints/about.c \
	server/endpoints/echo.c \
	server/endpoints/endpoints.c \
	server/endpoints/endpoints.h \
	server/endpoints/grpc_echo.c \
	server/endpoints/hints.c \
	server/endpoints/upload.c
