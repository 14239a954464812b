/* WireMock's Handlebars templates; docs/stubs.md lists the helpers. A template is parsed once, and
 * what a request holds is only ever a value in it. Nothing is escaped, so the caller must check a
 * result that becomes a header or a file's name.
 *
 * A template lives in its arena. Any number of pool threads may render it at once. */
#ifndef SERVER_STUBS_EXPR_TEMPLATE_H
#define SERVER_STUBS_EXPR_TEMPLATE_H

#include "server/base/error.h"
#include "server/base/peer.h"
#include "server/stubs/expr/effort.h"

#define TEMPLATE_MAX_OUTPUT ((size_t)64 * 1024 * 1024)

struct template;

struct template_pair {
    struct span name;
    struct span value;
};

/* What `request` and `parameters` stand for. The query, the cookies and the path's segments are
 * taken from these when they are asked for. Any may be empty. */
struct template_request {
    struct span method;
    struct span url;         /* the path and query, as they were sent */
    struct span scheme;      /* "http" or "https" */
    struct span authority;   /* the Host header */
    const struct peer *peer; /* or NULL */
    struct span body;
    const struct template_pair *headers;
    size_t header_count;
    struct span path_template;           /* the stub's urlPathTemplate */
    const struct json_value *parameters; /* its transformerParameters */

    const struct json_value *json; /* the body as a tree; if NULL, it is parsed when needed */
};

/* False if rendering `text` could only give `text`. */
bool template_has_tags(struct span text);

/* It keeps no pointer to `text`. On failure: NULL, and an error such as
 * `line 2, column 7 of the template: unknown helper "xPath"`. */
const struct template *template_compile(struct arena *arena, struct span text, struct error *error);

/* Appends to `out`, whose failure to grow is the effort's too. False if the effort has failed. */
bool template_render(const struct template *template, struct template_request *request,
                     struct buffer *out, struct effort *effort);

/* The same into the effort's arena, with a NUL after it. "" if the effort has failed. */
struct span template_render_text(const struct template *template, struct template_request *request,
                                 struct effort *effort);

#endif
