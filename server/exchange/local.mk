tpoold_SOURCES += \
	server/exchange/access_log.c \
	server/exchange/access_log.h \
	server/exchange/await.c \
	server/exchange/await.h \
	server/exchange/body.c \
	server/exchange/body.h \
	server/exchange/date.c \
	server/exchange/date.h \
	server/exchange/exchange.c \
	server/exchange/exchange.h \
	server/exchange/inbox.c \
	server/exchange/inbox.h \
	server/exchange/life.c \
	server/exchange/life.h \
	server/exchange/loan.c \
	server/exchange/loan.h \
	server/exchange/outcome.c \
	server/exchange/outcome.h \
	server/exchange/pace.c \
	server/exchange/pace.h \
	server/exchange/refusal_reply.c \
	server/exchange/refusal_reply.h \
	server/exchange/reserve.c \
	server/exchange/reserve.h \
	server/exchange/room.c \
	server/exchange/room.h \
	server/exchange/run.c \
	server/exchange/run.h \
	server/exchange/state.h \
	server/exchange/subscribers.c \
	server/exchange/subscribers.h \
	server/exchange/upgrade.c \
	server/exchange/upgrade.h

unit_tests += tests/unit/exchange_test
tests_unit_exchange_test_LDADD = $(whole_server) $(LDADD)
