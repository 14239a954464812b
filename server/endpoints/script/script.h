/* A script: how long a request takes, how it ends and what its reply holds, as the parameters of
 * /sleep, /burn, /delay and /status give them. The script of a scripted route is read once, and
 * never changes. */
#ifndef SERVER_ENDPOINTS_SCRIPT_SCRIPT_H
#define SERVER_ENDPOINTS_SCRIPT_SCRIPT_H

#include "server/endpoints/script/draws.h"
#include "server/endpoints/shared/param.h"

/* How a script spends its time. */
enum script_manner {
    SCRIPT_STATUS, /* /status/LIST takes none */
    SCRIPT_DELAY,  /* with no thread */
    SCRIPT_SLEEP,
    SCRIPT_BURN,
};

/* The outcome of a header or a body whose parameter names none. */
#define SCRIPT_PLAIN 0

struct script_header {
    uint64_t outcome;
    struct http_field field;
};

struct script_body {
    uint64_t outcome;
    struct span bytes;
    const char *file_type; /* NULL unless they are a file's */
    uint64_t random_size;  /* in place of `bytes`, unless it is 0 */
};

struct script {
    enum script_manner manner;
    bool is_clients; /* and not a scripted route's */
    struct latency latency;
    struct choices outcomes; /* none: 200 */
    bool is_sequence;
    bool has_success; /* among the outcomes */

    bool has_seed;
    uint64_t seed;
    struct span per; /* a header's name, or empty */
    uint64_t key;    /* among the sequences, if it needs one */

    struct script_header *headers;
    size_t header_count;
    struct script_body *bodies;
    size_t body_count;
    size_t named_count; /* of those two, the ones that name an outcome */

    bool is_paced;        /* the body goes in pieces */
    struct latency pause; /* between them */
    bool is_cut;
    uint64_t cut_after;
};

/* ---- script.c ---- */

/* The request's script: its route's, or else one that is read into `room`. NULL if the reply has
 * been made: a refusal, or the end of a dry run. */
const struct script *script_of(tpoold_request_t *request, enum script_manner manner,
                               struct script *room);

/* ---- content.c: a reply's headers and body ---- */

/* For a script whose outcomes have been read. False once it has refused a parameter. */
bool content_read(tpoold_request_t *request, struct script *script);

/* Whether the plain body, and the pacing, are for that reply: they are the successes', if any. */
bool content_is_for(const struct script *script, uint64_t outcome);

/* NULL if the script has none for that reply. */
const struct script_body *content_body(const struct script *script, uint64_t outcome);

void content_add_headers(tpoold_request_t *request, const struct script *script, uint64_t outcome);

/* ---- pieces.c: a body that is sent a piece at a time ---- */

enum piece_kind {
    PIECE_LINE,
    PIECE_EVENT,
    PIECE_GRPC_MESSAGE,
    PIECE_WEBSOCKET_MESSAGE,
};

struct pieces {
    enum piece_kind kind;
    struct span rest;
    uint64_t seed;    /* of the pauses */
    uint64_t left_ns; /* for all of them together */
};

/* Holds the thread that long, in the manner of /sleep or /burn. */
void pieces_spend(enum script_manner manner, uint64_t ns);

/* Makes the rest of a reply that has begun. `script` and the bytes must last as long as the
 * request.
 */
void pieces_send(tpoold_request_t *request, const struct script *script, struct pieces pieces);

/* ---- The endpoints, in play.c ---- */

void play_sleep(tpoold_request_t *request);
void play_burn(tpoold_request_t *request);
void play_delay(tpoold_request_t *request);

void play_status(tpoold_request_t *request);
void play_unstable(tpoold_request_t *request);

void play_reset(tpoold_request_t *request);
void play_close(tpoold_request_t *request);
void play_hang(tpoold_request_t *request);
void play_truncate(tpoold_request_t *request);
void play_stream_reset(tpoold_request_t *request);
void play_goaway(tpoold_request_t *request);

#endif
