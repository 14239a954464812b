tpoold_SOURCES += \
	server/protocols/echo.c \
	server/protocols/echo.h \
	server/protocols/http.c \
	server/protocols/http.h \
	server/protocols/http_job.c \
	server/protocols/http_job.h \
	server/protocols/http_receive.c \
	server/protocols/http_record.c \
	server/protocols/http_refuse.c \
	server/protocols/http_run.c \
	server/protocols/http_send.c
