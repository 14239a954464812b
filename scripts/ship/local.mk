# What docs/shipping.md describes. The Makefile picks the variant for each of these targets.

ship = $(srcdir)/scripts/ship
EXTRA_DIST += $(filter-out %/local.mk,$(wildcard $(ship)/*))

PHONY_TARGETS += image deb check-static check-arm64 check-deb check-manifests check-spaces

architecture = $(subst x86_64,amd64,$(subst aarch64,arm64,$(host_cpu)))
image_archive = ../tpoold-$(architecture).oci.tar
tarball = $(distdir).tar.gz

image: all
	$(AM_V_at)$(STRIP) -o tpoold.stripped tpoold
	$(PYTHON) $(ship)/image.py tpoold.stripped $(architecture) $(VERSION) $(image_archive)
	$(AM_V_at)rm tpoold.stripped

deb: dist
	$(ship)/deb $(tarball) $(VERSION) ../deb

# The image's ports are fixed, so its tests have a network of their own.
check-static: image stage
	TPOOL_IMAGE="$$(realpath $(image_archive))" unshare --map-root-user --net sh -ec \
		'ip link set lo up && exec "$$@"' - $(MAKE) $(AM_MAKEFLAGS) run-e2e \
		PYTEST_FLAGS='$(patsubst %,e2e/shipping/shipped_%.py,static image manifests)'

pool_suites = $(filter tests/unit/pool_%,$(unit_tests))
smoke_tests = e2e/tcp/test_echo.py e2e/endpoints/test_basics.py e2e/endpoints/test_streams.py \
	e2e/http1/test_body.py e2e/monitoring/test_probes.py e2e/udp/test_echo.py

check-arm64: tpoold $(pool_suites)
	for suite in $(pool_suites); do \
		CK_TIMEOUT_MULTIPLIER=10 qemu-aarch64 -L /usr/aarch64-linux-gnu $$suite || exit; done
	printf '#!/bin/sh\nexec qemu-aarch64 "$${0%%.emulated}" "$$@"\n' >tpoold.emulated
	chmod +x tpoold.emulated
	TPOOL_PROGRAM=tpoold.emulated $(MAKE) $(AM_MAKEFLAGS) run-e2e PYTEST_FLAGS='$(smoke_tests)'

check-deb:
	lintian --fail-on error ../deb/*.changes
	$(ship)/check-deb ../deb

check-manifests:
	kubectl kustomize $(ship)/kubernetes >/dev/null
	docker-compose -f $(ship)/compose.yaml config --quiet
	actionlint $(ship)/github-actions.yaml

check-spaces: dist
	$(ship)/check-spaces $(tarball) $(ARGS)
