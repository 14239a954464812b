tpoold_SOURCES += \
	server/wire/http1/http.c \
	server/wire/http1/http.h \
	server/wire/http1/http_job.c \
	server/wire/http1/http_job.h \
	server/wire/http1/http_receive.c \
	server/wire/http1/http_record.c \
	server/wire/http1/http_refuse.c \
	server/wire/http1/http_run.c \
	server/wire/http1/http_send.c
