/* A form's pairs account for all of it, each can be found by its decoded name, and any name and
 * value survive being encoded into one. */
#include <stdlib.h>

#include "proto/http_reply.h"
#include "proto/url.h"
#include "tests/fuzz/fuzz.h"

static void check_found(struct span form, struct url_pair pair)
{
    char *name = fuzz_copy(pair.name);
    struct span found = url_find(form, (struct span){name, url_decode(name, pair.name, URL_FORM)});

    assert(found.data != NULL && found.data <= pair.value.data);
    free(name);
}

/* Only separators lie between one pair and the next. */
static void check_gap(struct span gap)
{
    for (size_t i = 0; i < gap.size; i++)
        assert(gap.data[i] == '&');
}

static void check_pairs(struct span form)
{
    struct span rest = form;
    const char *end = form.data;
    struct url_pair pair;

    for (size_t count = 1; url_next_pair(&rest, &pair); count++) {
        check_gap(span_between(end, pair.name.data));
        end = pair.value.data + pair.value.size;
        assert(fuzz_is_within(span_between(pair.name.data, end), form));
        assert(memchr(pair.name.data, '&', (size_t)(end - pair.name.data)) == NULL);
        assert(memchr(pair.name.data, '=', pair.name.size) == NULL);
        if (fuzz_draw(count) == 0)
            check_found(form, pair);
    }
    check_gap(span_between(end, form.data + form.size));
}

static void check_round_trip(struct span input)
{
    struct span name = {input.data, fuzz_draw(input.size + 1)};
    struct span value = span_after(input, name.size);
    char *form = malloc(3 * input.size + 1);

    assert(form != NULL);

    char *end = fuzz_put_encoded(span_put(fuzz_put_encoded(form, name), SPAN("=")), value);
    struct span found = url_find(span_between(form, end), name);
    assert(found.data != NULL);
    assert(span_equals((struct span){form, url_decode(form, found, URL_FORM)}, value));
    free(form);
}

void fuzz_one(struct span input)
{
    check_pairs(input);
    check_round_trip(input);
}
