#include "server/json/json_check.h"

#include <yajl/yajl_parse.h>

#include "proto/ascii.h"
#include "proto/utf8.h"
#include "server/json/json_memory.h"

#define BYTE_ORDER_MARK SPAN("\xEF\xBB\xBF")

static int descend(void *context)
{
    unsigned *depth = context;
    return ++*depth <= JSON_MAX_DEPTH;
}

static int ascend(void *context)
{
    unsigned *depth = context;
    --*depth;
    return true;
}

/* With no callback for strings or numbers, YAJL neither copies nor converts them. */
static const yajl_callbacks count_depth = {
    .yajl_start_map = descend,
    .yajl_end_map = ascend,
    .yajl_start_array = descend,
    .yajl_end_array = ascend,
};

/* YAJL takes \v and \f for spaces, and overlong forms and surrogates for UTF-8. */
static bool has_only_json_characters(struct span text)
{
    return memchr(text.data, '\v', text.size) == NULL &&
           memchr(text.data, '\f', text.size) == NULL && utf8_is_valid(text);
}

/* YAJL copies a token that is still open where its input ends, whatever the size, and overlooks an
 * open string that follows the document. So `text` must not end within a long token or a string. */
static bool parses(struct span text)
{
    struct json_memory memory;
    yajl_alloc_funcs allocator = json_memory_start(&memory);
    unsigned depth = 0;
    yajl_handle parser = yajl_alloc(&count_depth, &allocator, &depth);

    yajl_config(parser, yajl_dont_validate_strings, 1);
    return yajl_parse(parser, (const unsigned char *)text.data, text.size) == yajl_status_ok &&
           yajl_complete_parse(parser) == yajl_status_ok;
}

static bool has_odd_quotes(struct span text)
{
    typedef uint8_t vector_t __attribute__((vector_size(16)));
    vector_t lanes = {0};
    bool odd = false;

    for (vector_t bytes; text.size >= sizeof(bytes); text = span_after(text, sizeof(bytes))) {
        memcpy(&bytes, text.data, sizeof(bytes));
        lanes ^= (vector_t)(bytes == '"');
    }
    for (size_t i = 0; i < sizeof(lanes); i++)
        odd ^= (lanes[i] != 0) ^ (i < text.size && text.data[i] == '"');
    return odd;
}

/* A backslash outside a string is miscounted, but the parser stops there. */
static bool ends_within_string(struct span text)
{
    bool open = has_odd_quotes(text);

    for (span_cut(&text, '\\'); text.size > 0; span_cut(&text, '\\')) {
        open ^= text.data[0] == '"';
        text = span_after(text, 1);
    }
    return open;
}

/* A number, true, false or null. Two digits of each run decide as much as all of them. */
static bool is_bare_value(struct span text)
{
    char brief[sizeof("-12.34e+56")];
    size_t size = 0;
    size_t digits = 0;

    for (size_t i = 0; i < text.size; i++) {
        digits = ascii_is_digit(text.data[i]) ? digits + 1 : 0;
        if (digits > 2)
            continue;
        if (size == sizeof(brief) - 1)
            return false;
        brief[size++] = text.data[i];
    }
    brief[size++] = '\n';
    return parses((struct span){brief, size});
}

static bool is_document(struct span text)
{
    char last = text.data[text.size - 1];

    if (last != '}' && last != ']' && last != '"')
        return is_bare_value(text) && has_only_json_characters(text);
    return !ends_within_string(text) && parses(text) && has_only_json_characters(text);
}

static bool is_space(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

struct span json_check(struct span text)
{
    if (span_starts_with(text, BYTE_ORDER_MARK))
        text = span_after(text, BYTE_ORDER_MARK.size);
    while (text.size > 0 && is_space(text.data[0]))
        text = span_after(text, 1);
    while (text.size > 0 && is_space(text.data[text.size - 1]))
        text.size--;
    return text.size > 0 && is_document(text) ? text : SPAN("");
}
