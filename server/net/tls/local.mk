tpoold_SOURCES += server/net/tls/tls.h

if HAVE_OPENSSL
tpoold_SOURCES += \
	server/net/tls/tls_bio.c \
	server/net/tls/tls_bio.h \
	server/net/tls/tls_bundle.c \
	server/net/tls/tls_certificates.c \
	server/net/tls/tls_client.c \
	server/net/tls/tls_context.c \
	server/net/tls/tls_handshake.c \
	server/net/tls/tls_memory.c \
	server/net/tls/tls_private.h \
	server/net/tls/tls_socket.c \
	server/net/tls/tls_tickets.c

unit_tests += tests/unit/tls_memory_test
tests_unit_tls_memory_test_LDADD = $(whole_server) $(LDADD)
else
tpoold_SOURCES += server/net/tls/tls_missing.c
endif

test_modules += tests/faults/calendar.so
tests/faults/calendar.so: MODULE_LIBS = -fno-sanitize=all
