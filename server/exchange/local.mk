tpoold_SOURCES += \
	server/exchange/body.c \
	server/exchange/body.h \
	server/exchange/exchange.c \
	server/exchange/exchange.h \
	server/exchange/exchanges.c \
	server/exchange/outcome.c \
	server/exchange/private.h \
	server/exchange/refusal.c \
	server/exchange/room.c \
	server/exchange/room.h \
	server/exchange/run.c \
	server/exchange/state.h \
	server/exchange/subscribers.c \
	server/exchange/subscribers.h

unit_tests += tests/unit/exchange_test
tests_unit_exchange_test_LDADD = $(whole_server) $(LDADD)
