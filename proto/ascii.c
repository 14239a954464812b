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
#define FOUR(c) CLASSES(c), CLASSES((c) + 1), CLASSES((c) + 2), CLASSES((c) + 3)
#define SIXTEEN(c) FOUR(c), FOUR((c) + 4), FOUR((c) + 8), FOUR((c) + 12)

const uint8_t ascii_classes[256] = {
    [0x20] = SIXTEEN(0x20), SIXTEEN(0x30), SIXTEEN(0x40),
    SIXTEEN(0x50),          SIXTEEN(0x60), SIXTEEN(0x70),
};
