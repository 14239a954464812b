# The shim is loaded ahead of any sanitizer's runtime, so it cannot be built with one.
test_modules += tests/faults/shim.so tests/modules/ledger.so
tests/faults/shim.so: MODULE_LIBS = -fno-sanitize=all -ldl
