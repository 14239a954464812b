tpoold_SOURCES += \
	server/work/admission.c \
	server/work/admission.h \
	server/work/dispatch.c \
	server/work/dispatch.h \
	server/work/dispatcher.c \
	server/work/dispatcher.h \
	server/work/expiry.c \
	server/work/job.h \
	server/work/mailbox.c \
	server/work/mailbox.h \
	server/work/service.h \
	server/work/threads.c

unit_tests += tests/unit/admission_test
tests_unit_admission_test_SOURCES = tests/unit/admission_test.c server/work/admission.c
