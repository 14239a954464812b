tpoold_SOURCES += \
	server/net/acceptor.c \
	server/net/acceptor.h \
	server/net/balance.c \
	server/net/balance.h \
	server/net/connection.c \
	server/net/connection.h \
	server/net/connections.h \
	server/net/deadline.c \
	server/net/ending.c \
	server/net/io.c \
	server/net/opening.c \
	server/net/pace.h \
	server/net/private.h \
	server/net/ration.c \
	server/net/ration.h \
	server/net/socket.c \
	server/net/socket.h \
	server/net/transport.h \
	server/net/turns.c \
	server/net/turns.h

unit_tests += tests/unit/balance_test tests/unit/ration_test
tests_unit_balance_test_SOURCES = tests/unit/balance_test.c server/net/balance.c \
	$(stats_sources)
tests_unit_ration_test_SOURCES = tests/unit/ration_test.c server/net/ration.c

include server/net/tls/local.mk
