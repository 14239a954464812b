#include "proto/proxy.h"

#include "proto/ip.h"

#define V1_SIGNATURE SPAN("PROXY ")
#define V2_SIGNATURE SPAN("\r\n\r\n\0\r\nQUIT\n")

enum {
    V1_MAX_BYTES = 107,

    /* Version 2: the signature; version and command; family and transport; the size of the rest. */
    V2_COMMAND_AT = 12,
    V2_FAMILY_AT = 13,
    V2_SIZE_AT = 14,
    V2_FIXED_BYTES = 16,
    V2_LOCAL = 0x20,
    V2_PROXY = 0x21,
    V2_LAST_TRANSPORT = 2,
};

/* By version 2's number for the family. Both addresses come first, and then both ports. */
static const struct v2_family {
    enum proxy_family family;
    size_t address_bytes;
    size_t port_bytes;
} v2_families[] = {
    {PROXY_NO_ADDRESS, 0, 0},
    {PROXY_IPV4, 4, 2},
    {PROXY_IPV6, 16, 2},
    {PROXY_NO_ADDRESS, 108, 0},
};

static enum proxy_result fail(struct proxy_header *header, const char *cause)
{
    header->error = cause;
    return PROXY_BAD;
}

static bool read_v1_port(struct span text, uint16_t *port)
{
    uint64_t number;

    /* Leading zeros are forbidden, lest someone read them as octal. */
    if (!span_to_number(text, &number) || number > UINT16_MAX ||
        (text.size > 1 && text.data[0] == '0'))
        return false;
    *port = (uint16_t)number;
    return true;
}

static enum proxy_result read_v1_fields(struct proxy_header *header, struct span fields)
{
    struct span protocol = span_cut(&fields, ' ');
    bool is_v4 = span_equals(protocol, SPAN("TCP4"));
    int family = is_v4 ? AF_INET : AF_INET6;
    uint8_t server_address[16];
    uint16_t server_port;

    if (span_equals(protocol, SPAN("UNKNOWN")))
        return PROXY_DONE;
    if (!is_v4 && !span_equals(protocol, SPAN("TCP6")))
        return fail(header, "the PROXY header's protocol is not TCP4, TCP6 or UNKNOWN");
    if (!ip_parse(family, span_cut(&fields, ' '), header->address) ||
        !ip_parse(family, span_cut(&fields, ' '), server_address))
        return fail(header, "an address in the PROXY header is not valid");
    if (!read_v1_port(span_cut(&fields, ' '), &header->port) || !read_v1_port(fields, &server_port))
        return fail(header, "a port in the PROXY header is not valid");
    header->family = is_v4 ? PROXY_IPV4 : PROXY_IPV6;
    return PROXY_DONE;
}

static enum proxy_result parse_v1(struct proxy_header *header, struct span input)
{
    struct span rest = {input.data, input.size < V1_MAX_BYTES ? input.size : V1_MAX_BYTES};
    struct span line = span_cut(&rest, '\n');

    if (rest.data == NULL)
        return line.size < V1_MAX_BYTES ? PROXY_MORE
                                        : fail(header, "the PROXY line is over 107 bytes");
    if (line.data[line.size - 1] != '\r')
        return fail(header, "the PROXY line does not end in CRLF");
    header->size = line.size + 1;
    line.size--;
    return read_v1_fields(header, span_after(line, V1_SIGNATURE.size));
}

static uint16_t read_u16(const uint8_t *bytes)
{
    return (uint16_t)(bytes[0] << 8 | bytes[1]);
}

/* Whatever follows the addresses is optional, and skipped. */
static enum proxy_result read_v2_addresses(struct proxy_header *header, const uint8_t *bytes)
{
    size_t number = bytes[V2_FAMILY_AT] >> 4;
    unsigned transport = bytes[V2_FAMILY_AT] & 0xfU;

    if (number >= sizeof(v2_families) / sizeof(v2_families[0]) || transport > V2_LAST_TRANSPORT)
        return fail(header, "the PROXY header's address family or transport is unknown");

    const struct v2_family *layout = &v2_families[number];
    if (header->size < V2_FIXED_BYTES + 2 * (layout->address_bytes + layout->port_bytes))
        return fail(header, "the PROXY header is too short for its addresses");
    if (layout->family != PROXY_NO_ADDRESS && transport != 0) {
        header->family = layout->family;
        memcpy(header->address, bytes + V2_FIXED_BYTES, layout->address_bytes);
        header->port = read_u16(bytes + V2_FIXED_BYTES + 2 * layout->address_bytes);
    }
    return PROXY_DONE;
}

static enum proxy_result parse_v2(struct proxy_header *header, struct span input)
{
    const uint8_t *bytes = (const uint8_t *)input.data;

    if (input.size < V2_FIXED_BYTES)
        return PROXY_MORE;
    if (bytes[V2_COMMAND_AT] != V2_LOCAL && bytes[V2_COMMAND_AT] != V2_PROXY)
        return fail(header, "the PROXY header's version or command is unknown");

    header->size = V2_FIXED_BYTES + (size_t)read_u16(bytes + V2_SIZE_AT);
    if (header->size > PROXY_MAX_BYTES)
        return fail(header, "the PROXY header is over 4096 bytes");
    if (input.size < header->size)
        return PROXY_MORE;
    return bytes[V2_COMMAND_AT] == V2_LOCAL ? PROXY_DONE : read_v2_addresses(header, bytes);
}

enum proxy_result proxy_parse(struct proxy_header *header, const char *data, size_t size)
{
    struct span input = {data, size};

    *header = (struct proxy_header){0};
    if (span_starts_with(input, V2_SIGNATURE))
        return parse_v2(header, input);
    if (span_starts_with(input, V1_SIGNATURE))
        return parse_v1(header, input);
    if (span_starts_with(V2_SIGNATURE, input) || span_starts_with(V1_SIGNATURE, input))
        return PROXY_MORE;
    return fail(header, "the connection does not start with a PROXY header");
}
