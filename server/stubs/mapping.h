/* Stubs, as they are read from WireMock's mappings. A stub never changes, so any thread may use it
 * while its list is held. */
#ifndef SERVER_STUBS_MAPPING_H
#define SERVER_STUBS_MAPPING_H

#include "server/stubs/response.h"

struct stub {
    struct span id; /* with a NUL after it */
    const char *label;
    const char *file; /* NULL if it came from a call */
    const struct json_value *written;
    int priority;
    uint64_t order; /* a newer stub's is higher */
    struct criteria criteria;
    const struct response *response;

    /* Each has NULL `data` if the mapping does not give it. */
    struct span scenario;
    struct span required_state;
    struct span new_state;
};

/* Stubs that were read together, and share their memory. */
struct stub_list {
    struct arena arena;
    struct stub **stubs; /* in the order of their ids */
    size_t count;
    bool has_read_files; /* see struct reader */
    size_t holds;
};

/* In both, `terms` is a reader that lacks its arena, and says afterwards how it failed (NULL). The
 * caller has the first hold on the list, which keeps no pointer to the text.
 *
 * A folder's stub that names no id gets one that follows from its file and its place there. */
struct stub_list *mapping_read_folder(struct reader *terms, struct span copy);
struct stub_list *mapping_read_one(struct reader *terms, struct span text, struct span id,
                                   uint64_t order);

/* For the loop's thread. The last release frees it, and takes NULL too. */
struct stub_list *mapping_hold(struct stub_list *list);
void mapping_release(struct stub_list *list);

/* NULL if it has none with that id. */
const struct stub *mapping_find(const struct stub_list *list, struct span id);

/* Reads one mapping into the reader's arena. Its id has NULL `data` unless it names one. */
struct stub *mapping_read(struct reader *reader, const struct json_value *object);

/* Appends its mapping, with its id. */
void mapping_write(struct buffer *out, const struct stub *stub);

#endif
