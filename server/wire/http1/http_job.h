/* HTTP's work item, and the calls between HTTP's files.
 *
 * A connection has one item from the first byte of a request until the last of its reply is
 * written, and none while it is idle. It reads nothing while its item is in the pool, which keeps
 * replies in order. An item holds one request, or a batch of pipelined ones for quick routes. */
#ifndef SERVER_WIRE_HTTP1_HTTP_JOB_H
#define SERVER_WIRE_HTTP1_HTTP_JOB_H

#include "proto/http_chunked.h"
#include "server/exchange/exchange.h"
#include "server/exchange/router.h"
#include "server/net/connection.h"
#include "server/work/dispatch.h"

#define HTTP_BATCH 16

struct http {
    /* Fixed. */
    struct protocol protocol;
    const struct router *router;
    struct budget *budget;
    size_t max_body_bytes;

    /* The loop's. */
    TAILQ_HEAD(, http_job) uploads; /* waiting for their bodies, oldest first */
    TAILQ_HEAD(, http_job) spares;
    size_t spare_count;
};

enum http_phase {
    PHASE_HEAD,     /* reading it */
    PHASE_CONTINUE, /* writing "100 Continue" */
    PHASE_BODY,     /* reading it */
    PHASE_POOL,
    PHASE_SEND,
    PHASE_DELAY, /* until the reply's next step */
    PHASE_HANG,  /* a fault: waiting for the client to leave */
};

/* Small bodies are copied behind their heads. A large one is sent from where it lies. */
enum {
    PART_OUTPUT,
    PART_BODY,
    PART_CHUNK_END,
    PART_COUNT
};

struct http_request {
    /* Fixed once the request is whole. */
    struct http_head head;
    const struct route *route;
    size_t offset; /* of the head, in `input` */
    size_t body_bytes;

    /* Filled in as it runs. */
    int status;
    uint64_t reply_bytes;
    uint64_t queue_ns;
    uint64_t handler_ns;
};

/* What the pool's threads make of an item. The loop reads it between crossings. */
struct http_progress {
    unsigned finished; /* requests; the next is the current one */
    bool in_exchange;  /* between exchange_begin and exchange_end */
    bool head_made;    /* the current reply's, after which the next four hold */
    bool has_body;
    bool chunked;
    bool delimited; /* by a length or by chunks */
    bool keep_alive;
    bool unwanted;      /* the current reply's further steps */
    bool out_of_memory; /* before the current reply's head */
    enum exchange_ending ending;
    struct iovec parts[PART_COUNT];
};

struct http_job {
    struct job job;

    /* Fixed while in the pool. */
    struct http *http;
    struct connection *connection;
    struct buffer input;
    size_t input_used; /* by whole requests */
    unsigned count;
    uint64_t first_number; /* of requests[0], on its connection */

    /* The loop's. */
    enum http_phase phase;
    unsigned recorded;  /* requests */
    bool reply_started; /* head_made, as of the last crossing */
    bool is_upload;
    bool moves; /* the client, to another worker */
    uint64_t reserved_ns;
    TAILQ_ENTRY(http_job) link; /* in `uploads` or `spares` */
    struct http_chunked chunked;
    struct buffer refusal; /* outside the budget, so that it can say that the budget is spent */
    struct event delay;

    /* The pool's while it has the item. */
    struct http_progress progress;
    struct buffer output;
    struct tpoold_request exchange;

    struct http_request requests[HTTP_BATCH];
};

struct http_refusal {
    enum refusal reason;
    int status;
    const char *cause;
    bool ran; /* its handler may have */
};

static inline struct http *http_of(const struct connection *connection)
{
    return CONTAINER_OF(connection->protocol, struct http, protocol);
}

static inline struct http_job *http_job_of(struct job *job)
{
    return CONTAINER_OF(job, struct http_job, job);
}

static inline struct service *http_service(const struct http_job *job)
{
    return job->http->protocol.service;
}

/* Nothing writes through an output part; struct iovec merely cannot say so. */
static inline struct iovec http_part(struct span bytes)
{
    union {
        const char *from;
        void *to;
    } data = {bytes.data};
    return (struct iovec){data.to, bytes.size};
}

static inline bool http_is_quick(const struct http_request *request)
{
    return (request->route->flags & (TPOOLD_QUICK | ROUTE_ON_LOOP)) == TPOOLD_QUICK;
}

static inline bool http_has_next_step(const struct http_job *job)
{
    return job->progress.in_exchange && job->exchange.reply.more;
}

/* Unless it says otherwise, a call below is for the loop, and may end the connection and free the
 * item. One that returns bool says whether the connection can advance further at once. */

/* http.c */

extern const struct job_type http_job_type;

/* For the probes and admin, which must answer when the pool cannot. */
void http_answer_on_loop(struct http_job *job);

/* http_job.c: an item's life and memory. */

/* Gives the connection an item. On failure, closes it and returns NULL. */
struct http_job *http_job_new(struct connection *connection);

/* Readies an item whose replies are written for the requests that follow in its input. */
void http_job_rewind(struct http_job *job);
void http_job_free(struct http_job *job);
void http_job_free_spares(struct protocol *protocol);

/* Grows `input` to `capacity`, if need be at the expense of old uploads. False if it cannot. */
bool http_job_reserve(struct http_job *job, size_t capacity);
void http_job_set_upload(struct http_job *job, bool is_upload);

/* http_receive.c: from bytes to a submitted item. */

bool http_receive(struct http_job *job);

/* http_run.c: on a pool thread, from requests to the bytes of their replies. */

void http_run(struct job *base);

/* Adds a Date line to the memory at `out`, of HTTP_DATE_LINE_BYTES. Any thread. */
#define HTTP_DATE_LINE_BYTES (sizeof("Date: \r\n") - 1 + HTTP_DATE_BYTES)
char *http_put_date_line(char *out);

/* http_send.c: from those bytes to whatever comes next. */

void http_submit(struct http_job *job, enum crossing crossing);
bool http_send(struct http_job *job);
bool http_hang(struct http_job *job);

/* http_refuse.c */

extern const struct http_refusal http_buffers_full;
struct http_refusal http_pool_refusal(enum refusal reason);

/* Answers the first unrecorded request, after any output before it, and then closes. The caller
 * advances the connection. */
void http_refuse(struct http_job *job, struct http_refusal refusal);

/* The same for an item that a pool thread still has: the connection parts from it. */
void http_refuse_running(struct http_job *job, struct http_refusal refusal);

/* http_record.c: the counters and the access log. These free nothing. */

void http_record_finished(struct http_job *job);
void http_record_refused(struct http_job *job, struct http_refusal refusal, size_t reply_bytes);
void http_record_cancelled(struct http_job *job);

#endif
