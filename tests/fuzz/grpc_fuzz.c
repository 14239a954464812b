/* However a run of messages is split, the framing agrees with a walk over the whole; and a timeout
 * that is accepted is digits and a unit. */
#include <stdlib.h>

#include "proto/grpc.h"
#include "tests/fuzz/fuzz.h"

#define MAX_MESSAGE_BYTES 1000

static enum grpc_code walk(struct span input, bool *is_whole)
{
    const uint8_t *bytes = (const uint8_t *)input.data;
    size_t at = 0;

    while (at < input.size) {
        if (bytes[at] > 1)
            return GRPC_INTERNAL;
        if (input.size - at < 5)
            break;

        size_t length = 0;
        for (size_t i = 1; i < 5; i++)
            length = length * 256 + bytes[at + i];
        if (length > MAX_MESSAGE_BYTES)
            return GRPC_RESOURCE_EXHAUSTED;
        at += 5 + length;
    }
    *is_whole = at == input.size;
    return GRPC_OK;
}

static void check_framing(struct span input)
{
    struct grpc_framing framing = {0};
    enum grpc_code code = GRPC_OK;
    bool is_whole = false;
    enum grpc_code expected = walk(input, &is_whole);

    while (input.size > 0 && code == GRPC_OK) {
        size_t size = 1 + fuzz_draw(input.size);
        char *piece = fuzz_copy((struct span){input.data, size});

        code = grpc_framing_read(&framing, (struct span){piece, size}, MAX_MESSAGE_BYTES);
        input = span_after(input, size);
        free(piece);
    }
    assert(code == expected);
    assert(code != GRPC_OK || grpc_framing_is_between_messages(&framing) == is_whole);
}

void fuzz_one(struct span input)
{
    uint64_t ns = 0;
    uint64_t count = 0;

    check_framing(input);
    assert(!grpc_is_content_type(input) || input.size >= strlen(GRPC_CONTENT_TYPE));
    if (grpc_parse_timeout(input, &ns)) {
        assert(span_to_number((struct span){input.data, input.size - 1}, &count));
        assert(count <= 99999999 && count <= ns && ns <= INT64_MAX && (ns == 0) == (count == 0));
    }
}
