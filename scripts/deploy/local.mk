unitdir = $(prefix)/lib/systemd/system
unit_DATA = scripts/deploy/tpoold.service
dist_unit_DATA = scripts/deploy/tpoold.socket

deploydir = $(docdir)/examples
dist_deploy_DATA = scripts/deploy/tpoold.conf scripts/deploy/tpoold.logrotate

EXTRA_DIST += scripts/deploy/tpoold.service.in
CLEANFILES += $(unit_DATA)

scripts/deploy/tpoold.service: scripts/deploy/tpoold.service.in GNUmakefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(SED) 's|[@]bindir@|$(bindir)|' $< >$@
