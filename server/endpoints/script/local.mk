tpoold_SOURCES += \
	server/endpoints/script/content.c \
	server/endpoints/script/draws.c \
	server/endpoints/script/draws.h \
	server/endpoints/script/pieces.c \
	server/endpoints/script/play.c \
	server/endpoints/script/script.c \
	server/endpoints/script/script.h

unit_tests += tests/unit/draws_test
tests_unit_draws_test_SOURCES = tests/unit/draws_test.c server/config/units.c \
	server/endpoints/script/draws.c server/endpoints/shared/random.c
