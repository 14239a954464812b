/* Takes values out of a mapping's JSON, and words each mistake with its file and its place.
 *
 * The first failure sticks, and a call that fails gives a harmless value. So a run of calls needs
 * one check, at its end; but what it has built must then not be used. */
#ifndef SERVER_STUBS_READER_H
#define SERVER_STUBS_READER_H

#include "server/base/error.h"
#include "server/json/json_tree.h"

struct reader {
    struct arena *arena; /* for all that is built */
    struct error *error;
    const char *file;               /* as messages name it; NULL for the body of a call */
    void (*warn)(const char *text); /* NULL if these mappings have passed another reader */
    int files;                      /* the folder __files, or -1 */
    bool all_are_templates;

    bool has_failed;
    bool lacked_memory;
    bool has_read_files; /* what it has built depends on the content of `files` */
};

void reader_fail(struct reader *reader, const struct json_value *at, const char *format, ...)
    PRINTF_LIKE(3, 4);
void reader_warn(struct reader *reader, const struct json_value *at, const char *format, ...)
    PRINTF_LIKE(3, 4);
void reader_lack_memory(struct reader *reader);

/* Zeroed; NULL on failure. */
void *reader_alloc(struct reader *reader, size_t count, size_t size);

/* A document, with comments and a byte order mark allowed; NULL on failure. */
const struct json_value *reader_parse(struct reader *reader, struct span text);

/* NULL if the member is missing or null. `object` may be NULL. */
const struct json_value *reader_get(const struct json_value *object, const char *name);

/* The place of the first of `keys` that the object has, or `count`. It warns of each other. */
size_t reader_choose(struct reader *reader, const struct json_value *object,
                     const char *const *keys, size_t count);

/* Whether it is there, and of that type. To be of another is a failure. */
bool reader_is(struct reader *reader, const struct json_value *value, enum json_type type);

/* Fails for a member that is none of `keys`, which has a space between each two. */
void reader_check_keys(struct reader *reader, const struct json_value *object, const char *keys);

/* A string, or a number or boolean as it is written, with a NUL after it. For NULL, `data` is NULL.
 */
struct span reader_text(struct reader *reader, const struct json_value *value);

/* The bytes that a string in base64 stands for. */
struct span reader_base64(struct reader *reader, const struct json_value *value);

/* These take their value in quotes too. NULL gives `otherwise`, or false. */
double reader_number(struct reader *reader, const struct json_value *value, double least,
                     double most, double otherwise);
bool reader_flag(struct reader *reader, const struct json_value *value);

/* A copy in the arena, with a NUL after it. The second frees the buffer, whose failure is the
 * reader's. */
struct span reader_copy(struct reader *reader, struct span text);
struct span reader_keep(struct reader *reader, struct buffer *buffer);

#endif
