tpoold_SOURCES += \
	server/endpoints/httpbin/auth.c \
	server/endpoints/httpbin/bytes.c \
	server/endpoints/httpbin/cache.c \
	server/endpoints/httpbin/cookies.c \
	server/endpoints/httpbin/digest.c \
	server/endpoints/httpbin/events.c \
	server/endpoints/httpbin/httpbin.h \
	server/endpoints/httpbin/image.c \
	server/endpoints/httpbin/inspect.c \
	server/endpoints/httpbin/redirect.c \
	server/endpoints/httpbin/response_headers.c \
	server/endpoints/httpbin/samples.c
