# The private headers hide what they declare, so the library exports only the public names.
libtpool_la_SOURCES += \
	pool/add.c \
	pool/group.c \
	pool/life.c pool/life.h \
	pool/log.c \
	pool/log_escape.c pool/log_escape.h \
	pool/log_line.c pool/log_line.h \
	pool/log_output.c pool/log_output.h \
	pool/log_spool.c pool/log_spool.h \
	pool/log_writer.c pool/log_writer.h \
	pool/pool.c pool/pool.h \
	pool/progress.c pool/progress.h \
	pool/queue.c pool/queue.h \
	pool/result.h \
	pool/run.c pool/run.h \
	pool/system.c pool/system.h \
	pool/take_back.c \
	pool/threads.c pool/threads.h \
	pool/tsan.h \
	pool/waiter.c pool/waiter.h

# To libtool, any -rpath means "make a shared one too". The path is not recorded in the library.
noinst_LTLIBRARIES = libtpool.la
libtpool_la_LDFLAGS = $(AM_LDFLAGS) -version-info 0:1:0 -rpath /usr/lib

install-libtpool: libtpool.la
	$(MKDIR_P) '$(DESTDIR)$(libdir)'
	for file in .libs/libtpool.a .libs/libtpool.so*; do \
		if [ -L $$file ]; then cp -Pf $$file '$(DESTDIR)$(libdir)'; \
		elif [ -f $$file ]; then $(INSTALL_DATA) $$file '$(DESTDIR)$(libdir)'; fi || exit; done

uninstall-libtpool:
	rm -f '$(DESTDIR)$(libdir)'/libtpool.a '$(DESTDIR)$(libdir)'/libtpool.so*

public_HEADERS += pool/log.h pool/tpool.h
pkgconfig_DATA += pool/tpool.pc
cmakedir = $(libdir)/cmake/tpool
cmake_DATA = pool/tpool-config.cmake pool/tpool-config-version.cmake
CLEANFILES += $(cmake_DATA) tpool
EXTRA_DIST += pool/tpool.pc.in $(cmake_DATA:=.in) \
	examples/pool_classic.c examples/pool_elastic.c examples/pool_gzip.c

# For the linter, as the examples include <tpool/tpool.h>.
tpool:
	ln -s '$(abs_srcdir)/pool' $@

pool_pages = pool/man/log_open.3 pool/man/tpool.3 pool/man/tpool_add_work.3 \
	pool/man/tpool_group_new.3 pool/man/tpool_init.3 pool/man/tpool_wait.3
dist_man_MANS += $(pool_pages)

# Each further function that a page names gets a link to it: prints "PAGE LINK" lines.
pool_page_links = cd $(srcdir)/pool/man && \
	$(AWK) '$$1 == ".Nm" && $$2 ".3" != FILENAME { print FILENAME, $$2 ".3" }' $(notdir $(pool_pages))

install-data-hook:
	$(pool_page_links) | while read -r page link; do \
		ln -sf $$page '$(DESTDIR)$(man3dir)'/$$link || exit; done

uninstall-hook:
	$(pool_page_links) | while read -r page link; do rm -f '$(DESTDIR)$(man3dir)'/$$link; done
include scripts/bench/pool/local.mk

EXTRA_DIST += tests/model/check tests/model/pool.pml
PHONY_TARGETS += model
model:
	$(srcdir)/tests/model/check

unit_tests += \
	tests/unit/log_output_test \
	tests/unit/pool_add_test \
	tests/unit/pool_fault_test \
	tests/unit/pool_group_test \
	tests/unit/pool_life_test \
	tests/unit/pool_race_test \
	tests/unit/pool_threads_test \
	tests/unit/pool_withdraw_test
if SERVER
# It checks the log's JSON with yajl.
unit_tests += tests/unit/log_format_test
endif
EXTRA_DIST += tests/unit/log_fixture.h tests/unit/pool_fixture.h

# It calls the queue, which the shared library hides.
tests_unit_pool_withdraw_test_LDFLAGS = $(AM_LDFLAGS) -static

# --wrap reaches only what is linked statically.
tests_unit_pool_fault_test_LDFLAGS = $(AM_LDFLAGS) -static \
	-Wl,--wrap=malloc,--wrap=calloc,--wrap=aligned_alloc,--wrap=free \
	-Wl,--wrap=pthread_create,--wrap=pthread_join,--wrap=clock_gettime
