#include "proto/url.h"

#include "proto/ascii.h"
#include "proto/ip.h"

/* Takes one decoded byte off `text`, which is not empty. `plus` is what a '+' stands for. */
static inline char take_byte(struct span *text, char plus)
{
    int escaped = ascii_percent_value(*text);
    char byte = text->data[0];

    if (escaped >= 0) {
        *text = span_after(*text, strlen("%XX"));
        return (char)escaped;
    }
    *text = span_after(*text, 1);
    return (char)(byte == '+' ? plus : byte);
}

/* Decodes sixteen bytes at once, unless there is an escape among them. */
static inline bool decode_vector(char *out, const char *sixteen, char plus)
{
    vector_t bytes = vector_at(sixteen);

    if (vector_any(bytes == '%'))
        return false;
    bytes ^= (bytes == '+') & (int8_t)('+' ^ plus);
    memcpy(out, &bytes, sizeof(bytes));
    return true;
}

static inline vector_t ends_plain_text(vector_t bytes)
{
    return (bytes == '%') | (bytes == '+') | (bytes == 0);
}

bool url_is_encoded(struct span text)
{
    return vector_find(text, ends_plain_text) < text.size;
}

bool url_has_encoded_slash(struct span path)
{
    for (span_cut(&path, '%'); path.data != NULL; span_cut(&path, '%')) {
        if (span_starts_with_nocase(path, SPAN("2F")))
            return true;
    }
    return false;
}

size_t url_decode(char *out, struct span text, enum url_part part)
{
    char plus = part == URL_FORM ? ' ' : '+';
    size_t size = 0;

    while (text.size > 0) {
        size_t stop = size + VECTOR_BYTES;

        if (text.size >= VECTOR_BYTES && decode_vector(out + size, text.data, plus)) {
            text = span_after(text, VECTOR_BYTES);
            size = stop;
        }
        while (size < stop && text.size > 0)
            out[size++] = take_byte(&text, plus);
    }
    return size;
}

bool url_next_pair(struct span *rest, struct url_pair *pair)
{
    while (rest->size > 0) {
        struct span item = span_cut(rest, '&');

        if (item.size == 0)
            continue;
        pair->name = span_cut(&item, '=');
        pair->value = item.data != NULL ? item : span_after(pair->name, pair->name.size);
        return true;
    }
    return false;
}

static bool decodes_to(struct span text, struct span decoded)
{
    for (size_t i = 0; i < decoded.size; i++) {
        if (text.size == 0 || take_byte(&text, ' ') != decoded.data[i])
            return false;
    }
    return text.size == 0;
}

struct span url_find(struct span query, struct span name)
{
    struct url_pair pair;

    while (url_next_pair(&query, &pair)) {
        if (decodes_to(pair.name, name))
            return pair.value;
    }
    return (struct span){NULL, 0};
}

/* These two give the size of the host that `text` starts with, or 0. */
static size_t bracketed_host_size(struct span text)
{
    struct span rest = span_after(text, 1);
    struct span inside = span_cut(&rest, ']');
    uint8_t address[16];

    return rest.data != NULL && ip_parse(AF_INET6, inside, address) ? inside.size + 2 : 0;
}

static size_t named_host_size(struct span text)
{
    size_t size = ascii_run(text, ASCII_HOST);

    while (ascii_percent_value(span_after(text, size)) >= 0)
        size += 3 + ascii_run(span_after(text, size + 3), ASCII_HOST);
    return size;
}

bool url_is_authority(struct span text)
{
    if (text.size == 0)
        return true;

    size_t at = text.data[0] == '[' ? bracketed_host_size(text) : named_host_size(text);
    if (at == 0)
        return false;
    if (at < text.size && text.data[at] == ':') {
        do
            at++;
        while (at < text.size && ascii_is_digit(text.data[at]));
    }
    return at == text.size;
}

struct span url_cut_host(struct span *authority)
{
    struct span whole = *authority;
    const char *colon = whole.size > 0 ? memrchr(whole.data, ':', whole.size) : NULL;

    if (colon == NULL || whole.data[whole.size - 1] == ']') {
        *authority = (struct span){NULL, 0};
        return whole;
    }
    *authority = span_between(colon + 1, whole.data + whole.size);
    return span_between(whole.data, colon);
}
