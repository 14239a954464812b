#include "proto/grpc.h"

#define MAX_TIMEOUT_DIGITS 8

bool grpc_is_content_type(struct span value)
{
    struct span type = SPAN(GRPC_CONTENT_TYPE);

    return span_starts_with_nocase(value, type) &&
           (value.size == type.size || value.data[type.size] == '+' ||
            value.data[type.size] == ';');
}

enum grpc_code grpc_code_for(int status)
{
    switch (status) {
    case 408:
    case 504:
        return GRPC_DEADLINE_EXCEEDED;
    case 413:
    case 414:
    case 431:
        return GRPC_RESOURCE_EXHAUSTED;
    case 503:
        return GRPC_UNAVAILABLE;
    default:
        return GRPC_INTERNAL;
    }
}

int grpc_status_for(uint64_t code)
{
    static const int statuses[] = {200, 499, 500, 400, 504, 404, 409, 403, 429,
                                   400, 409, 400, 501, 500, 503, 500, 401};

    return code < sizeof(statuses) / sizeof(statuses[0]) ? statuses[code] : 500;
}

/* 0 if it is no unit. */
static uint64_t ns_per(char unit)
{
    static const char units[] = {'n', 'u', 'm', 'S', 'M', 'H'};
    static const uint64_t ns[] = {1, 1000, 1000000, 1000000000, 60000000000, 3600000000000};
    const char *found = memchr(units, unit, sizeof(units));

    return found != NULL ? ns[found - units] : 0;
}

bool grpc_parse_timeout(struct span value, uint64_t *ns)
{
    if (value.size < 2 || value.size > MAX_TIMEOUT_DIGITS + 1)
        return false;

    uint64_t unit_ns = ns_per(value.data[value.size - 1]);
    uint64_t count = 0;
    if (unit_ns == 0 || !span_to_number((struct span){value.data, value.size - 1}, &count))
        return false;
    *ns = count > INT64_MAX / unit_ns ? INT64_MAX : count * unit_ns;
    return true;
}

void grpc_put_prefix(char out[GRPC_PREFIX_BYTES], uint32_t length)
{
    out[0] = 0;
    for (int i = GRPC_PREFIX_BYTES - 1; i > 0; i--, length >>= 8)
        out[i] = (char)(length & 0xff);
}

static enum grpc_code read_prefix_byte(struct grpc_framing *framing, uint8_t byte, size_t max_bytes)
{
    if (framing->prefix_size++ == 0)
        return byte <= 1 ? GRPC_OK : GRPC_INTERNAL;

    framing->length = framing->length << 8 | byte;
    if (framing->prefix_size == GRPC_PREFIX_BYTES)
        *framing = (struct grpc_framing){.bytes_left = framing->length};
    return framing->bytes_left <= max_bytes ? GRPC_OK : GRPC_RESOURCE_EXHAUSTED;
}

enum grpc_code grpc_framing_read(struct grpc_framing *framing, struct span bytes, size_t max_bytes)
{
    enum grpc_code code = GRPC_OK;

    while (bytes.size > 0 && code == GRPC_OK) {
        size_t size = framing->bytes_left < bytes.size ? framing->bytes_left : bytes.size;

        framing->bytes_left -= (uint32_t)size;
        if (size == 0)
            code = read_prefix_byte(framing, (uint8_t)bytes.data[size++], max_bytes);
        bytes = span_after(bytes, size);
    }
    return code;
}
