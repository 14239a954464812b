/* A request as criteria test it and templates read it: one that is being served, or one from the
 * record. */
#ifndef SERVER_STUBS_EXPR_RECEIVED_H
#define SERVER_STUBS_EXPR_RECEIVED_H

#include "server/base/peer.h"
#include "server/stubs/expr/effort.h"

/* A text that is parsed as JSON at most once, however many ask. */
struct subject {
    struct span text; /* `data` is NULL if it is missing */
    bool is_parsed;
    const struct json_value *json;
};

struct received {
    struct span method;
    struct span url; /* the path and the query, as they were sent */
    struct span scheme;
    struct span authority;
    struct span fields; /* "Name: value" lines */
    bool lacks_fields;  /* the record has cut them */
    const struct peer *peer;
    size_t unpack_limit;

    /* Set `body.text` to what was sent, and read it through received_body. */
    struct subject body;
    bool is_body_read;
    bool is_body_too_large; /* to unpack */
};

/* NULL if it is not JSON. */
static inline const struct json_value *subject_json(struct subject *subject, struct effort *effort)
{
    if (!subject->is_parsed)
        subject->json = effort_parse_json(effort, subject->text);
    subject->is_parsed = true;
    return subject->json;
}

static inline struct span received_path(const struct received *received)
{
    struct span url = received->url;
    return span_cut(&url, '?');
}

static inline struct span received_query(const struct received *received)
{
    struct span url = received->url;

    span_cut(&url, '?');
    return url;
}

/* What a target such as "http://host/a?b", or "/a?b", has after its host. */
struct span received_url_of(struct span target);

/* Unpacks it on the first call, unless it is corrupt or would pass the limit. So a compressed body
 * costs nothing unless it is read. An empty one is missing. */
struct subject *received_body(struct received *received, struct effort *effort);

struct span received_host(const struct received *received);
struct span received_port(const struct received *received);
struct span received_usual_port(const struct received *received); /* its scheme's */

/* These give what may lie in the effort's arena: the client's address, a part of a query or a form
 * decoded, and a cookie's value without its quotes. */
struct span received_client(const struct received *received, struct effort *effort);
struct span received_decode(struct span text, struct effort *effort);
struct span received_unquote(struct span value, struct effort *effort);

#endif
