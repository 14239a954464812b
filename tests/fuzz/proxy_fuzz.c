/* The first prefix of the input that gets a verdict gets the verdict of the whole; and for a good
 * header, that prefix is the header exactly. */
#include <stdlib.h>

#include "proto/proxy.h"
#include "tests/fuzz/fuzz.h"

static bool headers_equal(const struct proxy_header *a, const struct proxy_header *b)
{
    return a->error == b->error && a->size == b->size && a->family == b->family &&
           a->port == b->port && memcmp(a->address, b->address, sizeof(a->address)) == 0;
}

void fuzz_one(struct span input)
{
    struct proxy_header whole;
    struct proxy_header first;
    enum proxy_result result = proxy_parse(&whole, input.data, input.size);
    size_t size = 0;

    while (proxy_parse(&first, input.data, size) == PROXY_MORE && size < input.size)
        size++;

    char *prefix = fuzz_copy((struct span){input.data, size});
    assert(proxy_parse(&first, prefix, size) == result && headers_equal(&first, &whole));
    assert((result == PROXY_BAD) == (whole.error != NULL));
    assert(result != PROXY_DONE || whole.size == size);
    assert(result == PROXY_MORE ? size < PROXY_MAX_BYTES : size <= PROXY_MAX_BYTES);
    free(prefix);
}
