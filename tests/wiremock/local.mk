EXTRA_DIST += $(wildcard $(srcdir)/tests/wiremock/*.py) tests/wiremock/captain.js
PHONY_TARGETS += check-wiremock

# It starts servers as the benchmarks do.
check-wiremock: tpoold
	@PYTHONPATH='$(abs_srcdir)/tests:$(abs_srcdir)/scripts' \
		$(PYTHON) -B -m wiremock --binary tpoold $(ARGS)
