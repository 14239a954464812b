EXTRA_DIST += $(wildcard $(srcdir)/scripts/bench/overload/*.py $(srcdir)/scripts/bench/overload/*.c)
PHONY_TARGETS += bench-overload

bench-overload: all
	PYTHONPATH='$(abs_srcdir)/scripts' $(PYTHON) -B -m bench.overload \
		--tpoold '$(abs_builddir)/tpoold' $(ARGS)
