tpoold_SOURCES += \
	server/stats/custom.c \
	server/stats/custom.h \
	server/stats/drops.h \
	server/stats/histogram.c \
	server/stats/history.c \
	server/stats/history.h \
	server/stats/places.h \
	server/stats/record.c \
	server/stats/record.h \
	server/stats/series.c \
	server/stats/series.h \
	server/stats/snapshot.c \
	server/stats/snapshot.h \
	server/stats/stats.c \
	server/stats/stats.h \
	server/stats/value.h

# What any suite needs that makes a struct stats.
stats_sources = server/stats/custom.c server/stats/histogram.c server/stats/series.c \
	server/stats/snapshot.c server/stats/stats.c server/base/refusal.c

unit_tests += tests/unit/history_test tests/unit/record_test tests/unit/stats_test
tests_unit_history_test_SOURCES = tests/unit/history_test.c server/stats/history.c $(stats_sources)
tests_unit_record_test_SOURCES = tests/unit/record_test.c server/stats/record.c $(stats_sources)
tests_unit_stats_test_SOURCES = tests/unit/stats_test.c $(stats_sources)
