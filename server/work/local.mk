tpoold_SOURCES += \
	server/work/admission.c \
	server/work/admission.h \
	server/work/alarm.c \
	server/work/alarm.h \
	server/work/bound.c \
	server/work/bound.h \
	server/work/brevity.h \
	server/work/dispatch.c \
	server/work/dispatch.h \
	server/work/item.h \
	server/work/mailbox.c \
	server/work/mailbox.h \
	server/work/queue.c \
	server/work/queue.h \
	server/work/route_limit.h \
	server/work/service.h \
	server/work/tandem.c \
	server/work/tandem.h \
	server/work/threads.c \
	server/work/threads.h \
	server/work/timeouts.c \
	server/work/timeouts.h \
	server/work/waker.c \
	server/work/waker.h

unit_tests += tests/unit/admission_test
tests_unit_admission_test_SOURCES = tests/unit/admission_test.c server/work/admission.c

unit_tests += tests/unit/alarm_test
tests_unit_alarm_test_LDADD = $(whole_server) $(LDADD)

unit_tests += tests/unit/tandem_test
tests_unit_tandem_test_SOURCES = tests/unit/tandem_test.c server/work/tandem.c

unit_tests += tests/unit/bound_test
tests_unit_bound_test_SOURCES = tests/unit/bound_test.c server/work/bound.c

unit_tests += tests/unit/dispatch_test
tests_unit_dispatch_test_SOURCES = tests/unit/dispatch_test.c tests/unit/service_fixture.h
tests_unit_dispatch_test_LDADD = $(whole_server) $(LDADD)
