/* Percent-decoding undoes encoding and works in place; an accepted authority cannot name a user or
 * a path; and what counts as UTF-8 is what iconv converts. */
#include <iconv.h>
#include <stdlib.h>

#include "proto/http_reply.h"
#include "proto/url.h"
#include "proto/utf8.h"
#include "tests/fuzz/fuzz.h"

static void check_in_place(struct span input, enum url_part part)
{
    char *elsewhere = fuzz_copy(input);
    char *in_place = fuzz_copy(input);
    size_t size = url_decode(elsewhere, input, part);

    assert(size <= input.size && (input.size - size) % 2 == 0);
    assert(url_decode(in_place, (struct span){in_place, input.size}, part) == size);
    assert(memcmp(elsewhere, in_place, size) == 0);
    free(elsewhere);
    free(in_place);
}

static void check_round_trip(struct span input)
{
    char *text = malloc(3 * input.size + 1);

    assert(text != NULL);

    size_t size = url_decode(text, span_between(text, fuzz_put_encoded(text, input)), URL_FORM);
    assert(span_equals((struct span){text, size}, input));
    free(text);
}

static void check_authority(struct span input)
{
    if (!url_is_authority(input))
        return;
    assert(http_is_field_value(input));
    for (size_t i = 0; i < input.size; i++)
        assert(strchr(" \t/\\?#@<>\"", input.data[i]) == NULL);
}

static void check_utf8(struct span input)
{
    static iconv_t converter;
    char *text = fuzz_copy(input);
    char *wide = malloc(4 * input.size + 1);
    char *from = text;
    char *to = wide;
    size_t left = input.size;
    size_t room = 4 * input.size;

    if (converter == NULL)
        converter = iconv_open("UTF-32LE", "UTF-8");
    assert(wide != NULL && (intptr_t)converter != -1);
    iconv(converter, &from, &left, &to, &room);
    assert(utf8_valid_size(input) == input.size - left);
    free(text);
    free(wide);
}

void fuzz_one(struct span input)
{
    check_in_place(input, fuzz_draw(2) == 0 ? URL_PATH : URL_FORM);
    check_round_trip(input);
    check_authority(input);
    check_utf8(input);
}
