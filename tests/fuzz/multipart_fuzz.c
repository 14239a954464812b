/* The input is a Content-Type, a newline and a body. Parts lie in the body, in order; a body cut
 * short gives only parts that the whole one gives; a body in pieces gives the same as the whole
 * one; and any bytes survive being sent as a file. */
#include <stdlib.h>

#include "proto/http_reply.h"
#include "proto/multipart.h"
#include "tests/fuzz/fuzz.h"

static void start_whole(struct multipart *reader, struct span type, struct span body)
{
    multipart_start(reader, type);
    multipart_feed(reader, body, true);
}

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

    start_whole(&whole, type, body);
    start_whole(&cut, type, (struct span){body.data, fuzz_draw(body.size + 1)});
    while (multipart_next(&whole, &part) == MULTIPART_PART) {
        check_part(&part, unread);
        if (part.content.size > 0)
            unread = span_between(part.content.data + part.content.size, body.data + body.size);
        if (multipart_next(&cut, &same) == MULTIPART_PART)
            assert(span_equals(part.content, same.content) && span_equals(part.name, same.name));
    }
    assert(multipart_next(&cut, &same) != MULTIPART_PART);
}

/* The same body, as one piece. */
struct reference {
    struct multipart reader;
    struct multipart_part part; /* with the content that is still to come */
    enum multipart_result result;
};

/* A part that the body's end breaks off is begun only when it comes in pieces. */
static void check_stretch(struct reference *whole, const struct multipart_part *stretch)
{
    struct multipart_part *part = &whole->part;

    if (stretch->is_first)
        whole->result = multipart_next(&whole->reader, part);
    if (whole->result != MULTIPART_PART) {
        assert(whole->result == MULTIPART_BAD && !stretch->is_last);
        return;
    }
    assert(!stretch->is_first || (span_equals(part->name, stretch->name) &&
                                  span_equals(part->filename, stretch->filename) &&
                                  span_equals(part->content_type, stretch->content_type)));
    assert(span_starts_with(part->content, stretch->content));
    part->content = span_after(part->content, stretch->content.size);
    assert(!stretch->is_last || part->content.size == 0);
}

static void check_pieces(struct span type, struct span body)
{
    size_t scale = fuzz_draw(2) == 0 ? 8 : body.size + 2;
    struct reference whole;
    struct multipart reader;
    struct multipart_part part;
    enum multipart_result result;

    start_whole(&whole.reader, type, body);
    multipart_start(&reader, type);
    do {
        size_t size = fuzz_draw(scale);
        struct span piece = {body.data, size < body.size ? size : body.size};
        char *copy = fuzz_copy(piece);

        body = span_after(body, piece.size);
        multipart_feed(&reader, (struct span){copy, piece.size}, body.size == 0);
        while ((result = multipart_next(&reader, &part)) == MULTIPART_PART)
            check_stretch(&whole, &part);
        free(copy);
    } while (result == MULTIPART_MORE);
    assert(multipart_next(&whole.reader, &part) == result);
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

    char *end = span_put(span_put(span_put(body, opening), content), closing);
    start_whole(&reader, SPAN("multipart/form-data; boundary=edge"), span_between(body, end));
    assert(multipart_next(&reader, &part) == MULTIPART_PART && span_equals(part.content, content));
    assert(multipart_next(&reader, &part) == MULTIPART_END);
    free(body);
}

void fuzz_one(struct span input)
{
    struct span body = input;
    struct span type = span_cut(&body, '\n');

    check_parts(type, body);
    check_pieces(type, body);
    check_round_trip(input);
}
