# -static links in this build's libtpool, so tpoold runs from anywhere; system libraries stay shared.
tpoold_LDFLAGS = $(AM_LDFLAGS) -static -Wl,--dynamic-list=$(srcdir)/server/exports.list
tpoold_LDADD = libproto.a libtpool.la $(SERVER_LIBS) $(OPENSSL_LIBS) $(SYSTEMD_LIBS) -ldl -lm
EXTRA_tpoold_DEPENDENCIES = server/exports.list
EXTRA_DIST += server/exports.list

# For a Check suite that needs more of the server than a few files.
whole_server = $(filter-out server/main.o,$(tpoold_OBJECTS)) $(tpoold_LDADD)

include server/admin/local.mk
include server/base/local.mk
include server/config/local.mk
include server/endpoints/local.mk
include server/exchange/local.mk
include server/json/local.mk
include server/net/local.mk
include server/process/local.mk
include server/stats/local.mk
include server/wire/http1/local.mk
include server/wire/tcp/local.mk
include server/wire/udp/local.mk
include server/wire/websocket/local.mk
include server/work/local.mk
include server/worker/local.mk
