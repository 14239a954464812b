unitdir = $(prefix)/lib/systemd/system
unit_DATA = scripts/deploy/tpoold.service

# Without libsystemd, tpoold would never say that it is ready, nor take the socket.
if HAVE_LIBSYSTEMD
service_type = notify
dist_unit_DATA = scripts/deploy/tpoold.socket
else
service_type = exec
endif

deploydir = $(docdir)/examples
dist_deploy_DATA = scripts/deploy/tpoold.conf scripts/deploy/tpoold.logrotate

EXTRA_DIST += scripts/deploy/tpoold.service.in
CLEANFILES += $(unit_DATA)

scripts/deploy/tpoold.service: scripts/deploy/tpoold.service.in GNUmakefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
		$(SED) -e 's|[@]bindir@|$(bindir)|' -e 's|[@]service_type@|$(service_type)|' $< >$@
