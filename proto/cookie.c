#include "proto/cookie.h"

#include "proto/http_reply.h"

#define ESCAPE_SIZE 4 /* \073 */

bool cookie_next(struct span *list, struct cookie *cookie)
{
    struct span item;

    if (!span_next_item(list, ';', &item))
        return false;
    cookie->name = span_trim(span_cut(&item, '='));
    cookie->value = span_trim(item);
    return true;
}

static bool starts_with_escape(struct span text)
{
    const char *at = text.data;

    return text.size >= ESCAPE_SIZE && at[0] == '\\' && at[1] >= '0' && at[1] <= '3' &&
           at[2] >= '0' && at[2] <= '7' && at[3] >= '0' && at[3] <= '7';
}

static char take_quoted_byte(struct span *rest)
{
    const char *at = rest->data;

    if (starts_with_escape(*rest)) {
        *rest = span_after(*rest, ESCAPE_SIZE);
        return (char)((at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0'));
    }
    size_t backslash = at[0] == '\\' && rest->size > 1;
    *rest = span_after(*rest, backslash + 1);
    return at[backslash];
}

size_t cookie_unquote(char *out, struct span value)
{
    size_t size = 0;

    if (value.size < 2 || value.data[0] != '"' || value.data[value.size - 1] != '"')
        return (size_t)(span_put(out, value) - out);
    for (struct span rest = {value.data + 1, value.size - 2}; rest.size > 0;)
        out[size++] = take_quoted_byte(&rest);
    return size;
}

static bool may_stand_bare(unsigned char byte)
{
    return byte > ' ' && byte < 0x7F && strchr("\",;\\", byte) == NULL;
}

static char *put_quoted(char *out, struct span value)
{
    *out++ = '"';
    for (size_t i = 0; i < value.size; i++) {
        unsigned char byte = (unsigned char)value.data[i];
        if (may_stand_bare(byte) || byte == ' ') {
            *out++ = (char)byte;
            continue;
        }
        *out++ = '\\';
        if (byte == '"' || byte == '\\') {
            *out++ = (char)byte;
            continue;
        }
        for (int shift = 6; shift >= 0; shift -= 3)
            *out++ = (char)('0' + (byte >> shift & 7));
    }
    *out++ = '"';
    return out;
}

char *cookie_put_value(char *out, struct span value)
{
    for (size_t i = 0; i < value.size; i++) {
        if (!may_stand_bare((unsigned char)value.data[i]))
            return put_quoted(out, value);
    }
    return span_put(out, value);
}

bool cookie_must_be_secure(struct span name)
{
    return span_starts_with_nocase(name, SPAN("__Host-")) ||
           span_starts_with_nocase(name, SPAN("__Secure-"));
}
