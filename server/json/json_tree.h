/* A JSON document as a tree in an arena. A tree is never changed once it is read, so any number of
 * threads may use it. */
#ifndef SERVER_JSON_JSON_TREE_H
#define SERVER_JSON_JSON_TREE_H

#include "server/base/arena.h"
#include "server/base/buffer.h"

/* Whatever walks a tree may recurse. */
#define JSON_TREE_MAX_DEPTH 128

enum json_type {
    JSON_IS_NULL,
    JSON_IS_FALSE,
    JSON_IS_TRUE,
    JSON_IS_NUMBER,
    JSON_IS_STRING,
    JSON_IS_ARRAY,
    JSON_IS_OBJECT,
};

/* In a tree that json_parse made, a NUL follows `name` and `text`. They may hold NULs too. */
struct json_value {
    enum json_type type;
    uint32_t count;        /* of an array's items or an object's members */
    uint32_t line, column; /* under JSON_PLACES, from 1. A member's are those of its name. */
    struct span name;      /* of a member */
    struct span text;      /* a string, decoded; any other scalar as it is written; else empty */
    const struct json_value *first; /* item or member, in the document's order */
    const struct json_value *next;
};

#define JSON_EACH(child, parent)                                              \
    for (const struct json_value *(child) = (parent)->first; (child) != NULL; \
         (child) = (child)->next)

enum {
    JSON_LENIENT = 1 << 0, /* allows a byte order mark, comments and strings in single quotes */
    JSON_PLACES = 1 << 1,
    JSON_REPEATS = 1 << 2, /* keeps every member of those that share a name */
};

struct json_failure {
    const char *cause; /* static; NULL if it was memory that lacked */
    uint32_t line, column;
};

/* The tree keeps no pointer to `text`. Of members that share a name, it has only the last one's
 * value. On failure: NULL, and `failure` is set. All memory is the arena's. */
const struct json_value *json_parse(struct arena *arena, struct span text, unsigned flags,
                                    struct json_failure *failure);

/* These take NULL, or a value of another type, and return NULL if there is no such child. */
const struct json_value *json_member(const struct json_value *object, struct span name);
const struct json_value *json_item(const struct json_value *array, size_t index);

static inline bool json_is_container(const struct json_value *value)
{
    return value->type == JSON_IS_ARRAY || value->type == JSON_IS_OBJECT;
}

/* False, unless it is a number that is written as an integer, and fits. Takes NULL. */
bool json_to_integer(const struct json_value *value, int64_t *integer);

/* The nearest double, in any locale. False unless it is a number. Takes NULL. */
bool json_to_double(const struct json_value *value, double *number);

/* Whether `text` is a number as JSON writes them, or would be but for leading zeros. */
bool json_is_number(struct span text);

/* Orders two such numbers as strcmp would, and exactly: 1 is 1.0, whatever their length. */
int json_compare_numbers(struct span a, struct span b);

/* The same for any two such numbers that are equal. */
uint64_t json_hash_number(struct span text);

/* Such a number as `units` divided by 10 `scale` times, where 1.50 has a scale of 2. False if it is
 * no number, or needs more than 18 digits. */
bool json_to_fixed(struct span text, int64_t *units, int *scale);

/* These append, on one line and with no spaces, and need no checking but of out->failed. Bytes that
 * are not UTF-8 become U+FFFD. */
void json_write(struct buffer *out, const struct json_value *value);
void json_write_string(struct buffer *out, struct span text);

/* As Jackson lays it out: a line for each member, and arrays as `[ 1, 2 ]`. */
void json_write_indented(struct buffer *out, const struct json_value *value);

#endif
