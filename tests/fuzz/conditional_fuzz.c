/* The input is a request's header lines. What they select lies in the resource; a selected range
 * selects itself when asked for plainly; and a date survives being written and read. */
#include <inttypes.h>
#include <stdio.h>

#include "proto/http_conditional.h"
#include "proto/http_reply.h"
#include "tests/fuzz/fuzz.h"

#define NOW 1800000000

static void check_asking_again(const struct http_resource *resource, struct http_selection range)
{
    char line[80];
    snprintf(line, sizeof(line), "Range: bytes=%" PRIu64 "-%" PRIu64, range.offset,
             range.offset + range.size - 1);

    struct http_selection again = http_select(resource, SPAN("GET"), span_of(line), NOW);
    assert(again.status == 206 && again.offset == range.offset && again.size == range.size);
}

static void check_date(time_t when)
{
    char text[HTTP_DATE_BYTES];
    time_t read;

    assert(http_date_parse(span_between(text, http_put_date(text, when)), NOW, &read));
    assert(read == when);
}

void fuzz_one(struct span input)
{
    const uint64_t sizes[] = {0, 1, 100, INT64_MAX};
    struct http_resource resource = {SPAN("\"a\""), 784111777, sizes[fuzz_draw(4)], true};
    struct http_selection selection = http_select(&resource, SPAN("GET"), input, NOW);
    char text[HTTP_CONTENT_RANGE_MAX];

    assert(selection.offset <= resource.size && selection.size <= resource.size - selection.offset);
    http_put_content_range(text, selection, resource.size);
    if (selection.status == 206)
        check_asking_again(&resource, selection);
    else
        assert(selection.size == (selection.status == 200 ? resource.size : 0));

    int status = http_select(&resource, SPAN("PUT"), input, NOW).status;
    assert(status == 200 || status == 412);
    check_date((time_t)fuzz_draw(NOW));
}
