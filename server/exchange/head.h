/* A request's head, whatever protocol carried it. */
#ifndef SERVER_EXCHANGE_HEAD_H
#define SERVER_EXCHANGE_HEAD_H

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

/* The value of the first field called `name`; its `data` is NULL if there is none. */
static inline struct span head_find(const struct head *head, struct span name)
{
    return http_field_first(head->fields, name);
}

#endif
