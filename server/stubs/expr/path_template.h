/* urlPathTemplate, as a regex: {name} takes a part of one segment, and ** takes anything. */
#ifndef SERVER_STUBS_EXPR_PATH_TEMPLATE_H
#define SERVER_STUBS_EXPR_PATH_TEMPLATE_H

#include "server/stubs/expr/regex.h"

/* NULL, with the error set, on failure. */
const struct regex *path_template_compile(struct arena *arena, struct span template,
                                          struct error *error);

bool path_template_has(struct span template, struct span name);

/* What stands in `path` at {name}; its `data` is NULL if nothing does. `regex` is the template's.
 */
struct span path_template_find(struct span template, const struct regex *regex, struct span path,
                               struct span name, struct effort *effort);

#endif
