EXTRA_DIST += $(wildcard $(addprefix $(srcdir)/scripts/bench/overload/,*.py *.c generator/*.[ch]))
PHONY_TARGETS += bench-overload

bench-overload: tpoold
	@$(run_suite) bench.overload --binary tpoold $(ARGS)
