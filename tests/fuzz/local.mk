# libFuzzer needs clang and its own flags, so these objects are built apart, under fuzz/.
#   make fuzz-replay    runs each target once over its corpus
#   make fuzz           searches for FUZZ_SECONDS with each of FUZZ_TARGETS, growing fuzz/NAME.grown

FUZZ_TARGETS = head chunked conditional url form grpc multipart proxy websocket option route script \
	patch jsonpath template
FUZZ_SECONDS = 600
FUZZ_CC = clang -std=c11 -g -O1 -fsanitize=address,undefined -fno-sanitize-recover=all

fuzz_corpus = $(srcdir)/tests/fuzz/corpus
fuzz_headers = $(wildcard $(srcdir)/proto/*.h $(srcdir)/server/*/*.h $(srcdir)/server/*/*/*.h \
	$(srcdir)/tests/*/*.h)
fuzz_objects = $(patsubst %.c,fuzz/%.fuzz-o,$(filter %.c,$(libproto_a_SOURCES)) tests/fuzz/fuzz.c)

EXTRA_DIST += tests/fuzz/corpus $(wildcard $(srcdir)/tests/fuzz/*.[ch])
CLEANFILES += $(wildcard fuzz/*.fuzzer fuzz/*/*.fuzz-o fuzz/*/*/*.fuzz-o fuzz/*/*/*/*.fuzz-o)
PHONY_TARGETS += fuzz fuzz-replay

.PRECIOUS: fuzz/%.fuzz-o

fuzz/%.fuzz-o: %.c $(fuzz_headers)
	$(AM_V_CC)$(MKDIR_P) $(@D) && $(FUZZ_CC) -fsanitize=fuzzer-no-link $(WARNINGS) -I. \
		$(AM_CPPFLAGS) -U_FORTIFY_SOURCE -c -o $@ $<

fuzz/%.fuzzer: fuzz/tests/fuzz/%_fuzz.fuzz-o $(fuzz_objects)
	$(AM_V_CCLD)$(FUZZ_CC) -fsanitize=fuzzer -o $@ $^ $(fuzz_libs)

fuzz/option.fuzzer: fuzz_libs = -Wl,--wrap=getaddrinfo
fuzz/option.fuzzer: $(patsubst %,fuzz/server/%.fuzz-o,base/error config/address config/options \
	config/units config/urls config/value)

fuzz/route.fuzzer: $(patsubst %,fuzz/server/%.fuzz-o,base/budget base/error base/arena \
	route/route)
fuzz/script.fuzzer: $(patsubst %,fuzz/server/%.fuzz-o,config/units \
	endpoints/script/draws endpoints/shared/random)
fuzz/patch.fuzzer: fuzz_libs = -lyajl
fuzz/patch.fuzzer: $(patsubst %,fuzz/server/%.fuzz-o,admin/patch base/arena base/budget base/buffer base/error \
	base/report config/address config/change config/edits config/options config/units config/urls \
	config/value json/json_check json/json_tree) \
	$(patsubst %.c,fuzz/%.fuzz-o,$(filter %.c,$(libtpool_la_SOURCES)))
fuzz/jsonpath.fuzzer fuzz/template.fuzzer: fuzz_libs = -lyajl -lpcre2-8 -lz
fuzz/jsonpath.fuzzer fuzz/template.fuzzer: $(patsubst %,fuzz/server/%.fuzz-o,base/arena base/budget \
	base/buffer base/error base/peer endpoints/shared/random endpoints/shared/unpack \
	json/json_number json/json_tree json/json_string json/json_write) \
	$(patsubst %.c,fuzz/%.fuzz-o,$(filter server/stubs/expr/%.c,$(tpoold_SOURCES)))

fuzz-replay: $(FUZZ_TARGETS:%=fuzz/%.fuzzer)
	@for name in $(FUZZ_TARGETS); do \
		fuzz/$$name.fuzzer $(fuzz_corpus)/$$name/* 2>fuzz/replay.log || \
			{ cat fuzz/replay.log; exit 1; }; \
		echo "fuzz-replay: $$name passes $$(grep -c ^Executed fuzz/replay.log) inputs"; \
	done; rm fuzz/replay.log

fuzz: $(FUZZ_TARGETS:%=fuzz/%.fuzzer)
	for name in $(FUZZ_TARGETS); do \
		$(MKDIR_P) fuzz/$$name.grown && \
		fuzz/$$name.fuzzer -max_total_time=$(FUZZ_SECONDS) -max_len=5000 -timeout=10 \
			-artifact_prefix=fuzz/$$name- fuzz/$$name.grown $(fuzz_corpus)/$$name || exit 1; \
	done
