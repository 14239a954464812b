EXTRA_DIST += $(wildcard $(srcdir)/scripts/bench/soak/*.py)
PHONY_TARGETS += soak

# It has the clients of the end-to-end tests.
soak: tpoold
	@TPOOL_BUILD='$(abs_builddir)' PYTHONPATH='$(abs_srcdir)/scripts:$(abs_srcdir)/tests/e2e' \
		$(PYTHON) -B -m bench.soak $(ARGS)
