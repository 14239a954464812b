tpoold_SOURCES += \
	server/admin/access.c \
	server/admin/admin.c \
	server/admin/admin.h \
	server/admin/control.c \
	server/admin/format.c \
	server/admin/history.c \
	server/admin/live.c \
	server/admin/live.h \
	server/admin/metrics.c \
	server/admin/pages.h \
	server/admin/patch.c \
	server/admin/probes.c \
	server/admin/requests.c \
	server/admin/stats.c \
	server/admin/stubs.c \
	server/admin/wiremock.c \
	server/admin/wiremock.h \
	server/admin/wiremock_journal.c \
	server/admin/wiremock_mappings.c \
	server/admin/wiremock_scenarios.c

# The style, and then the scripts in the order in which they run.
page_parts = \
	server/admin/page/style.css \
	server/admin/page/text.js \
	server/admin/page/dom.js \
	server/admin/page/server.js \
	server/admin/page/access.js \
	server/admin/page/samples.js \
	server/admin/page/status.js \
	server/admin/page/chart.js \
	server/admin/page/charts.js \
	server/admin/page/tables.js \
	server/admin/page/kept.js \
	server/admin/page/search.js \
	server/admin/page/request.js \
	server/admin/page/requests.js \
	server/admin/page/stubs.js \
	server/admin/page/field.js \
	server/admin/page/controls.js \
	server/admin/page/main.js

nodist_tpoold_SOURCES = server/admin/page_bytes.c
CLEANFILES += server/admin/page_bytes.c
EXTRA_DIST += server/admin/page/embed server/admin/page/index.html $(page_parts)

server/admin/page_bytes.c: server/admin/page/embed server/admin/page/index.html $(page_parts)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(SHELL) $^ >$@.tmp && mv $@.tmp $@
