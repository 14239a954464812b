tpoold_SOURCES += \
	server/wire/udp/batch.c \
	server/wire/udp/batch.h \
	server/wire/udp/datagram.c \
	server/wire/udp/datagram.h \
	server/wire/udp/guard.c \
	server/wire/udp/guard.h \
	server/wire/udp/udp.c \
	server/wire/udp/udp.h

unit_tests += tests/unit/udp_guard_test
tests_unit_udp_guard_test_SOURCES = tests/unit/udp_guard_test.c server/wire/udp/guard.c
