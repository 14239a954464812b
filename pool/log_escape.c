#include "pool/log_escape.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum {
    PIECE_SIZE = sizeof("\\u0000")
};

static bool is_plain(unsigned char byte)
{
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

bool log__is_word(const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (!is_plain((unsigned char)text[i]) || text[i] == ' ' || text[i] == '=')
            return false;
    }
    return size > 0;
}

/* Returns the length of the UTF-8 character at `bytes`, or 0 if there is none (RFC 3629). */
static size_t decode(const unsigned char *bytes, size_t size, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};

    *code = bytes[0];
    if (*code < 0x80)
        return 1;
    size_t length = 2 + (size_t)(*code >= 0xe0) + (size_t)(*code >= 0xf0);
    if (*code < 0xc0 || *code > 0xf4 || length > size)
        return 0;

    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3fU);
    }
    bool is_surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code >= least[length] && *code <= 0x10ffff && !is_surrogate ? length : 0;
}

/* The C0 and C1 controls, and what else breaks a line or changes the direction of its text. */
static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

static char short_escape(uint32_t code, enum escape_style style)
{
    switch (code) {
    case '\n':
        return 'n';
    case '\r':
        return 'r';
    case '\t':
        return 't';
    case '"':
    case '\\':
        return (char)(style == ESCAPE_BARE ? 0 : code);
    default:
        return 0;
    }
}

/* Puts the first character's spelling in `piece`, as a string. Returns the bytes it stands for. */
static size_t spell(char *piece, const unsigned char *bytes, size_t size, enum escape_style style)
{
    uint32_t code;
    size_t length = decode(bytes, size, &code);
    char letter = short_escape(bytes[0], style);

    if (letter != 0)
        (void)snprintf(piece, PIECE_SIZE, "\\%c", letter);
    else if (length > 0 && !is_control(code))
        *(char *)mempcpy(piece, bytes, length) = '\0';
    else if (style == ESCAPE_JSON || length > 1)
        (void)snprintf(piece, PIECE_SIZE, "\\u%04x", length > 0 ? code & 0xffff : 0xfffd);
    else
        (void)snprintf(piece, PIECE_SIZE, "\\x%02x", bytes[0]);
    return length > 0 ? length : 1;
}

size_t log__escape(char *out, size_t room, const char *text, size_t size, enum escape_style style,
                   bool *is_whole)
{
    const unsigned char *bytes = (const unsigned char *)text;
    size_t read = 0;
    size_t written = 0;

    while (read < size && written < room) {
        if (is_plain(bytes[read])) {
            out[written++] = text[read++];
            continue;
        }
        char piece[PIECE_SIZE];
        size_t length = spell(piece, bytes + read, size - read, style);
        if (strlen(piece) > room - written)
            break;
        for (const char *next = piece; *next != '\0'; next++)
            out[written++] = *next;
        read += length;
    }
    *is_whole = read == size;
    return written;
}
