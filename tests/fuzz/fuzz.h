/* What the libFuzzer targets share. Each file NAME_fuzz.c is one, with its seeds in corpus/NAME. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#undef NDEBUG
#include <assert.h>

#include "proto/span.h"

/* The target. A failed assert is a finding. */
void fuzz_one(struct span input);

/* A number below `bound`. The sequence depends only on the input, so findings reproduce. */
size_t fuzz_draw(size_t bound);

/* A copy in a block of exactly its size, so that ASan sees any read past it. Free it. */
char *fuzz_copy(struct span bytes);

/* Whether `inner` is empty or lies in `outer`. */
bool fuzz_is_within(struct span inner, struct span outer);

/* Percent-encodes every byte that a form must, and some that it need not. Writes at most three
 * times text.size bytes, and returns their end. */
char *fuzz_put_encoded(char *out, struct span text);

#endif
