include scripts/bench/local.mk
include scripts/deploy/local.mk
include scripts/ship/local.mk

EXTRA_DIST += scripts/coverage scripts/fleet scripts/haproxy.cfg scripts/layers scripts/lint \
	scripts/packages scripts/run scripts/test

PHONY_TARGETS += lint
lint: configured.h | tpool
	@$(srcdir)/scripts/lint -std=c11 -I'$(abs_builddir)' -I'$(abs_srcdir)/server' \
		$(subst -I$(srcdir),-I$(abs_srcdir),$(AM_CPPFLAGS)) -U_FORTIFY_SOURCE
