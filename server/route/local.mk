tpoold_SOURCES += \
	server/route/answers.c \
	server/route/answers.h \
	server/route/cors.c \
	server/route/cors.h \
	server/route/route.c \
	server/route/route.h \
	server/route/route_set.c \
	server/route/route_set.h \
	server/route/router.c \
	server/route/router.h \
	server/route/scripted.c \
	server/route/scripted.h \
	server/route/sequences.c \
	server/route/sequences.h \
	server/route/site.c \
	server/route/site.h \
	server/route/target.c \
	server/route/target.h

unit_tests += tests/unit/sequences_test
tests_unit_sequences_test_SOURCES = tests/unit/sequences_test.c server/route/sequences.c \
	server/base/report.c
tests_unit_sequences_test_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=pthread_mutex_unlock

unit_tests += tests/unit/scripted_test
tests_unit_scripted_test_LDADD = $(whole_server) $(LDADD)
tests_unit_scripted_test_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=arena_free
