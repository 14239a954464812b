/* An exchange's state. exchange.h has the calls for wires, and says what they may touch. */
#ifndef SERVER_EXCHANGE_STATE_H
#define SERVER_EXCHANGE_STATE_H

#include "server/base/spares.h"
#include "server/exchange/body.h"
#include "server/exchange/pace.h"
#include "server/exchange/subscribers.h"
#include "server/net/listener_class.h"
#include "server/route/route.h"
#include "server/work/alarm.h"
#include "server/work/item.h"
#include "server/work/service.h"

struct exchange;

TAILQ_HEAD(exchange_list, exchange);

/* What the exchanges of one class of listener share, whatever their wire. It is the loop's. */
struct exchanges {
    struct service *service;
    const struct router *router;
    struct listener_class class;
    uint64_t max_body_bytes;
    struct spares *spares;         /* a chain of all that the wires keep */
    struct spares message_buffers; /* of WebSockets that are between messages */

    /* NULL outside --max-buffered. */
    struct budget *budget;
    struct budget *uploads;
    struct budget upload_account;

    struct exchange_list holders; /* of large bodies or replies */
    struct exchange_list waiters; /* for room, oldest first */
    struct exchange *favourite;   /* may use the headroom that other growing bodies leave */
    size_t leaving;               /* holders that have given way, and are not yet freed */
    bool lacked_room;             /* a reply did, since room was last shared out */
    struct alarm room_alarm;

    struct subscribers subscribers;
};

/* A wire embeds this in its state for the process, with `spares` as zeros. */
struct exchange_wire {
    struct exchanges *all;
    size_t size; /* of its struct for a request, which starts with a struct exchange */

    /* On a pool thread, after a step that has output: may prepare it for sending, in `framed` and
     * in the wire's own struct. False for lack of memory. May be NULL. */
    bool (*frame)(struct exchange *exchange);

    /* Something has changed: there is output, or the body is wanted. It is never called from
     * within a call of exchange.h. */
    void (*wake)(struct exchange *exchange);

    /* A detached exchange is about to be freed, and no longer needs its `peer`. */
    void (*release)(struct exchange *exchange);

    struct spares spares;
};

enum exchange_state {
    EXCHANGE_RECEIVING, /* not yet submitted */
    EXCHANGE_IN_POOL,
    EXCHANGE_WAITING, /* for one of the events in `awaits` */
    EXCHANGE_DONE,    /* counted and logged */
};

enum exchange_event {
    EXCHANGE_NOTHING = 0,
    EXCHANGE_WRITTEN = 1 << 0, /* `output`; then, for a next step, the first of any of the others */
    EXCHANGE_INPUT = 1 << 1,
    EXCHANGE_TIMER = 1 << 2,
    EXCHANGE_NEWS = 1 << 3, /* on its topic */
};

/* A request that is not served, and why. */
struct exchange_refusal {
    enum refusal reason;
    int status;        /* 0: it was not refused */
    const char *cause; /* static */
};

extern const struct exchange_refusal exchange_no_memory;

/* What the counters and the log are told. */
struct exchange_outcome {
    int status;          /* once a byte of the head has been sent */
    uint64_t body_bytes; /* sent */
    bool was_queued;
    uint64_t queued_ns; /* when it first was */
    uint64_t queue_ns;
    uint64_t handler_ns;
    struct exchange_refusal refusal;
    bool is_call;    /* by gRPC, whose status on the wire is always 200 */
    int call_status; /* what its code stands for; 0 until it has one */

    /* Of a WebSocket's latest output: the bytes sent, and those of them in whole frames. */
    size_t output_sent;
    size_t output_counted;

    /* Under --record. */
    uint64_t time_ns;   /* since 1970, when its head arrived */
    uint64_t record_id; /* 0 until it is there */
};

/* Pipelined requests for quick routes share the item of the first, their leader. */
struct exchange_batch {
    struct exchange *leader; /* itself, if it is not a follower */
    struct exchange *next;

    /* The leader's: which of them the thread is running. Release and acquire, as the thread has
     * done with those before it. */
    _Atomic(struct exchange *) running;
};

/* A pool thread's account of one crossing. */
struct exchange_run {
    uint64_t started_ns; /* 0 if it did not run */
    uint64_t ended_ns;
    bool has_output;
    bool lacked_memory;
};

struct exchange {
    /* The loop's, and zeros for each request. */
    enum exchange_state state;
    unsigned awaits;
    uint16_t since_read;  /* crossings since one for a step that reads; it stops at its maximum */
    bool is_attached;     /* to its wire */
    bool is_lent;         /* to the pool, which a refused request can still be */
    bool had_read;        /* of a WebSocket: its `has_read` as that crossing began */
    bool is_accepted;     /* its next crossing cannot be refused */
    bool has_replied;     /* the wire has been given a head */
    bool needs_screening; /* by the `before` hooks, until its first crossing is back */
    bool is_limited;      /* its crossing counts against its route's limit */
    bool is_holder;
    bool waits_for_room;
    bool gave_way;
    const struct reply *output; /* for the wire to send; NULL if there is none */
    struct reply *refusal;      /* the server's own reply, outside the budget */
    struct exchange_outcome outcome;

    /* The loop's; fixed while it is lent. */
    struct exchange_wire *wire;
    struct exchange_wire *maker; /* its first wire, whose struct it is */
    struct exchange_batch batch;
    struct buffer head_bytes; /* for the wire to keep the head in */

    /* The pool's while it is lent. */
    struct item item;
    struct exchange_run run;
    struct buffer framed;
    struct tpoold_request request;

    /* The loop's. */
    struct body body;
    struct buffer body_start; /* for --record */
    struct spare spare;
    TAILQ_ENTRY(exchange) holder_link;
    TAILQ_ENTRY(exchange) waiter_link;
    struct pace pace; /* of a holder */
    struct subscriber subscriber;
    struct alarm alarm;
};

static inline bool exchange_runs_on_loop(const struct exchange *exchange)
{
    return (exchange->request.input.route->flags & ROUTE_ON_LOOP) != 0;
}

static inline struct service *exchange_service(const struct exchange *exchange)
{
    return exchange->wire->all->service;
}

#endif
