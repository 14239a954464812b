comma = ,
module_calls = $(sort $(shell grep -oP 'tpoold_\w+(?=\x28)' $(srcdir)/server/include/tpoold.h))

tpoold_LDFLAGS = $(AM_LDFLAGS)
if STATIC_LINK
tpoold_LDFLAGS += -Wc,-static-pie
libtpoold_libs = -static-pie $(SERVER_LIBS) $(OPENSSL_LIBS)
else
tpoold_LDFLAGS += -Wl,--dynamic-list=$(srcdir)/server/exports.list
libtpoold_requires = $(SERVER_REQUIRES)
# For modules that a user's program loads. By name, as pkg-config mangles a pattern, and -rdynamic
# would let the program's own names displace a module's.
libtpoold_libs = $(patsubst %,-Wl$(comma)--export-dynamic-symbol=%,$(module_calls))
endif
system_libs = $(SERVER_LIBS) $(OPENSSL_LIBS) $(SYSTEMD_LIBS) -ldl -lm

# The pool's objects are linked in, so that tpoold runs from anywhere.
tpoold_LDADD = libproto.a $(libtpool_la_OBJECTS) $(system_libs)
EXTRA_tpoold_DEPENDENCIES = $(libtpool_la_OBJECTS) server/exports.list
EXTRA_DIST += server/exports.list

tpoold_SOURCES += server/embed.c server/embed.h server/main.c server/program.c
dist_man_MANS += server/tpoold.8

install-tpoold: tpoold
	$(MKDIR_P) '$(DESTDIR)$(bindir)'
	$(INSTALL_PROGRAM) tpoold '$(DESTDIR)$(bindir)'

uninstall-tpoold:
	rm -f '$(DESTDIR)$(bindir)/tpoold'

# libtpoold is made of the program's own objects, so that nothing is compiled twice. They become one
# object in which only the public names are global, and no other can collide with a user's.
server_objects = $(filter-out server/main.o,$(tpoold_OBJECTS))
lib_LIBRARIES = libtpoold.a
libtpoold_a_SOURCES =
libtpoold_a_LIBADD = libtpoold.o
pkgconfig_DATA += server/libtpoold.pc
EXTRA_DIST += server/libtpoold.pc.in
CLEANFILES += libtpoold.o

server_cmakedir = $(libdir)/cmake/tpoold
server_cmake_DATA = server/tpoold-config.cmake server/tpoold-config-version.cmake
CLEANFILES += $(server_cmake_DATA)
EXTRA_DIST += server/tpoold-config.cmake.in

server/tpoold-config-version.cmake: pool/tpool-config-version.cmake.in GNUmakefile
	$(fill_in)

# What the library has and the program has not.
EXTRA_LIBRARIES = libtestcall.a
libtestcall_a_SOURCES = server/test_call.c

unit_tests += tests/unit/test_call_test
tests_unit_test_call_test_LDADD = tests/unit/libmain.a libtpoold.a $(system_libs) $(CHECK_LIBS)

# --wrap reaches libtpoold's calls, as it is linked statically.
unit_tests += tests/unit/embed_test
tests_unit_embed_test_LDADD = $(tests_unit_test_call_test_LDADD)
tests_unit_embed_test_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=malloc,--wrap=calloc,--wrap=aligned_alloc \
	-Wl,--wrap=reallocarray,--wrap=strndup,--wrap=pthread_create

# For a Check suite that needs more of the server than a few files: the library with every name.
check_LIBRARIES += libserver.a
libserver_a_SOURCES =
libserver_a_LIBADD = $(server_objects)
libserver_a_DEPENDENCIES = $(server_objects)
whole_server = libserver.a libproto.a libtpool.la $(system_libs)

include server/admin/local.mk
include server/app/local.mk
include server/base/local.mk
include server/config/local.mk
include server/endpoints/httpbin/local.mk
include server/endpoints/local.mk
include server/endpoints/script/local.mk
include server/endpoints/shared/local.mk
include server/exchange/local.mk
include server/handler/local.mk
include server/include/local.mk
include server/json/local.mk
include server/module/local.mk
include server/net/local.mk
include server/process/local.mk
include server/route/local.mk
include server/stats/local.mk
include server/stubs/expr/local.mk
include server/stubs/local.mk
include server/wire/local.mk
include server/work/local.mk
include server/worker/local.mk

libtpoold.o: $(server_objects) $(libtestcall_a_OBJECTS) $(libproto_a_OBJECTS) $(libtpool_la_OBJECTS)
	$(AM_V_GEN)$(LIBTOOL) --silent --tag=CC --mode=link $(CC) -o whole-$@ $^ && \
		$(OBJCOPY) --wildcard --keep-global-symbol='tpoold_*' whole-$@ $@ && rm whole-$@

server/libtpoold.pc server/tpoold-config.cmake: server/include/tpoold.h
