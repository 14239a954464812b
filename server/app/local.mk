tpoold_SOURCES += \
	server/app/answers.c \
	server/app/app.c \
	server/app/app.h \
	server/app/scripted.c \
	server/app/scripted.h

unit_tests += tests/unit/scripted_test
tests_unit_scripted_test_LDADD = $(whole_server) $(LDADD)
tests_unit_scripted_test_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=arena_free
