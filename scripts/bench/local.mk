# The suites build their own C programs, so that no peer's library is needed to build tpoold.

run_suite = PYTHONPATH='$(abs_srcdir)/scripts' PATH="$$PATH:/usr/sbin" $(PYTHON) -B -m

PHONY_TARGETS += bench bench-wide bench-features bench-instructions

bench: tpoold
	@$(run_suite) bench.speed --binary tpoold $(ARGS)

bench-wide: tpoold
	@$(run_suite) bench.wide --binary tpoold $(ARGS)

bench-features: tpoold
	@$(run_suite) bench.features --binary tpoold $(ARGS)

bench-instructions: tpoold
	@$(run_suite) bench.instructions --binary tpoold $(ARGS)

EXTRA_DIST += $(wildcard $(addprefix $(srcdir)/scripts/bench/*.,py c cpp h lua))
include scripts/bench/overload/local.mk
