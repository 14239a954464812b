#include "proto/base64.h"

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static inline void encode_group(char *out, const unsigned char *in)
{
    uint32_t group = (uint32_t)(in[0] << 16 | in[1] << 8 | in[2]);

    out[0] = alphabet[group >> 18];
    out[1] = alphabet[group >> 12 & 63];
    out[2] = alphabet[group >> 6 & 63];
    out[3] = alphabet[group & 63];
}

char *base64_encode(char *out, struct span bytes)
{
    for (; bytes.size >= 3; bytes = span_after(bytes, 3), out += 4)
        encode_group(out, (const unsigned char *)bytes.data);
    if (bytes.size == 0)
        return out;

    unsigned char last[3] = {0};
    memcpy(last, bytes.data, bytes.size);
    encode_group(out, last);
    memset(out + bytes.size + 1, '=', 3 - bytes.size);
    return out + 4;
}

static int digit_value(char digit)
{
    if (digit == '-' || digit == '_')
        return digit == '-' ? 62 : 63;

    const char *found = memchr(alphabet, digit, sizeof(alphabet) - 1);
    return found != NULL ? (int)(found - alphabet) : -1;
}

static struct span without_padding(struct span text)
{
    for (int i = 0; i < 2 && text.size > 0 && text.data[text.size - 1] == '='; i++)
        text.size--;
    return text;
}

bool base64_decode(char *out, struct span text, struct span *bytes)
{
    unsigned pending = 0;
    unsigned bits = 0;

    text = without_padding(text);
    *bytes = (struct span){out, 0};
    for (size_t i = 0; i < text.size; i++) {
        int value = digit_value(text.data[i]);
        if (value < 0)
            return false;

        pending = pending << 6 | (unsigned)value;
        bits += 6;
        if (bits >= 8) {
            bits -= 8;
            out[bytes->size++] = (char)(pending >> bits);
        }
    }
    return text.size % 4 != 1;
}
