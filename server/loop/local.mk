tpoold_SOURCES += \
	server/loop/acceptor.c \
	server/loop/acceptor.h \
	server/loop/admission.c \
	server/loop/admission.h \
	server/loop/balance.c \
	server/loop/balance.h \
	server/loop/connection.c \
	server/loop/connection.h \
	server/loop/connections.c \
	server/loop/connections.h \
	server/loop/deadline.c \
	server/loop/dispatch.c \
	server/loop/dispatch.h \
	server/loop/dispatcher.c \
	server/loop/dispatcher.h \
	server/loop/drain.c \
	server/loop/expiry.c \
	server/loop/greeting.c \
	server/loop/job.h \
	server/loop/linger.c \
	server/loop/loop.c \
	server/loop/loop.h \
	server/loop/mailbox.c \
	server/loop/mailbox.h \
	server/loop/service.h \
	server/loop/socket.c \
	server/loop/state.h \
	server/loop/threads.c \
	server/loop/transport.h \
	server/loop/turns.c \
	server/loop/turns.h \
	server/loop/upkeep.c

unit_tests += tests/unit/admission_test
tests_unit_admission_test_SOURCES = tests/unit/admission_test.c server/loop/admission.c
