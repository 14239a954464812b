/* The parts of a whole multipart/form-data body (RFC 7578), as views into it, in linear time.
 * Lines may end in CRLF or, if the first boundary's does, in LF. */
#ifndef PROTO_MULTIPART_H
#define PROTO_MULTIPART_H

#include "proto/span.h"

enum {
    MULTIPART_BOUNDARY_MAX = 70
};

enum multipart_result {
    MULTIPART_PART,
    MULTIPART_END,
    MULTIPART_BAD,
};

struct multipart {
    const char *error; /* after MULTIPART_BAD: the cause, one static line */

    /* The reader's own. */
    char delimiter[3 + MULTIPART_BOUNDARY_MAX]; /* "\n--" and the boundary */
    size_t delimiter_size;
    struct span rest;
    bool bare_lf;
    bool ended;
};

/* What the part does not state has NULL `data`. */
struct multipart_part {
    struct span name;     /* as between its quotes: see multipart_unescape */
    struct span filename; /* the same */
    struct span content_type;
    struct span content;
};

/* `content_type` is the request's whole Content-Type value. A fault in either argument is
 * reported by the first multipart_next. */
void multipart_start(struct multipart *reader, struct span content_type, struct span body);

enum multipart_result multipart_next(struct multipart *reader, struct multipart_part *part);

/* Undoes \" and \\ in a name, and the %22, %0D and %0A that browsers send. Writes at most
 * name.size bytes and no terminator, and returns how many. */
size_t multipart_unescape(char *out, struct span name);

#endif
