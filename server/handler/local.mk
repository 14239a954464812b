tpoold_SOURCES += \
	server/handler/beneath.c \
	server/handler/builtin.h \
	server/handler/cookie.c \
	server/handler/dry_run.h \
	server/handler/error.c \
	server/handler/error.h \
	server/handler/failure.c \
	server/handler/failure.h \
	server/handler/file.c \
	server/handler/folder.c \
	server/handler/grpc.c \
	server/handler/guard.c \
	server/handler/guard.h \
	server/handler/message.c \
	server/handler/message.h \
	server/handler/parts.c \
	server/handler/problem.c \
	server/handler/problem.h \
	server/handler/reply.c \
	server/handler/reply.h \
	server/handler/request.c \
	server/handler/request.h \
	server/handler/step.c \
	server/handler/step.h \
	server/handler/upgrade.c \
	server/handler/upgrade.h

unit_tests += tests/unit/arena_test
tests_unit_arena_test_SOURCES = tests/unit/arena_test.c server/base/arena.c server/base/budget.c
