/* What the files of templates share: the parsed form, and one rendering's state.
 *
 * Every value in a template is a json_value, and NULL if it is missing. An array that has a `text`
 * prints as that, as a repeated header prints as its first value. */
#ifndef SERVER_STUBS_EXPR_TEMPLATE_PRIVATE_H
#define SERVER_STUBS_EXPR_TEMPLATE_PRIVATE_H

#include "server/stubs/expr/template.h"

#define TEMPLATE_MAX_NESTING 32 /* of blocks and parentheses, which bounds the recursion */

struct segment {
    struct span name;
    uint64_t index; /* what the name spells, or UINT64_MAX */
    struct segment *next;
};

/* One of `literal` and `helper` is set, or else it is a path. */
struct term {
    struct span key; /* of an argument that is written key=value */
    struct term *next;

    const struct json_value *literal;

    const struct helper *helper;
    struct term *arguments, *options;
    unsigned argument_count;
    const void *prepared; /* the helper's own */

    struct segment *segments;
    unsigned climb; /* one for each "../" */
    bool is_local;  /* it starts with "this" or ".", so outer blocks are not searched */
};

/* Text, and then a tag unless `term` is NULL. */
struct template
{
    struct span text;
    struct term *term;
    struct template *next;

    bool is_block;
    struct template *body, *otherwise;
    struct span item_name, key_name; /* from "as |item key|" */
};

struct rendering {
    const struct template_request *request;
    struct effort *effort;
    struct buffer *out;
    size_t out_limit;
    const struct json_value *variables; /* a list, with one of each name */

    /* Each is made when it is first asked for. */
    const struct json_value *query, *headers, *cookies, *path;
};

/* ---- Values: template_values.c ---- */

/* The value of `request`, whose members are made on demand. */
extern const struct json_value value_request;

/* A member or an item. */
const struct json_value *value_child(struct rendering *rendering, const struct json_value *parent,
                                     const struct segment *segment);

const struct json_value *value_of_truth(bool truth);

/* False for an array or object that prints as JSON. */
bool value_has_text(const struct json_value *value);

/* As it prints. */
struct span value_text(struct effort *effort, const struct json_value *value);

struct span value_join(struct effort *effort, struct span a, struct span b, struct span c);

/* False for what is missing, null, false, zero or empty. */
bool value_is_true(const struct json_value *value);

/* ---- Helpers: template_helpers.c ---- */

enum helper_kind {
    HELPER_INLINE,
    HELPER_WRAPPER, /* may be a block too, whose output is then one more argument */
    HELPER_TEST,    /* as a block, its result chooses the body or what follows {{else}} */
    HELPER_WITH,    /* a block whose body has the result as `this` */
    HELPER_EACH,    /* likewise, for each child of the result */
};

struct call {
    struct rendering *rendering;
    struct effort *effort;
    const struct term *term;
    const struct json_value **arguments; /* `count` of them, and then the options' values */
    unsigned count;
};

struct helper {
    const char *name;
    enum helper_kind kind;
    unsigned least, most; /* arguments, with a wrapper's block */
    const char *options;  /* their names, with spaces between */
    const struct json_value *(*run)(const struct call *call);

    /* Optional. At load, it checks the arguments and may set `prepared`. Returns 0, or -1. */
    int (*prepare)(struct arena *arena, struct term *term, struct error *error);
};

/* NULL if there is none of that name. */
const struct helper *helper_find(struct span name);

#endif
