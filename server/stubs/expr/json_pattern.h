/* equalToJson: a document that others are compared with. 1 equals 1.0, and the order of members
 * never counts. These strings stand for other values:
 *
 *     ${json-unit.ignore}  ${json-unit.ignore-element}  ${json-unit.regex}PATTERN
 *     ${json-unit.any-string}  ${json-unit.any-number}  ${json-unit.any-boolean}
 *
 * A pattern lives in its arena. Any number of threads may use it at once. */
#ifndef SERVER_STUBS_EXPR_JSON_PATTERN_H
#define SERVER_STUBS_EXPR_JSON_PATTERN_H

#include "server/base/error.h"
#include "server/stubs/expr/effort.h"

enum {
    JSON_PATTERN_ANY_ORDER = 1 << 0, /* ignoreArrayOrder */
    JSON_PATTERN_EXTRAS = 1 << 1,    /* ignoreExtraElements */
};

struct json_pattern;

/* `expected` must last as long as the pattern. NULL, with the error set, on failure. */
const struct json_pattern *json_pattern_compile(struct arena *arena,
                                                const struct json_value *expected, unsigned flags,
                                                struct error *error);

/* `actual` may be NULL, which matches nothing. */
bool json_pattern_matches(const struct json_pattern *pattern, const struct json_value *actual,
                          struct effort *effort);

#endif
