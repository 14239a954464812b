/* WireMock's Handlebars templates; docs/stubs.md lists the helpers. A template is parsed once, and
 * what a request holds is only ever a value in it. Nothing is escaped, so the caller must check a
 * result that becomes a header or a file's name.
 *
 * A template lives in its arena. Any number of pool threads may render it at once. */
#ifndef SERVER_STUBS_EXPR_TEMPLATE_H
#define SERVER_STUBS_EXPR_TEMPLATE_H

#include "server/base/error.h"
#include "server/stubs/expr/received.h"

#define TEMPLATE_MAX_OUTPUT ((size_t)64 * 1024 * 1024)

struct template;

/* What `request` and `parameters` stand for. */
struct template_request {
    struct received *received;
    struct span path_template;           /* the stub's urlPathTemplate, or empty */
    const struct regex *path_regex;      /* what that was compiled to */
    const struct json_value *parameters; /* its transformerParameters, or NULL */
};

/* False if rendering `text` could only give `text`. */
bool template_has_tags(struct span text);

/* It keeps no pointer to `text`. On failure: NULL, and an error such as
 * `line 2, column 7 of the template: unknown helper "xPath"`. */
const struct template *template_compile(struct arena *arena, struct span text, struct error *error);

/* Appends to `out`, whose failure to grow is the effort's too. False if the effort has failed. */
bool template_render(const struct template *template, const struct template_request *request,
                     struct buffer *out, struct effort *effort);

/* The same into the effort's arena, with a NUL after it. "" if the effort has failed. */
struct span template_render_text(const struct template *template,
                                 const struct template_request *request, struct effort *effort);

#endif
