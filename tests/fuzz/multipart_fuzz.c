/* The input is a Content-Type, a newline and a body. Parts lie in the body, in order; a body cut
 * short gives only parts that the whole one gives; and any bytes survive being sent as a file. */
#include <stdlib.h>

#include "proto/http_reply.h"
#include "proto/multipart.h"
#include "tests/fuzz/fuzz.h"

static void check_part(const struct multipart_part *part, struct span unread)
{
    char *name = fuzz_copy(part->name);

    assert(fuzz_is_within(part->name, unread) && fuzz_is_within(part->filename, unread));
    assert(fuzz_is_within(part->content_type, unread) && fuzz_is_within(part->content, unread));
    assert(multipart_unescape(name, part->name) <= part->name.size);
    free(name);
}

static void check_parts(struct span type, struct span body)
{
    struct span unread = body;
    struct multipart whole;
    struct multipart cut;
    struct multipart_part part;
    struct multipart_part same;

    multipart_start(&whole, type, body);
    multipart_start(&cut, type, (struct span){body.data, fuzz_draw(body.size + 1)});
    while (multipart_next(&whole, &part) == MULTIPART_PART) {
        check_part(&part, unread);
        if (part.content.size > 0)
            unread = span_between(part.content.data + part.content.size, body.data + body.size);
        if (multipart_next(&cut, &same) == MULTIPART_PART)
            assert(span_equals(part.content, same.content) && span_equals(part.name, same.name));
    }
    assert(multipart_next(&cut, &same) != MULTIPART_PART);
}

static void check_round_trip(struct span content)
{
    struct span opening = SPAN("--edge\r\nContent-Disposition: form-data; name=f\r\n\r\n");
    struct span closing = SPAN("\r\n--edge--");
    struct multipart reader;
    struct multipart_part part;

    if (memmem(content.data, content.size, "--edge", strlen("--edge")) != NULL)
        return;

    char *body = malloc(opening.size + content.size + closing.size);
    assert(body != NULL);

    char *end = http_put(http_put(http_put(body, opening), content), closing);
    multipart_start(&reader, SPAN("multipart/form-data; boundary=edge"), span_between(body, end));
    assert(multipart_next(&reader, &part) == MULTIPART_PART && span_equals(part.content, content));
    assert(multipart_next(&reader, &part) == MULTIPART_END);
    free(body);
}

void fuzz_one(struct span input)
{
    struct span body = input;
    struct span type = span_cut(&body, '\n');

    check_parts(type, body);
    check_round_trip(input);
}
