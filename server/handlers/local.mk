tpoold_SOURCES += \
	server/handlers/answers.c \
	server/handlers/answers.h \
	server/handlers/arena.c \
	server/handlers/arena.h \
	server/handlers/builtin.h \
	server/handlers/cors.c \
	server/handlers/cors.h \
	server/handlers/exchange.c \
	server/handlers/exchange.h \
	server/handlers/failure.c \
	server/handlers/failure.h \
	server/handlers/fallback.c \
	server/handlers/fallback.h \
	server/handlers/module.c \
	server/handlers/module.h \
	server/handlers/module_files.c \
	server/handlers/module_files.h \
	server/handlers/reply.c \
	server/handlers/request.c \
	server/handlers/route.c \
	server/handlers/route.h \
	server/handlers/router.c \
	server/handlers/router.h \
	server/handlers/site.c \
	server/handlers/site.h

public_HEADERS += server/handlers/tpoold.h
pkgconfig_DATA += server/handlers/tpoold.pc
EXTRA_DIST += server/handlers/tpoold.pc.in
dist_man_MANS += server/handlers/tpoold.3

test_modules += tests/modules/calls.so tests/modules/hooks.so tests/modules/routes.so

unit_tests += tests/unit/arena_test
tests_unit_arena_test_SOURCES = tests/unit/arena_test.c server/handlers/arena.c server/base/budget.c
