/* The last requests of all the workers, for --record, in memory that they share.
 *
 * Nobody waits for anybody, so a process may stop or die at any point. A request's id is its place
 * in the one order, and once a reader has begun, no lower id appears than those it can see. For
 * that an id is sometimes left unused. In each process, only one thread may call these. */
#ifndef SERVER_STATS_RECORD_H
#define SERVER_STATS_RECORD_H

#include "proto/span.h"
#include "server/base/peer.h"
#include "server/base/refusal.h"

/* For all the texts of one request but its body. */
#define RECORD_TEXT_BYTES 8000

/* A text that does not fit is cut, and so are those after it. */
enum record_text {
    RECORD_PROTOCOL,
    RECORD_ROUTE,
    RECORD_METHOD,
    RECORD_TARGET,
    RECORD_FIELDS,  /* "Name: value" lines */
    RECORD_NEAREST, /* what a 404 said of the nearest stub; no part of the request */
    RECORD_BODY,    /* has room of its own */
    RECORD_TEXTS,
};

/* After the refusals, which are outcomes too. */
enum record_outcome {
    RECORD_SERVED = REFUSAL_COUNT,
    RECORD_CUT, /* by a fault, a failure in mid-reply, or its worker's death */
    RECORD_CANCELLED,
    RECORD_STREAMING, /* its reply has yet to end */
};

/* What can still change once a request is in the record. */
struct record_ending {
    int status;
    unsigned outcome; /* an enum refusal, or an enum record_outcome */
    uint64_t handler_us;
    uint64_t duration_us; /* so far */
    bool is_final; /* else it is what is expected, and reads as RECORD_CUT once its worker has died
                    */
    bool lacks_body; /* it ended before all of that had arrived */
};

struct record_facts {
    uint64_t time_ns; /* since 1970 */
    uint64_t connection;
    uint64_t queue_us;
    pid_t worker;
    bool is_tls;
    union peer_address peer;
};

struct record_entry {
    struct record_facts facts;
    struct record_ending ending;
    struct span texts[RECORD_TEXTS];
    uint64_t body_bytes; /* that have arrived, kept or not */
    bool is_truncated;   /* some text is cut, or the body; set by record_read */
};

/* The ids above `after` and up to `last` hold what the record had at one moment. */
struct record_range {
    uint64_t after;
    uint64_t last;
    uint64_t kept;    /* requests among them */
    uint64_t dropped; /* earlier ones, since record_clear */
};

struct record;

/* The master makes it before it forks. It keeps up to `body_limit` bytes of each body. NULL with
 * errno on failure. */
struct record *record_new(unsigned capacity, size_t body_limit);

/* Holds are counted in each process. The last release unmaps it there, and takes NULL too. */
struct record *record_hold(struct record *record);
void record_release(struct record *record);

/* Returns its id; or 0, if stopped processes hold every place. */
uint64_t record_add(struct record *record, const struct record_entry *entry);

/* These two are for the process that added the request, and do nothing if it has been dropped. */
void record_amend(struct record *record, uint64_t id, struct record_ending ending);
void record_add_body(struct record *record, uint64_t id, struct span bytes);

void record_clear(struct record *record);

struct record_range record_survey(struct record *record);

/* What has come after an id, in a time that grows only with that. It does not count `dropped`. */
struct record_range record_survey_after(struct record *record, uint64_t after);

/* For an id that cannot be read: whether a later one has its place. If not, it was unused. */
bool record_has_dropped(const struct record *record, uint64_t id);

/* The room in which record_read can give any request with all that is kept of its body. */
size_t record_room_bytes(const struct record *record);

/* Copies a request's texts to `room`, whose `size` is at least RECORD_TEXT_BYTES: of the body, what
 * then fits. False if the id is unused, or has been dropped. */
bool record_read(struct record *record, uint64_t id, struct record_entry *entry, char *room,
                 size_t size);

/* "served", "cut", "cancelled", "streaming", or a refusal's reason. */
const char *record_outcome_word(unsigned outcome);

#endif
