EXTRA_DIST += $(wildcard $(srcdir)/scripts/bench/overload/*.py $(srcdir)/scripts/bench/overload/*.c)
PHONY_TARGETS += bench-overload

bench-overload: tpoold
	@$(run_suite) bench.overload --binary tpoold $(ARGS)
