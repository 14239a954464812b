/* A chunked body decodes alike in place, elsewhere and not at all, however it is split; and any
 * bytes, once cut into chunks, decode to themselves. */
#include <stdlib.h>

#include "proto/http_reply.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/http_feed.h"

struct outcome {
    enum http_result result;
    struct http_chunked chunked;
    size_t unused;
};

static struct outcome decode(struct http_chunked_io io, char *output, size_t step)
{
    struct outcome outcome = {0};

    io.output = output;
    outcome.result = feed_chunked(&outcome.chunked, &io, step);
    outcome.unused = io.input.size;
    assert(outcome.chunked.body_bytes <= io.max_body_bytes);
    assert(output == NULL || io.output == output + outcome.chunked.body_bytes);
    assert((outcome.result == HTTP_BAD) == (outcome.chunked.error != NULL));
    return outcome;
}

static bool outcomes_equal(struct outcome a, struct outcome b)
{
    return a.result == b.result && a.unused == b.unused && a.chunked.error == b.chunked.error &&
           a.chunked.body_bytes == b.chunked.body_bytes;
}

static size_t draw_limit(struct span input)
{
    return fuzz_draw(4) == 0 ? fuzz_draw(input.size + 1) : SIZE_MAX;
}

static void check_splits(struct span input)
{
    struct http_chunked_io io = {.input = input, .max_body_bytes = draw_limit(input)};
    char *elsewhere = fuzz_copy(input);
    char *in_place = fuzz_copy(input);

    io.max_trailer_bytes = draw_limit(input);

    struct outcome whole = decode(io, elsewhere, SIZE_MAX);
    assert(outcomes_equal(whole, decode(io, NULL, 1 + fuzz_draw(64))));
    io.input.data = in_place;
    assert(outcomes_equal(whole, decode(io, in_place, 1)));
    assert(memcmp(elsewhere, in_place, whole.chunked.body_bytes) == 0);
    free(elsewhere);
    free(in_place);
}

static void check_round_trip(struct span body)
{
    char *wire = malloc((body.size + 1) * (HTTP_CHUNK_SIZE_MAX + 3));
    char *end = wire;

    assert(wire != NULL);
    for (struct span rest = body; rest.size > 0;) {
        struct span chunk = {rest.data, 1 + fuzz_draw(rest.size)};

        end = span_put(span_put(http_put_chunk_size(end, chunk.size), chunk), SPAN("\r\n"));
        rest = span_after(rest, chunk.size);
    }
    end = span_put(end, SPAN(HTTP_LAST_CHUNK));

    struct http_chunked_io io = {.input = span_between(wire, end), .max_body_bytes = body.size};
    struct outcome outcome = decode(io, wire, 1 + fuzz_draw(64));
    assert(outcome.result == HTTP_DONE && outcome.unused == 0);
    assert(span_equals((struct span){wire, outcome.chunked.body_bytes}, body));
    free(wire);
}

void fuzz_one(struct span input)
{
    check_splits(input);
    check_round_trip(input);
}
