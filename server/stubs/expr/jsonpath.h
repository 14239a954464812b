/* JSONPath, in the dialect that WireMock has from Jayway's library:
 *
 *     $.a['b'][0][-1][1:3][0,2][*].*..c.length()
 *     $.items[?(@.price < 10 && (@.name =~ /x.+/i || !@.sold) && @.tags empty false)]
 *
 * A path lives in its arena. Any number of threads may use it at once. */
#ifndef SERVER_STUBS_EXPR_JSONPATH_H
#define SERVER_STUBS_EXPR_JSONPATH_H

#include "server/base/error.h"
#include "server/stubs/expr/effort.h"

struct jsonpath;

/* It keeps no pointer to `text`. NULL, with the error set, on failure. */
const struct jsonpath *jsonpath_compile(struct arena *arena, struct span text, struct error *error);

/* A path that names one place gives the value there, or NULL. Any other gives an array of what it
 * finds, perhaps empty; or NULL if the one place that it starts with is missing. `root` may be
 * NULL, and gives NULL. A result's `name` and `next` mean nothing. */
const struct json_value *jsonpath_find(const struct jsonpath *path, const struct json_value *root,
                                       struct effort *effort);

/* matchesJsonPath with no sub-matcher: whether it finds something other than null, [] or {}. */
bool jsonpath_matches(const struct jsonpath *path, const struct json_value *root,
                      struct effort *effort);

#endif
