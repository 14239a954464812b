tpoold_SOURCES += server/tls/tls.h

if HAVE_OPENSSL
tpoold_SOURCES += \
	server/tls/tls_certificates.c \
	server/tls/tls_context.c \
	server/tls/tls_context.h \
	server/tls/tls_handshake.c \
	server/tls/tls_stream.c \
	server/tls/tls_stream.h \
	server/tls/tls_temporary.c \
	server/tls/tls_wire.c \
	server/tls/tls_wire.h
else
tpoold_SOURCES += server/tls/tls_missing.c
endif
