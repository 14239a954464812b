# Configures build/VARIANT/ when needed, and forwards to the automake build there.
# docs/development.md describes the targets.

VARIANT ?= release
PREFIX ?= /usr/local
BUILD = build/$(VARIANT)

checked = --enable-werror --disable-hardening
flags_release =
flags_clang = --enable-werror --without-openssl --without-systemd CC=clang
flags_asan = $(checked) CFLAGS='-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all'
# Clang's ThreadSanitizer runs the tests in three quarters of the time that gcc's takes.
flags_tsan = $(checked) CC=clang CFLAGS='-O1 -g -fsanitize=thread'
flags_coverage = $(checked) CFLAGS='-O0 -g --coverage -fprofile-update=atomic'
flags_static = --enable-static-link --disable-shared CFLAGS=-O2
flags_arm64 = $(flags_static) --host=aarch64-linux-gnu PKG_CONFIG=/usr/bin/pkg-config \
	PKG_CONFIG_LIBDIR=$(arm64)/lib/aarch64-linux-gnu/pkgconfig LDFLAGS=-L$(arm64)/lib/aarch64-linux-gnu \
	CPPFLAGS='-isystem $(arm64)/include -isystem $(arm64)/include/aarch64-linux-gnu'
arm64 = ../arm64-libraries/usr

ifeq ($(origin flags_$(VARIANT)),undefined)
$(error VARIANT=$(VARIANT): choose release, clang, asan, tsan, coverage, static or arm64)
endif

export configure_flags = --prefix='$(PREFIX)' $(flags_$(VARIANT)) $(CONFIGURE_FLAGS)

MAKEFLAGS += --no-print-directory
forward = $(MAKE) -C $(BUILD) $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
plain = all check check-unit check-e2e install uninstall dist distcheck
with_tools = check-wiremock lint model fuzz fuzz-replay soak bench bench-instructions bench-overload bench-pool
shipping = deb check-deb check-manifests check-spaces

.PHONY: $(plain) $(with_tools) $(shipping) static image check-static check-arm64
.PHONY: run asan tsan coverage format clean FORCE
.NOTPARALLEL:

$(plain): $(BUILD)/GNUmakefile
	@+$(forward) $@

$(with_tools):
	@scripts/packages install build $(@:-replay=)
	@$(MAKE) --silent $(BUILD)/GNUmakefile
	@+$(forward) $@

bench: static

# With VARIANT=arm64, the first two are for that machine.
static image check-static: shipped = $(or $(filter arm64,$(VARIANT)),static)
check-arm64: shipped = arm64
static image check-static check-arm64:
	@scripts/packages install build $(filter-out static,$@ $(shipped)) $(if $(filter check-%,$@),test)
	@$(MAKE) VARIANT=$(shipped) forward-$(patsubst static,all,$@)

$(shipping):
	@scripts/packages install build $(filter %deb,$@)
	@$(MAKE) forward-$@

check-deb: deb

forward-%: $(BUILD)/GNUmakefile
	@+$(forward) $*

build/arm64/GNUmakefile: build/arm64-libraries
build/arm64-libraries: scripts/packages
	mkdir -p build && scripts/ship/arm64-libraries $@

run: all
	@$(BUILD)/tpoold $(ARGS)

# make unit-NAME builds and runs the one suite tests/unit/NAME_test.c.
unit-%: $(BUILD)/GNUmakefile
	@+$(forward) tests/unit/$*_test
	$(BUILD)/tests/unit/$*_test

# make build/release/FILE builds only that file.
$(BUILD)/%: $(BUILD)/GNUmakefile FORCE
	@+$(forward) $*

asan tsan:
	@scripts/packages install build test $(filter tsan,$@)
	@$(MAKE) VARIANT=$@ check

coverage:
	@scripts/packages install build test coverage
	[ ! -d build/$@ ] || find build/$@ -name '*.gcda' -delete
	@$(MAKE) VARIANT=$@ check
	scripts/coverage build/$@

format:
	git ls-files -z '*.[ch]' '*.cpp' | xargs -0 clang-format -i

clean:
	rm -rf build

configure:
	mkdir -p build-aux && LIBTOOLIZE="libtoolize --quiet" autoreconf --install

$(BUILD)/GNUmakefile: $(BUILD)/flags | configure
	cd $(BUILD) && ../../configure --quiet $(configure_flags)

# Other flags make the objects stale, and make cannot tell, so the variant starts afresh.
$(BUILD)/flags: FORCE
	@[ -f $@ ] && [ "$$(cat $@)" = "$$configure_flags" ] || \
		{ rm -rf $(BUILD) && mkdir -p $(BUILD) && echo "$$configure_flags" >$@; }
