tpoold_SOURCES += \
	server/net/acceptor.c \
	server/net/acceptor.h \
	server/net/balance.c \
	server/net/balance.h \
	server/net/connection.c \
	server/net/connection.h \
	server/net/connections.c \
	server/net/connections.h \
	server/net/deadline.c \
	server/net/linger.c \
	server/net/listener_class.h \
	server/net/opening.c \
	server/net/socket.c \
	server/net/transport.h \
	server/net/turns.c \
	server/net/turns.h

include server/net/tls/local.mk
