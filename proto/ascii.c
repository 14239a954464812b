#include "proto/ascii.h"

#define IS_ALNUM(c) (((c) >= '0' && (c) <= '9') || (((c) | 0x20) >= 'a' && ((c) | 0x20) <= 'z'))
#define IS_IN_BOTH(c)                                                                      \
    (IS_ALNUM(c) || (c) == '!' || (c) == '$' || (c) == '&' || (c) == '\'' || (c) == '*' || \
     (c) == '+' || (c) == '-' || (c) == '.' || (c) == '_' || (c) == '~')
#define IS_TOKEN_ONLY(c) ((c) == '#' || (c) == '%' || (c) == '^' || (c) == '`' || (c) == '|')
#define IS_HOST_ONLY(c) ((c) == '(' || (c) == ')' || (c) == ',' || (c) == ';' || (c) == '=')

#define CLASSES(c)                                                                 \
    (IS_IN_BOTH(c) * (ASCII_TOKEN | ASCII_HOST) + IS_TOKEN_ONLY(c) * ASCII_TOKEN + \
     IS_HOST_ONLY(c) * ASCII_HOST)

const uint8_t ascii_classes[256] = {ASCII_TABLE(CLASSES)};

#define HEX_VALUE(c)                                            \
    ((c) >= '0' && (c) <= '9'                     ? (c) - '0'   \
     : ((c) | 0x20) >= 'a' && ((c) | 0x20) <= 'f' ? ((c)&7) + 9 \
                                                  : -1)

const int8_t ascii_hex_values[256] = {ASCII_TABLE(HEX_VALUE)};
