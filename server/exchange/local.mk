tpoold_SOURCES += \
	server/exchange/access_log.c \
	server/exchange/access_log.h \
	server/exchange/answers.c \
	server/exchange/answers.h \
	server/exchange/arena.c \
	server/exchange/arena.h \
	server/exchange/await.c \
	server/exchange/await.h \
	server/exchange/body.c \
	server/exchange/body.h \
	server/exchange/builtin.h \
	server/exchange/cookie.c \
	server/exchange/cookie.h \
	server/exchange/cors.c \
	server/exchange/cors.h \
	server/exchange/date.c \
	server/exchange/date.h \
	server/exchange/dry_run.c \
	server/exchange/dry_run.h \
	server/exchange/exchange.c \
	server/exchange/exchange.h \
	server/exchange/failure.c \
	server/exchange/failure.h \
	server/exchange/file.c \
	server/exchange/file_body.c \
	server/exchange/file_body.h \
	server/exchange/grpc.c \
	server/exchange/grpc.h \
	server/exchange/head.h \
	server/exchange/inbox.c \
	server/exchange/inbox.h \
	server/exchange/life.c \
	server/exchange/life.h \
	server/exchange/loan.c \
	server/exchange/loan.h \
	server/exchange/message.c \
	server/exchange/message.h \
	server/exchange/module.c \
	server/exchange/module.h \
	server/exchange/module_files.c \
	server/exchange/module_files.h \
	server/exchange/module_load.c \
	server/exchange/module_metrics.c \
	server/exchange/outcome.c \
	server/exchange/outcome.h \
	server/exchange/pace.c \
	server/exchange/pace.h \
	server/exchange/parts.c \
	server/exchange/refusal_reply.c \
	server/exchange/refusal_reply.h \
	server/exchange/reply.c \
	server/exchange/reply.h \
	server/exchange/request.c \
	server/exchange/request.h \
	server/exchange/reserve.c \
	server/exchange/reserve.h \
	server/exchange/room.c \
	server/exchange/room.h \
	server/exchange/route.c \
	server/exchange/route.h \
	server/exchange/route_limit.c \
	server/exchange/route_limit.h \
	server/exchange/route_set.c \
	server/exchange/route_set.h \
	server/exchange/router.c \
	server/exchange/router.h \
	server/exchange/run.c \
	server/exchange/run.h \
	server/exchange/scripted.c \
	server/exchange/scripted.h \
	server/exchange/sequences.c \
	server/exchange/sequences.h \
	server/exchange/site.c \
	server/exchange/site.h \
	server/exchange/state.h \
	server/exchange/step.c \
	server/exchange/step.h \
	server/exchange/subscribers.c \
	server/exchange/subscribers.h \
	server/exchange/target.c \
	server/exchange/target.h \
	server/exchange/topics.c \
	server/exchange/topics.h \
	server/exchange/tpoold.h \
	server/exchange/upgrade.c \
	server/exchange/upgrade.h

public_HEADERS += server/exchange/tpoold.h
pkgconfig_DATA += server/exchange/tpoold.pc
EXTRA_DIST += server/exchange/tpoold.pc.in
dist_man_MANS += server/exchange/tpoold.3

test_modules += tests/modules/bodies.so tests/modules/service.so
test_modules += tests/modules/files.so tests/modules/forms.so tests/modules/process.so
test_modules += tests/modules/calls.so tests/modules/hooks.so tests/modules/routes.so
test_modules += tests/modules/patterns.so

unit_tests += tests/unit/arena_test
tests_unit_arena_test_SOURCES = tests/unit/arena_test.c server/exchange/arena.c server/base/budget.c

unit_tests += tests/unit/exchange_test
tests_unit_exchange_test_LDADD = $(whole_server) $(LDADD)

unit_tests += tests/unit/sequences_test
tests_unit_sequences_test_SOURCES = tests/unit/sequences_test.c server/exchange/sequences.c \
	server/base/report.c
tests_unit_sequences_test_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=pthread_mutex_unlock

unit_tests += tests/unit/scripted_test
tests_unit_scripted_test_LDADD = $(whole_server) $(LDADD)
tests_unit_scripted_test_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=arena_free
