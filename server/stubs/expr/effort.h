/* The memory and the work that one request may spend on regexes, JSONPath, comparisons of JSON and
 * templates. One thread at a time may use it. It owns nothing but what it takes from its arena.
 *
 * The first failure sticks: every later call that takes the effort finds nothing and does nothing.
 * So a run of calls needs one check, at its end, before their results are believed. */
#ifndef SERVER_STUBS_EXPR_EFFORT_H
#define SERVER_STUBS_EXPR_EFFORT_H

#include "server/json/json_tree.h"

/* A step is some tens of instructions. */
#define EFFORT_STEPS ((uint64_t)20 * 1000 * 1000)
#define EFFORT_BYTES_PER_STEP 16 /* that are only copied or scanned */

enum effort_failure {
    EFFORT_OK,
    EFFORT_NO_MEMORY, /* the arena had no room: a 503 */
    EFFORT_REFUSED,   /* a limit was reached, or a helper got what it cannot use: a 500 */
};

struct item_table;
struct regex_matcher;

struct effort {
    struct arena *arena;
    uint64_t steps_left;
    enum effort_failure failure;
    const char *cause; /* one static line, once it has failed */

    struct regex_matcher *matcher; /* made when the first regex runs */
    struct item_table *tables;     /* of the long arrays that have been indexed */
};

static inline struct effort effort_start(struct arena *arena)
{
    return (struct effort){.arena = arena, .steps_left = EFFORT_STEPS};
}

/* Returns false. */
bool effort_refuse(struct effort *effort, const char *cause);
bool effort_lack_memory(struct effort *effort);

/* False if the effort has failed, now or before. */
static inline bool effort_spend(struct effort *effort, uint64_t steps)
{
    if (steps >= effort->steps_left)
        return effort_refuse(effort, "a regex, JSONPath or template reached the limit on work");
    effort->steps_left -= steps;
    return true;
}

static inline bool effort_scan(struct effort *effort, size_t bytes)
{
    return effort_spend(effort, 1 + bytes / EFFORT_BYTES_PER_STEP);
}

static inline bool effort_contains(struct effort *effort, struct span text, struct span part)
{
    return effort_scan(effort, text.size) &&
           memmem(text.data, text.size, part.data, part.size) != NULL;
}

/* Not zeroed. NULL if the effort has failed, now or before. */
void *effort_alloc(struct effort *effort, size_t size);

/* A copy with a NUL after it. "" if the effort has failed. */
struct span effort_copy(struct effort *effort, struct span text);

/* The same of a buffer, which it frees, and whose failure is the effort's. */
struct span effort_keep(struct effort *effort, struct buffer *buffer);

/* These give NULL if the effort has failed. A value keeps `text`. */
struct json_value *effort_value(struct effort *effort, enum json_type type, struct span text);
const struct json_value *effort_integer(struct effort *effort, int64_t integer);

/* An array or object that is made of other values. */
struct effort_list {
    struct json_value value;
    struct json_value *last;
};

/* An empty one; or NULL if the effort has failed. */
struct effort_list *effort_new_list(struct effort *effort, enum json_type type);

static inline const struct json_value *effort_list_value(const struct effort_list *list)
{
    return list != NULL ? &list->value : NULL;
}

/* Adds a shallow copy of `item`, and returns that; or NULL if the effort has failed. */
struct json_value *effort_append(struct effort *effort, struct effort_list *list,
                                 const struct json_value *item);

/* json_member and json_item, at their price. */
const struct json_value *effort_member(struct effort *effort, const struct json_value *object,
                                       struct span name);
const struct json_value *effort_item(struct effort *effort, const struct json_value *array,
                                     size_t index);

/* A request's text as a tree, leniently. NULL if it is not JSON, which is no failure. */
const struct json_value *effort_parse_json(struct effort *effort, struct span text);

/* What json_write or json_write_indented gives. */
struct span effort_write_json(struct effort *effort, const struct json_value *value,
                              void (*write)(struct buffer *out, const struct json_value *value));

/* A string's text, or any other value as indented JSON. */
struct span effort_json_text(struct effort *effort, const struct json_value *value);

#endif
