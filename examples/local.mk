EXTRA_DIST += examples/echo.proto examples/chat.c examples/counter.c examples/files.c examples/hello.c examples/store.c
EXTRA_DIST += examples/hello_main.c examples/hello_test.c
EXTRA_DIST += examples/incident_test.py
