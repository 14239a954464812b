tpoold_SOURCES += \
	server/base/arena.c \
	server/base/arena.h \
	server/base/budget.c \
	server/base/budget.h \
	server/base/buffer.c \
	server/base/buffer.h \
	server/base/clock.h \
	server/base/crash.c \
	server/base/crash.h \
	server/base/digest.h \
	server/base/error.c \
	server/base/error.h \
	server/base/macros.h \
	server/base/peer.c \
	server/base/peer.h \
	server/base/refusal.c \
	server/base/refusal.h \
	server/base/report.c \
	server/base/report.h \
	server/base/shared.h \
	server/base/spares.c \
	server/base/spares.h

unit_tests += tests/unit/buffer_test
tests_unit_buffer_test_SOURCES = tests/unit/buffer_test.c server/base/budget.c server/base/buffer.c
