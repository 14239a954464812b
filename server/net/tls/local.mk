tpoold_SOURCES += server/net/tls/tls.h

if HAVE_OPENSSL
tpoold_SOURCES += \
	server/net/tls/tls_certificates.c \
	server/net/tls/tls_context.c \
	server/net/tls/tls_context.h \
	server/net/tls/tls_handshake.c \
	server/net/tls/tls_stream.c \
	server/net/tls/tls_stream.h \
	server/net/tls/tls_temporary.c \
	server/net/tls/tls_wire.c \
	server/net/tls/tls_wire.h
else
tpoold_SOURCES += server/net/tls/tls_missing.c
endif
