/* Percent-encoding, and the name=value lists of queries and forms. No input is an error: as in
 * browsers, a '%' without two hex digits stands for itself. Decoded text can hold any byte. */
#ifndef PROTO_URL_H
#define PROTO_URL_H

#include "proto/span.h"

enum url_part {
    URL_PATH,
    URL_FORM, /* a query or a form, where '+' is a space */
};

/* Both still encoded. Without an '=', the value is empty. */
struct url_pair {
    struct span name;
    struct span value;
};

/* Writes at most text.size bytes and no terminator, and returns how many. `out` may be
 * text.data. */
size_t url_decode(char *out, struct span text, enum url_part part);

/* False only if decoding would leave it as it is. */
bool url_is_encoded(struct span text);

/* Whether it holds "%2F". */
bool url_has_encoded_slash(struct span path);

/* Takes the first pair off a query or a form. Empty ones ("a&&b") are skipped. */
bool url_next_pair(struct span *rest, struct url_pair *pair);

/* The still encoded value of the first pair whose decoded name is `name`; its `data` is NULL if
 * there is none. */
struct span url_find(struct span query, struct span name);

/* Whether this is a host with an optional port, as Host must be. It may be empty. */
bool url_is_authority(struct span text);

/* Returns its host, and leaves the port in `authority`, whose `data` is NULL if it has none. */
struct span url_cut_host(struct span *authority);

#endif
