/* One picture, of three white bars on blue, in two formats. */
#include "proto/http_head.h"
#include "server/endpoints/httpbin/httpbin.h"
#include "server/handler/builtin.h"

#define PNG_TYPE "image/png"
#define SVG_TYPE "image/svg+xml"

static const struct span png = SPAN_INIT(
    "\x89\x50\x4e\x47\x0d\x0a\x1a\x0a\x00\x00\x00\x0d\x49\x48\x44\x52\x00\x00\x00\x40\x00\x00\x00"
    "\x40\x01\x03\x00\x00\x00\x90\xa7\xe3\x9d\x00\x00\x00\x06\x50\x4c\x54\x45\x1f\x4e\x79\xff\xff"
    "\xff\xa6\xad\x26\xad\x00\x00\x00\x1c\x49\x44\x41\x54\x78\xda\x63\x60\xa0\x26\xe0\xff\x3f\x98"
    "\x18\xf6\x7f\x06\x13\xe3\xff\x87\xc1\xc5\xa0\x0e\x00\x00\x53\x4d\x78\xf1\x0b\xf2\x31\xdb\x00"
    "\x00\x00\x00\x49\x45\x4e\x44\xae\x42\x60\x82");

static const struct span svg =
    SPAN_INIT("<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"64\" height=\"64\">\n"
              "  <rect width=\"64\" height=\"64\" fill=\"#1f4e79\"/>\n"
              "  <path d=\"M8 40h12v16H8zM26 24h12v32H26zM44 8h12v48H44z\" fill=\"#fff\"/>\n"
              "</svg>\n");

/* What Accept says of one type: its weight, by the closest of the ranges that hold it. */
struct preference {
    unsigned thousandths;
    unsigned closeness;
};

void image_png(tpoold_request_t *request)
{
    tpoold_set_header(request, "Content-Type", PNG_TYPE);
    reply_borrow(request, png);
}

void image_svg(tpoold_request_t *request)
{
    tpoold_set_header(request, "Content-Type", SVG_TYPE);
    reply_borrow(request, svg);
}

/* A weight that is not of the form "0.5" counts as 1. */
static unsigned weight_of(struct span range)
{
    struct span decimals = http_value_parameter(range, SPAN("q"));
    struct span units = span_cut(&decimals, '.');
    char digits[] = "000";
    uint64_t thousandths;

    if (!span_equals(units, SPAN("0")))
        return 1000;
    for (size_t i = 0; i < decimals.size && i < strlen(digits); i++)
        digits[i] = decimals.data[i];
    return span_to_number(span_of(digits), &thousandths) ? (unsigned)thousandths : 1000;
}

static unsigned closeness_of(struct span range, struct span type)
{
    if (span_equals_nocase(range, type))
        return 3;
    return span_equals_nocase(range, SPAN("image/*")) ? 2 : span_equals(range, SPAN("*/*"));
}

/* RFC 9110 12.5.1. Without a range, anything will do. */
static struct preference preference_for(struct span lines, struct span type)
{
    struct preference preference = {.thousandths = 1000};
    struct span list;
    struct span range;

    while (http_field_find(&lines, SPAN("Accept"), &list)) {
        while (span_next_item(&list, ',', &range)) {
            unsigned closeness = closeness_of(http_value_base(range), type);

            if (closeness > preference.closeness)
                preference = (struct preference){weight_of(range), closeness};
            else if (preference.closeness == 0)
                preference.thousandths = 0;
        }
    }
    return preference;
}

void image_negotiate(tpoold_request_t *request)
{
    struct preference for_png = preference_for(request_fields(request), SPAN(PNG_TYPE));
    struct preference for_svg = preference_for(request_fields(request), SPAN(SVG_TYPE));

    if (for_png.thousandths == 0 && for_svg.thousandths == 0)
        tpoold_error(request, 406, "the image comes as " PNG_TYPE " or " SVG_TYPE);
    else if (for_svg.thousandths > for_png.thousandths ||
             (for_svg.thousandths == for_png.thousandths && for_svg.closeness > for_png.closeness))
        image_svg(request);
    else
        image_png(request);
    tpoold_add_header(request, "Vary", "Accept");
}
