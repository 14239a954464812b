/* A request head parses alike whole, a byte at a time, and in random pieces of a moving buffer;
 * and one that is accepted can be framed in only one way. */
#include <stdlib.h>
#include <sys/param.h>

#include "proto/http_reply.h"
#include "proto/url.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/http_feed.h"

static enum http_result parse_in_random_pieces(struct http_head *head, struct span input,
                                               size_t limit)
{
    enum http_result result = HTTP_MORE;

    for (size_t size = 0; result == HTTP_MORE && size < input.size;) {
        size += 1 + fuzz_draw(input.size - size);

        char *moved = fuzz_copy((struct span){input.data, size});
        result = http_head_parse(head, moved, size, limit);
        free(moved);
    }
    return result;
}

static void check_request_line(const struct http_head *head, const char *data)
{
    struct span line = span_between(data + head->start, data + head->fields);
    struct span target = http_span(data, head->target);

    assert(head->method.offset == head->start);
    assert(http_is_field_name(http_span(data, head->method)));
    assert(fuzz_is_within(target, line));
    assert(memchr(target.data, ' ', target.size) == NULL);
    assert(fuzz_is_within(http_span(data, head->path), target));
    assert(fuzz_is_within(http_span(data, head->query), target));
    assert(data[head->path.offset] == '/' || span_equals(target, SPAN("*")));
    assert(url_is_authority(http_span(data, head->host)));
}

static void check_fields(const struct http_head *head, const char *data)
{
    struct span lines = http_head_fields(head, data);
    struct http_field field;
    size_t hosts = 0;

    while (http_field_next(&lines, &field)) {
        assert(http_is_field_name(field.name) && http_is_field_value(field.value));
        assert(fuzz_is_within(http_value_parameter(field.value, SPAN("q")), field.value));
        hosts += span_equals_nocase(field.name, SPAN("Host"));
    }
    assert(lines.size == 0);
    assert(hosts == 1 || (hosts == 0 && head->minor_version == 0));
}

static void check_framing(const struct http_head *head, const char *data)
{
    struct span lines = http_head_fields(head, data);
    struct span value;
    uint64_t length = 0;

    while (http_field_find(&lines, SPAN("Content-Length"), &value))
        assert(!head->chunked && span_to_number(value, &length) && length == head->content_length);
    assert(length == head->content_length);
    assert(
        head->chunked ==
        (http_field_first(http_head_fields(head, data), SPAN("Transfer-Encoding")).data != NULL));
}

void fuzz_one(struct span input)
{
    size_t limit = fuzz_draw(4) == 0 ? 1 + fuzz_draw(input.size + 1) : SIZE_MAX;
    struct http_head whole = {0};
    struct http_head bytewise = {0};
    struct http_head pieces = {0};
    enum http_result result = http_head_parse(&whole, input.data, input.size, limit);

    assert(feed_head(&bytewise, input, 1, limit) == result && heads_equal(&whole, &bytewise));
    assert(parse_in_random_pieces(&pieces, input, limit) == result && heads_equal(&whole, &pieces));
    assert((result == HTTP_BAD) == (whole.error != NULL));
    assert(result != HTTP_MORE || input.size < limit);
    if (result == HTTP_DONE) {
        assert(whole.size <= MIN(input.size, limit));
        check_request_line(&whole, input.data);
        check_fields(&whole, input.data);
        check_framing(&whole, input.data);
    }
}
