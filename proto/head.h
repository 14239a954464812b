/* A request's head, whatever protocol carried it. */
#ifndef PROTO_HEAD_H
#define PROTO_HEAD_H

#include "proto/http_head.h"

#define HEAD_LENGTH_UNKNOWN (-1)

/* The spans are as the client sent them, and point into memory that lasts as long as the request.
 * The scheme follows from the peer's TLS. */
struct head {
    const char *protocol; /* static, as "HTTP/1.1" or "HTTP/2"; NULL for a bad head */
    struct span method;
    struct span target;    /* for logs */
    struct span path;      /* "*" for OPTIONS *; never empty */
    struct span query;     /* without its '?' */
    struct span authority; /* the host and its port; may be empty */
    struct span fields;    /* "Name: value" lines, for http_field_next */
    struct span raw;       /* all of it, as text */
    int64_t length;        /* of the body; 0 if there is none, or HEAD_LENGTH_UNKNOWN */
    bool expects_continue;
    bool is_head;            /* the method is HEAD */
    bool asks_for_websocket; /* in a way that its wire can grant */
};

/* From as much of an HTTP/1 head as was sound, whose bytes are at `data`. */
static inline void head_name(struct head *head, const struct http_head *parsed, const char *data)
{
    head->method = http_span(data, parsed->method);
    head->target = http_span(data, parsed->target);
    head->is_head = parsed->is_head;
}

/* From a whole one. */
static inline void head_describe(struct head *head, const struct http_head *parsed,
                                 const char *data)
{
    head->protocol = parsed->minor_version == 0 ? "HTTP/1.0" : "HTTP/1.1";
    head_name(head, parsed, data);
    head->path = http_span(data, parsed->path);
    head->query = http_span(data, parsed->query);
    head->authority = http_span(data, parsed->host);
    head->fields = http_head_fields(parsed, data);
    head->raw = span_between(data + parsed->start, data + parsed->size);
    head->expects_continue = parsed->expects_continue;
    head->length = parsed->chunked ? HEAD_LENGTH_UNKNOWN : (int64_t)parsed->content_length;
    head->asks_for_websocket = parsed->asks_for_websocket && parsed->minor_version > 0 &&
                               head->length == 0 && span_equals(head->method, SPAN("GET"));
}

/* The value of the first field called `name`; its `data` is NULL if there is none. */
static inline struct span head_find(const struct head *head, struct span name)
{
    return http_field_first(head->fields, name);
}

#endif
