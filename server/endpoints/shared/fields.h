/* A list of names and values in which a name may repeat: a query, a form, headers, cookies. It
 * lives in the request's memory, and holds views, not copies. */
#ifndef SERVER_ENDPOINTS_SHARED_FIELDS_H
#define SERVER_ENDPOINTS_SHARED_FIELDS_H

#include "server/json/json.h"

struct field {
    struct span name;
    struct span value;
    uint32_t next; /* index of the next one with this name; 0 if there is none */
    bool is_repeat;
};

/* Zeros make an empty list. */
struct fields {
    struct field *items;
    size_t count;
    size_t capacity;
};

/* Build a list with these three, in order; the last sets `next` and `is_repeat`, in linear time.
 * If memory runs out the request has failed, and the list is short but safe to use. */
struct fields fields_new(tpoold_request_t *request, size_t capacity);
void fields_add(struct fields *fields, struct span name, struct span value);
void fields_link(struct fields *fields, tpoold_request_t *request);

/* The memory that a linked list of that many takes. */
uint64_t fields_bytes(uint64_t count);

/* The decoded pairs of a query or a form, not yet linked, with room for `spare` more. The text
 * takes no more memory than `form` has bytes. */
struct fields fields_from_form(tpoold_request_t *request, struct span form, size_t spare);

/* The first value of exactly that name; its `data` is NULL if there is none. */
struct span fields_find(const struct fields *fields, struct span name);

/* Writes a member for each name: its value, or an array of them if it repeats. */
void fields_write_members(const struct fields *fields, struct json *json);

/* The same as an object, which is the member called `name`. */
void fields_write(const struct fields *fields, struct json *json, const char *name);

#endif
