#include "server/endpoints/form_url.h"

#include "proto/ascii.h"
#include "proto/url.h"
#include "server/base/macros.h"

/* There are only so many names of up to two bytes, however many fields have them. */
#define SHORT_BYTES 2
#define SHORT_NAMES (1 + 256 + 256 * 256)

/* The size of the first `size` bytes with the rest of any escape that they end in. */
static size_t with_whole_escape(struct span text, size_t size)
{
    for (size_t back = 1; back <= MIN(size, 2); back++) {
        if (ascii_percent_value(span_after(text, size - back)) >= 0)
            return size - back + strlen("%XX");
    }
    return size;
}

static size_t decode(struct span *rest, char block[JSON_BLOCK_BYTES])
{
    size_t size = 0;

    while (size < JSON_BLOCK_BYTES && rest->size > 0) {
        size_t taken = with_whole_escape(*rest, MIN(rest->size, JSON_BLOCK_BYTES - size));

        size += url_decode(block + size, (struct span){rest->data, taken}, URL_FORM);
        *rest = span_after(*rest, taken);
    }
    return size;
}

/* Takes "word=word&", the usual field, in one look at its bytes. Returns its size, or else 0. */
static size_t read_words(struct span rest, struct form_field *field)
{
    size_t name_size = json_word_size(rest);
    if (name_size == rest.size || rest.data[name_size] != '=')
        return 0;

    struct span value = span_after(rest, name_size + 1);
    size_t value_size = json_word_size(value);
    if (value_size == value.size || value.data[value_size] != '&')
        return 0;

    field->name = (struct json_string){.rest = {rest.data, name_size}, .spelling = JSON_WORD};
    field->value = (struct json_string){.rest = {value.data, value_size}, .spelling = JSON_WORD};
    return name_size + value_size + strlen("=&");
}

static size_t read_pair(struct span text, struct form_field *field)
{
    struct span rest = text;
    struct url_pair pair;

    url_next_pair(&rest, &pair);
    json_string_init(&field->name, pair.name, decode);
    json_string_init(&field->value, pair.value, decode);
    return text.size - rest.size;
}

/* A place is an offset in the body. */
static void read_field(const struct form *form, uint32_t *place, struct form_field *field)
{
    struct span rest = span_after((struct span){form->source, form->end}, *place);
    size_t size = read_words(rest, field);

    *place += (uint32_t)(size > 0 ? size : read_pair(rest, field));
}

struct form form_url_open(struct span body)
{
    struct form form = {.read = read_field, .source = body.data, .end = (uint32_t)body.size};
    uint32_t long_fields = 0;

    while (body.size > 0) {
        size_t size = span_cut(&body, '&').size;

        form.count += size > 0;
        long_fields += size > SHORT_BYTES;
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
