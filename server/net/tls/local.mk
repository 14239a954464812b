tpoold_SOURCES += server/net/tls/tls.h

if HAVE_OPENSSL
tpoold_SOURCES += \
	server/net/tls/tls_bio.c \
	server/net/tls/tls_bio.h \
	server/net/tls/tls_certificates.c \
	server/net/tls/tls_context.c \
	server/net/tls/tls_context.h \
	server/net/tls/tls_handshake.c \
	server/net/tls/tls_socket.c \
	server/net/tls/tls_socket.h \
	server/net/tls/tls_temporary.c
else
tpoold_SOURCES += server/net/tls/tls_missing.c
endif
