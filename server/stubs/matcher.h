/* A matcher: a test of one text, such as {"contains": "a"}. It lives in its reader's arena, and any
 * number of threads may use it at once. */
#ifndef SERVER_STUBS_MATCHER_H
#define SERVER_STUBS_MATCHER_H

#include "server/stubs/expr/received.h"
#include "server/stubs/reader.h"

struct matcher;

/* NULL on failure. */
const struct matcher *matcher_read(struct reader *reader, const struct json_value *object);

bool matcher_takes(const struct matcher *matcher, struct subject *subject, struct effort *effort);

/* Whether it is {"absent": true}, and nothing more. */
bool matcher_wants_absence(const struct matcher *matcher);

/* For all the values of one header or parameter, which may be none. Any one may match, but for
 * hasExactly and includes. */
bool matcher_takes_values(const struct matcher *matcher, struct subject *values, size_t count,
                          struct effort *effort);

#endif
