/* A script: how long a request takes, how it ends and what its reply holds, as the parameters of
 * /sleep, /burn, /delay and /status give them. The script of a scripted route is read once, and
 * never changes. */
#ifndef SERVER_ENDPOINTS_SCRIPT_SCRIPT_H
#define SERVER_ENDPOINTS_SCRIPT_SCRIPT_H

#include "server/endpoints/script/draws.h"
#include "server/endpoints/shared/param.h"

enum script_parts {
    SCRIPT_STATUS, /* /LIST */
    SCRIPT_TIME,   /* /D?seed= */
    SCRIPT_WHOLE,  /* /D, with every parameter */
};

struct script {
    bool is_clients; /* and not a scripted route's */
    struct latency latency;
    struct choices outcomes; /* none: 200 */
    bool is_sequence;

    bool has_seed;
    uint64_t seed;
    struct span per; /* a header's name, or empty */
    uint64_t key;    /* among the sequences, if it needs one */

    struct http_field *headers;
    size_t header_count;
    struct span body; /* `data` is NULL if it has none of its own */
    const char *type; /* of a file */
    uint64_t size;    /* of a random body; 0: none */
};

/* The request's script: its route's, or else one that is read into `room`. NULL if the reply has
 * been made: a refusal, or the end of a dry run. */
const struct script *script_of(tpoold_request_t *request, enum script_parts parts,
                               struct script *room);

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
