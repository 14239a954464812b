# The suites build their own C programs, so that no peer's library is needed to build tpoold.

# The shell must not expand a pattern of rows.
run_suite = set -f; PYTHONPATH='$(abs_srcdir)/scripts' PATH="$$PATH:/usr/sbin" $(PYTHON) -B -m

PHONY_TARGETS += bench bench-instructions

bench: tpoold libtpoold.a server/libtpoold.pc
	@$(run_suite) bench.speed --binary tpoold $(ARGS)

bench-instructions: tpoold
	@$(run_suite) bench.instructions --binary tpoold $(ARGS)

EXTRA_DIST += $(wildcard $(addprefix $(srcdir)/scripts/bench/*.,py c cpp h lua) $(srcdir)/scripts/bench/speed/*.py)
include scripts/bench/overload/local.mk
