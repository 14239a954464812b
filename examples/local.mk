EXTRA_DIST += \
	examples/chat.c \
	examples/counter.c \
	examples/echo.proto \
	examples/embedded.c \
	examples/files.c \
	examples/hello.c \
	examples/hello_main.c \
	examples/hello_test.c \
	examples/incident_test.py \
	examples/job.c \
	examples/relay.c \
	examples/store.c
