/* Gives the HTTP parsers their input `step` bytes at a time, for Check suites and fuzz targets. */
#ifndef TESTS_UNIT_HTTP_FEED_H
#define TESTS_UNIT_HTTP_FEED_H

#include <sys/param.h>

#include "proto/http_chunked.h"

static inline enum http_result feed_head(struct http_head *head, struct span input, size_t step,
                                         size_t limit)
{
    enum http_result result = HTTP_MORE;

    for (size_t size = 0; result == HTTP_MORE && size < input.size;) {
        size += MIN(step, input.size - size);
        result = http_head_parse(head, input.data, size, limit);
    }
    return result;
}

static inline bool ranges_equal(struct http_range a, struct http_range b)
{
    return a.offset == b.offset && a.size == b.size;
}

static inline bool heads_equal(const struct http_head *a, const struct http_head *b)
{
    return a->error == b->error && a->content_length == b->content_length &&
           ranges_equal(a->method, b->method) && ranges_equal(a->target, b->target) &&
           ranges_equal(a->path, b->path) && ranges_equal(a->query, b->query) &&
           ranges_equal(a->host, b->host) && a->start == b->start && a->fields == b->fields &&
           a->size == b->size && a->minor_version == b->minor_version && a->chunked == b->chunked &&
           a->keep_alive == b->keep_alive && a->expects_continue == b->expects_continue &&
           a->is_head == b->is_head;
}

/* Leaves `io` as one call with the whole input would. */
static inline enum http_result feed_chunked(struct http_chunked *chunked,
                                            struct http_chunked_io *io, size_t step)
{
    enum http_result result = HTTP_MORE;

    while (result == HTTP_MORE && io->input.size > 0) {
        size_t later = io->input.size - MIN(step, io->input.size);

        io->input.size -= later;
        result = http_chunked_decode(chunked, io);
        io->input.size += later;
    }
    return result;
}

#endif
