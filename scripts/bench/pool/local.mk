# Not an automake program, so that configure needs neither C++ nor the peers.
bench_pool_sources = scripts/bench/pool/measure.cpp scripts/bench/pool/pools.cpp
bench_pool_peers = apr-1 apr-util-1 glib-2.0 libuv tbb

EXTRA_DIST += $(bench_pool_sources) scripts/bench/pool/pools.h \
	scripts/bench/pool/__init__.py scripts/bench/pool/__main__.py
CLEANFILES += scripts/bench/pool/measure
PHONY_TARGETS += bench-pool

# libtpool is linked as its peers are: as a shared library.
scripts/bench/pool/measure: $(bench_pool_sources) scripts/bench/pool/pools.h pool/tpool.h | libtpool.la
	$(AM_V_GEN)$(MKDIR_P) $(@D) && c++ -std=c++20 -O2 -Wall -Wextra -pthread -I$(srcdir)/pool \
		-o $@ $(filter %.cpp,$^) -L.libs -ltpool -Wl,-rpath,'$(abs_builddir)/.libs' \
		$$($(PKG_CONFIG) --cflags --libs $(bench_pool_peers))

bench-pool: scripts/bench/pool/measure libtpool.la
	PYTHONPATH=$(srcdir)/scripts $(PYTHON) -B -m bench.pool $< $(ARGS)
