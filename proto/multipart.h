/* The parts of a multipart/form-data body (RFC 7578), read as it arrives, in constant memory. The
 * parts do not depend on how the bytes were split. Lines may end in CRLF or, if the first
 * boundary's does, in LF. */
#ifndef PROTO_MULTIPART_H
#define PROTO_MULTIPART_H

#include "proto/span.h"

enum {
    MULTIPART_BOUNDARY_MAX = 70,
    MULTIPART_PADDING_MAX = 64, /* blanks after a boundary; with more, it is not one */
    MULTIPART_HEAD_MAX = 8192,  /* a part's header lines */
    MULTIPART_HELD_MAX = MULTIPART_HEAD_MAX + 2 * (MULTIPART_BOUNDARY_MAX + MULTIPART_PADDING_MAX),
};

enum multipart_result {
    MULTIPART_PART,
    MULTIPART_MORE, /* the piece is used up, and may be freed */
    MULTIPART_END,
    MULTIPART_BAD,
};

enum multipart_stage {
    MULTIPART_AT_START,
    MULTIPART_IN_PREAMBLE,
    MULTIPART_IN_HEAD,
    MULTIPART_IN_CONTENT,
    MULTIPART_ENDED,
};

/* It must not move once it has been fed. */
struct multipart {
    const char *error; /* after MULTIPART_BAD: the cause, one static line */

    /* The reader's own. */
    char delimiter[3 + MULTIPART_BOUNDARY_MAX]; /* "\n--" and the boundary */
    size_t delimiter_size;
    enum multipart_stage stage;
    bool bare_lf;
    bool is_last_piece;
    struct span rest;              /* what is being read: in the piece, or in `held` */
    struct span pending;           /* of the piece, after that */
    size_t copied;                 /* from the piece to `held` */
    char held[MULTIPART_HELD_MAX]; /* what one piece left undecided, and the start of the next */
};

/* A part, or the next stretch of one. What it does not state has NULL `data`, as do the first three
 * unless it `is_first`. */
struct multipart_part {
    struct span name;     /* as between its quotes: see multipart_unescape */
    struct span filename; /* the same */
    struct span content_type;
    struct span content;
    bool is_first;
    bool is_last;
};

/* `content_type` is the request's whole Content-Type value. A fault in it is reported by the first
 * multipart_next. */
void multipart_start(struct multipart *reader, struct span content_type);

/* Gives it the body's next piece: after multipart_start, and after each MULTIPART_MORE. */
void multipart_feed(struct multipart *reader, struct span piece, bool is_last);

/* The spans last until the next call. But a body that is fed as one piece gives each part whole,
 * as views into that. */
enum multipart_result multipart_next(struct multipart *reader, struct multipart_part *part);

/* Undoes \" and \\ in a name, and the %22, %0D and %0A that browsers send. Writes at most
 * name.size bytes and no terminator, and returns how many. */
size_t multipart_unescape(char *out, struct span name);

#endif
