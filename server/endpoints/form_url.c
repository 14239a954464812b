#include "server/endpoints/form_url.h"

#include "proto/http_reply.h"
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

/* The usual field is "word=word&", and short enough to be seen in one look. */
#define LOOK_BYTES (2 * VECTOR_BYTES)

struct words {
    const char *text; /* NULL if the field is of another kind */
    uint32_t name_size;
    uint32_t value_size;
    uint32_t next; /* place */
};

/* A place is an offset in the body. LOOK_BYTES can be read from the start of either word. */
static inline __attribute__((always_inline)) struct words find_words(struct span body,
                                                                     uint32_t place)
{
    const char *text = body.data + place;
    if (body.size - place < 2 * LOOK_BYTES)
        return (struct words){0};

    vector_t low = vector_at(text);
    vector_t high = vector_at(text + VECTOR_BYTES);
    uint32_t separators = vector_bits(low == '&') | vector_bits(high == '&') << VECTOR_BYTES;
    uint32_t ends = vector_bits(json_ends_word(low)) | vector_bits(json_ends_word(high))
                                                           << VECTOR_BYTES;
    if (separators == 0)
        return (struct words){0};

    uint32_t name_size = (uint32_t)__builtin_ctz(ends);
    uint32_t size = (uint32_t)__builtin_ctz(separators);
    if (text[name_size] != '=' || (uint32_t)__builtin_ctz(ends & (ends - 1)) != size)
        return (struct words){0};
    return (struct words){text, name_size, size - name_size - 1, place + size + 1};
}

static uint32_t read_field(const struct form *form, uint32_t place, struct form_field *field)
{
    struct words words = find_words((struct span){form->source, form->end}, place);
    if (words.text == NULL)
        return read_pair(form, place, field);

    json_string_init_word(&field->name, (struct span){words.text, words.name_size});
    json_string_init_word(&field->value,
                          (struct span){words.text + words.name_size + 1, words.value_size});
    return words.next;
}

/* A copy of a fixed size needs no call. What follows overwrites the excess. */
static inline char *put_word(char *out, const char *word, size_t size)
{
    memcpy(out, word, LOOK_BYTES);
    return out + size;
}

static char *put_words(const struct form *form, struct form_cursor *cursor, char *out,
                       const char *limit)
{
    struct span body = {form->source, form->end};
    uint32_t place = cursor->place;
    uint32_t number = cursor->number;

    for (; limit - out >= (ptrdiff_t)(3 * LOOK_BYTES); number++) {
        struct words words = find_words(body, place);
        if (words.text == NULL || form_link(form, number) != 0)
            break;

        out = put_word(span_put(out, SPAN(",\"")), words.text, words.name_size);
        out = put_word(span_put(out, SPAN("\":\"")), words.text + words.name_size + 1,
                       words.value_size);
        *out++ = '"';
        place = words.next;
    }
    cursor->place = place;
    cursor->number = number;
    return out;
}

struct form form_url_open(struct span body)
{
    struct form form = {.read = read_field,
                        .put_words = put_words,
                        .source = body.data,
                        .end = (uint32_t)body.size};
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
