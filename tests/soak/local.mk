EXTRA_DIST += $(wildcard $(srcdir)/tests/soak/*.py)
PHONY_TARGETS += soak

# It has the clients of the end-to-end tests, and measures and reports as the benchmarks do.
soak: tpoold
	@TPOOL_BUILD='$(abs_builddir)' \
		PYTHONPATH='$(abs_srcdir)/tests:$(abs_srcdir)/tests/support:$(abs_srcdir)/scripts' \
		$(PYTHON) -B -m soak $(ARGS)
