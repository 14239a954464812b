tpoold_SOURCES += \
	server/stats/snapshot.c \
	server/stats/snapshot.h \
	server/stats/stats.c \
	server/stats/stats.h

unit_tests += tests/unit/stats_test
tests_unit_stats_test_SOURCES = \
	tests/unit/stats_test.c \
	server/stats/snapshot.c \
	server/stats/stats.c \
	server/base/refusal.c
