#include "server/endpoints/form_url.h"

#include "proto/url.h"
#include "server/base/macros.h"

/* There are only so many names of up to two bytes, however many fields have them. */
#define SHORT_BYTES 2
#define SHORT_NAMES (1 + 256 + 256 * 256)

static size_t decode(struct span *rest, char block[JSON_BLOCK_BYTES])
{
    return url_decode_some(block, JSON_BLOCK_BYTES, rest, URL_FORM);
}

static __attribute__((noinline)) uint32_t read_pair(const struct form *form, uint32_t place,
                                                    struct form_field *field)
{
    struct span rest = span_after((struct span){form->source, form->end}, place);
    struct url_pair pair;

    url_next_pair(&rest, &pair);
    json_string_init(&field->name, pair.name, decode);
    json_string_init(&field->value, pair.value, decode);
    return form->end - (uint32_t)rest.size;
}

/* A place is an offset in the body. The usual field, a short "word=word&", takes one look. */
static uint32_t read_field(const struct form *form, uint32_t place, struct form_field *field)
{
    const char *text = (const char *)form->source + place;
    if (form->end - place < 2 * VECTOR_BYTES)
        return read_pair(form, place, field);

    vector_t low = vector_at(text);
    vector_t high = vector_at(text + VECTOR_BYTES);
    uint32_t separators = vector_bits(low == '&') | vector_bits(high == '&') << VECTOR_BYTES;
    uint32_t ends = vector_bits(json_ends_word(low)) | vector_bits(json_ends_word(high))
                                                           << VECTOR_BYTES;
    if (separators == 0)
        return read_pair(form, place, field);

    const char *name_end = text + __builtin_ctz(ends);
    const char *value_end = text + __builtin_ctz(separators);
    if (*name_end != '=' || text + __builtin_ctz(ends & (ends - 1)) != value_end)
        return read_pair(form, place, field);

    json_string_init_word(&field->name, span_between(text, name_end));
    json_string_init_word(&field->value, span_between(name_end + 1, value_end));
    return place + (uint32_t)(value_end + 1 - text);
}

struct form form_url_open(struct span body)
{
    struct form form = {.read = read_field, .source = body.data, .end = (uint32_t)body.size};
    uint32_t long_fields = 0;
    size_t start = 0;

    for (size_t at = 0; at <= body.size; at += VECTOR_BYTES) {
        struct span rest = span_after(body, at);
        unsigned ends = vector_bits(vector_of(rest) == '&');

        if (rest.size < VECTOR_BYTES)
            ends |= 1U << rest.size;
        for (; ends != 0; ends &= ends - 1) {
            size_t size = at + (unsigned)__builtin_ctz(ends) - start;

            form.count += size > 0;
            long_fields += size > SHORT_BYTES;
            start += size + 1;
        }
    }
    form.most_names = long_fields + MIN(form.count - long_fields, SHORT_NAMES);
    return form;
}

/* The worst form has each short name once, and then only fields such as "abc&". */
uint64_t form_url_bytes(uint64_t body_size)
{
    uint64_t count = body_size / strlen("abc&") + MIN(body_size / strlen("a&"), SHORT_NAMES) + 1;
    return form_index_bytes(body_size, count, count);
}
