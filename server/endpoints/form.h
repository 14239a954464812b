/* A form in a request's body, shown as a JSON object with a member for each name: its value, or an
 * array of them if it repeats. A form can have millions of fields, so they stay in the body, and
 * are read again as they are written. */
#ifndef SERVER_ENDPOINTS_FORM_H
#define SERVER_ENDPOINTS_FORM_H

#include "server/handler/builtin.h"
#include "server/json/json_string.h"

/* The largest body that can be read as a form: a place has 31 bits. */
#define FORM_MAX_BYTES ((size_t)INT32_MAX - 1)

struct form_field {
    struct json_string name;
    struct json_string value;
};

struct form_cursor {
    enum {
        FORM_BETWEEN,
        FORM_IN_NAME,
        FORM_IN_VALUE,
    } stage;
    uint32_t place;      /* of the next field in the body */
    uint32_t number;     /* of that field, from 0 */
    uint32_t next_value; /* the place of the next field of this name; 0 if there is none */
    bool in_array;
    struct form_field field;
};

/* Zeros make an empty form. */
struct form {
    /* Set by the encoding. A field has a place: the first 0, and each 2 or more past the last.
     * Reading one returns the place of the next. */
    uint32_t (*read)(const struct form *form, uint32_t place, struct form_field *field);

    /* Writes a comma and a member for each next field that needs no work and has no
     * link, short of `limit`. Moves the cursor on, and returns the end. */
    char *(*put_words)(const struct form *form, struct form_cursor *cursor, char *out,
                       const char *limit);
    const void *source;
    uint32_t end; /* no place is greater */
    uint32_t count;
    uint32_t most_names; /* no more of the names than this differ */

    /* Set by form_index. The last two stay NULL unless a name repeats. */
    uint64_t json_size;
    uint32_t last_new; /* the number of the last field whose name is new */
    uint32_t *links;
    struct form_rank *ranks;

    struct form_cursor cursor;
};

/* 0 unless the name of the field with that number repeats. */
static inline uint32_t form_link(const struct form *form, uint32_t number)
{
    return form->links != NULL ? form->links[number] : 0;
}

/* Finds the names that repeat, in linear time. False without memory: the request has failed. */
bool form_index(struct form *form, tpoold_request_t *request);

/* The most memory that form_index takes for a form with these three. */
uint64_t form_index_bytes(uint64_t end, uint64_t count, uint64_t most_names);

/* The first value of that name, in any letter case, that is not empty; or NULL `data`. */
struct span form_find(const struct form *form, tpoold_request_t *request, const char *name);

/* Appends more of a form that is not empty, until `out` holds `enough`. True once it is whole. */
bool form_write(struct form *form, struct buffer *out, size_t enough);

#endif
