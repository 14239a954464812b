/* An exchange's state. exchange.h has the calls for wires, and says what they may touch. */
#ifndef SERVER_EXCHANGE_STATE_H
#define SERVER_EXCHANGE_STATE_H

#include "server/base/spares.h"
#include "server/exchange/body.h"
#include "server/exchange/subscribers.h"
#include "server/net/connection.h"
#include "server/work/item.h"

struct exchange;

TAILQ_HEAD(exchange_list, exchange);

/* What the exchanges of one class of listener share, whatever their wire. It is the loop's. */
struct exchanges {
    struct service *service;
    const struct router *router;
    struct listener_class class;
    uint64_t max_body_bytes;
    struct spares *spares; /* a chain of all that the wires keep */

    /* NULL outside --max-buffered. */
    struct budget *budget;
    struct budget *uploads;
    struct budget *overdraft; /* for what it takes to answer a probe, or to say no */
    struct budget accounts[2];

    struct exchange_list holders; /* of large bodies or replies */
    struct exchange_list waiters; /* for room, oldest first */
    struct exchange *finisher;    /* may use the headroom that other growing bodies leave */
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

    /* For a wire whose steps are not those of an ordinary request; else NULL. `run` takes the place
     * of step_run. The others are called on the loop: before each crossing, whose kind it gives;
     * and once a step's output is written. */
    bool (*run)(struct tpoold_request *request);
    enum crossing (*before_step)(struct exchange *exchange);
    void (*after_step)(struct exchange *exchange);

    struct spares spares;
};

/* exchange.c has the ways between these. */
enum exchange_state {
    EXCHANGE_RECEIVING,  /* its head or its body */
    EXCHANGE_UNSCREENED, /* it may have no memory for its body until the hooks have seen its head */
    EXCHANGE_SENDING,    /* `output` */
    EXCHANGE_WAITING,    /* for what its next step asked for: a time, input or news */
    EXCHANGE_DONE,       /* counted and logged */

    /* In these it is lent to the pool, and waits for a thread or has one. */
    EXCHANGE_SCREENING,    /* for the hooks alone */
    EXCHANGE_RUNNING,      /* for a step */
    EXCHANGE_SENDING_LENT, /* it was refused meanwhile, or the rest of its batch is overdue */
    EXCHANGE_DONE_LENT,    /* its client has gone, or has had that output */
};

/* Its claim on memory for a large body or reply: see room.h. */
enum exchange_room {
    ROOM_UNNEEDED,
    ROOM_AWAITED,
    ROOM_HELD,
    ROOM_MORE_AWAITED,
    ROOM_GIVEN_UP, /* to others, who get it once the exchange is freed */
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
    uint64_t queued_ns;  /* when it was first submitted; 0 until that crossing has ended */
    uint64_t queue_ns;   /* the wait before its handler began */
    uint64_t step_wait_ns;
    uint64_t handler_ns;
    uint64_t useful_ns; /* the part of that whose output was of use, though the rest never comes */
    uint64_t left_ns;   /* when its client went without the whole reply */
    const char *route;  /* its label, once it has been recorded or counted */
    struct exchange_refusal refusal;
    bool is_call;    /* by gRPC, whose status on the wire is always 200 */
    int call_status; /* what its code stands for; 0 until it has one */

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
    enum exchange_room room;
    bool is_attached;           /* to its wire */
    bool is_admitted;           /* it has had its turn in the queue */
    bool has_replied;           /* the wire has been given a head */
    const struct reply *output; /* for the wire to send; NULL if there is none */
    struct reply *refusal;      /* the server's own reply */
    struct exchange_outcome outcome;

    /* The loop's; fixed while it is lent. */
    struct exchange_wire *wire;
    struct exchange_wire *maker;   /* its first wire, whose struct it is */
    struct connection *connection; /* for the wire to set, if it has one */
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
    struct route own_route; /* the router's room; fixed once the head is complete */
};

static inline bool exchange_is_lent(const struct exchange *exchange)
{
    return exchange->state >= EXCHANGE_SCREENING;
}

static inline bool exchange_is_done(const struct exchange *exchange)
{
    return exchange->state == EXCHANGE_DONE || exchange->state == EXCHANGE_DONE_LENT;
}

static inline bool exchange_is_refused(const struct exchange *exchange)
{
    return exchange->outcome.refusal.status != 0;
}

static inline bool exchange_runs_on_loop(const struct exchange *exchange)
{
    return (exchange->request.input.route->flags & ROUTE_ON_LOOP) != 0;
}

static inline struct service *exchange_service(const struct exchange *exchange)
{
    return exchange->wire->all->service;
}

#endif
