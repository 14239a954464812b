#include "tests/fuzz/fuzz.h"

#include <ctype.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static uint64_t seed;

__attribute__((no_sanitize("coverage"))) int LLVMFuzzerTestOneInput(const uint8_t *data,
                                                                    size_t size)
{
    seed = size;
    for (size_t i = 0; i < size; i++)
        seed = seed * 131 + data[i];
    fuzz_one((struct span){(const char *)data, size});
    return 0;
}

size_t fuzz_draw(size_t bound)
{
    seed = seed * UINT64_C(6364136223846793005) + 1;
    return (size_t)(seed >> 33) % bound;
}

char *fuzz_copy(struct span bytes)
{
    char *copy = malloc(bytes.size > 0 ? bytes.size : 1);

    assert(copy != NULL);
    if (bytes.size > 0)
        memcpy(copy, bytes.data, bytes.size);
    return copy;
}

bool fuzz_is_within(struct span inner, struct span outer)
{
    return inner.size == 0 ||
           (inner.data >= outer.data && inner.data + inner.size <= outer.data + outer.size);
}

char *fuzz_put_encoded(char *out, struct span text)
{
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];

        if ((isalnum(byte) || byte == ' ') && fuzz_draw(4) > 0) {
            *out++ = byte == ' ' ? '+' : text.data[i];
        } else {
            *out++ = '%';
            *out++ = "0123456789abcdef"[byte / 16];
            *out++ = "0123456789ABCDEF"[byte % 16];
        }
    }
    return out;
}
