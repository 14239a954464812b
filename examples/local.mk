EXTRA_DIST += examples/hello.c examples/store.c
