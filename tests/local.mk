# A Check suite is a program in unit_tests, built from the .c file of its name unless it has
# _SOURCES. A handler module for the end-to-end tests is a .so in test_modules, built likewise.

include tests/faults/local.mk
include tests/fuzz/local.mk
include tests/soak/local.mk
include tests/wiremock/local.mk

check_LIBRARIES += tests/unit/libmain.a
tests_unit_libmain_a_SOURCES = tests/unit/main.c tests/unit/suite.h
LDADD = tests/unit/libmain.a $(noinst_LIBRARIES) libtpool.la $(SERVER_LIBS) $(CHECK_LIBS) -lm

check_PROGRAMS += $(unit_tests)
TESTS = $(unit_tests)

test_modules += tests/modules/gate.so
if SERVER
check_DATA = $(test_modules)
endif
CLEANFILES += $(test_modules)
EXTRA_DIST += $(test_modules:.so=.c) tests/pytest.ini \
	$(wildcard $(addprefix $(srcdir)/tests/,support/*.py e2e/*.py e2e/*/*.py))

%.so: %.c server/include/tpoold.h
	$(AM_V_CC)$(MKDIR_P) $(@D) && $(COMPILE) -fPIC -shared $(LDFLAGS) -o $@ $< $(MODULE_LIBS)

PHONY_TARGETS += check-unit check-e2e run-e2e stage

check-unit: $(BUILT_SOURCES)
	$(MAKE) $(AM_MAKEFLAGS) check-TESTS

# An install for the tests that build programs and modules as a user does.
stage: all
	$(AM_V_GEN)rm -rf stage && $(MAKE) $(AM_MAKEFLAGS) install DESTDIR='$(abs_builddir)/stage' \
		>stage.log 2>&1 || { cat stage.log; exit 1; }

clean-local:
	rm -rf stage stage.log

# PYTEST_FLAGS narrows the run: make check-e2e PYTEST_FLAGS='-k echo'
PYTEST_FLAGS = -n 6 --dist loadfile
check-e2e: $(check_DATA) stage
check-e2e run-e2e:
	cd $(srcdir)/tests && TPOOL_BUILD='$(abs_builddir)' $(PYTHON) -B -m pytest $(PYTEST_FLAGS)

# After the suites and not beside them, so that the two reports stay apart.
if SERVER
check-local: check-TESTS
	$(MAKE) $(AM_MAKEFLAGS) check-e2e
endif
