tpoold_SOURCES += \
	server/route/cors.c \
	server/route/cors.h \
	server/route/route.c \
	server/route/route.h \
	server/route/router.c \
	server/route/router.h \
	server/route/sequences.c \
	server/route/sequences.h

unit_tests += tests/unit/sequences_test
tests_unit_sequences_test_SOURCES = tests/unit/sequences_test.c server/route/sequences.c \
	server/base/report.c
tests_unit_sequences_test_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=pthread_mutex_unlock
