/* Finds the stubs that may take a URL, in a time that does not grow with the number of the others.
 * Once it is built, any thread may ask it.
 *
 * A stub is filed under its whole URL, its whole path, or else the literal start of its pattern. So
 * a search makes one look-up for each of the first two, and one for each length of start. */
#ifndef SERVER_STUBS_INDEX_H
#define SERVER_STUBS_INDEX_H

#include "server/stubs/mapping.h"

#define INDEX_MAX_START 255 /* a longer one is filed under this much of it */

struct index_entry {
    const struct stub *stub;
    const struct index_entry *next; /* under the same key */
};

struct index_slot;

struct index {
    struct index_entry *entries; /* the best first: by priority, and then the newest */
    size_t count;

    struct index_slot *slots;
    unsigned slot_bits;
    bool has_urls, has_paths;
    uint8_t lengths[INDEX_MAX_START + 1]; /* of the starts, rising */
    size_t length_count;
};

/* Sorts and files the entries, whose stubs the caller has set. False if there is no memory. */
bool index_build(struct index *index, struct arena *arena);

struct index_search {
    const struct index_entry *heads[INDEX_MAX_START + 3];
    size_t count;
    bool may_block; /* as some candidate's response may */
};

/* Finds every stub that takes the method and the URL, and perhaps others. With `only_named`, it
 * leaves out the patterns. An empty `method` stands for each. */
void index_search(const struct index *index, struct span method, struct span url, bool only_named,
                  struct index_search *search);

/* The best candidate that is left; then NULL. */
const struct stub *index_next(struct index_search *search);

#endif
