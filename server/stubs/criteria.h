/* What a mapping's "request" asks of a request. Criteria live in their reader's arena, and any
 * number of threads may use them at once. */
#ifndef SERVER_STUBS_CRITERIA_H
#define SERVER_STUBS_CRITERIA_H

#include "server/stubs/matcher.h"

enum criteria_url {
    CRITERIA_URL,
    CRITERIA_URL_PATTERN,
    CRITERIA_PATH,
    CRITERIA_PATH_PATTERN,
    CRITERIA_PATH_TEMPLATE,
    CRITERIA_ANY_URL,
};

struct condition;

struct criteria {
    struct span method; /* empty: any */
    enum criteria_url kind;
    struct span url;   /* as the mapping has it */
    struct span start; /* of every URL that it takes; perhaps empty */
    const struct regex *regex;
    const struct condition *conditions;
    bool reads_body;
};

/* `object` may be NULL, which takes every request. */
void criteria_read(struct reader *reader, const struct json_value *object,
                   struct criteria *criteria);

/* An answer of these counts only if the effort has not failed. */
bool criteria_take(const struct criteria *criteria, struct received *received,
                   struct effort *effort);
bool criteria_take_url(const struct criteria *criteria, struct span url, struct effort *effort);

/* The same as criteria_take, but for what they ask of the body. */
bool criteria_take_head(const struct criteria *criteria, struct received *received,
                        struct effort *effort);

/* How many of them the request fails. Unless `out` is NULL, it appends a line for each, with what
 * was expected; and with `shows_values`, what came. */
size_t criteria_compare(const struct criteria *criteria, struct received *received,
                        struct buffer *out, bool shows_values, struct effort *effort);

#endif
