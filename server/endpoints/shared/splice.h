/* A JSON reply whose large values are not held in memory. The rest is written first, with a gap
 * for each; the values are made from the request's body while the reply is sent. */
#ifndef SERVER_ENDPOINTS_SHARED_SPLICE_H
#define SERVER_ENDPOINTS_SHARED_SPLICE_H

#include "server/endpoints/shared/fields.h"
#include "server/json/json.h"

#define SPLICE_MAX_GAPS 4

/* A form on its way out, as an object with a member for each name. */
struct splice_form {
    const struct fields *fields;
    const struct span *types; /* NULL, or one for each value */
    size_t member;            /* the first field of the name that is being written */
    size_t field;             /* the one whose value that is, or comes next */
    bool in_name;
};

/* It is `verbatim`, or `string`, or else a form, whose names and values pass through `string`. */
struct splice_piece {
    struct span verbatim;
    struct json_string string;
    struct splice_form form;
};

/* Zeros at first. It, and all that it is given, must last as long as the request. */
struct splice {
    struct splice_piece pieces[2 * SPLICE_MAX_GAPS + 1]; /* the odd ones fill the gaps */
    size_t gaps[SPLICE_MAX_GAPS];
    size_t gap_count;
    uint64_t size;
    size_t pieces_sent;
};

/* Each stands for one value in `json`. */
void splice_verbatim(struct splice *splice, struct json *json, struct span text);
void splice_string(struct splice *splice, struct json *json, struct span bytes);
void splice_form(struct splice *splice, struct json *json, const struct fields *fields,
                 const struct span *types);

/* After json_end. Sends the reply with its length, in steps of FLOW_PIECE_BYTES at most. */
void splice_send(struct splice *splice, tpoold_request_t *request);

#endif
