/* An exchange is one request and its reply, from the head to the last byte, on any protocol. These
 * are the calls by which a wire drives it, all on the loop:
 *
 *     exchange_open, exchange_set_head, exchange_admit, the body, exchange_submit;
 *     then, each time that there is output, exchange_sent and exchange_written;
 *     and last, exchange_detach.
 *
 * No call calls the wire back but for `release`. So after each, and on a `wake`, the wire looks at
 * exchange_output and exchange_is_done. A refusal is output like any other. */
#ifndef SERVER_EXCHANGE_EXCHANGE_H
#define SERVER_EXCHANGE_EXCHANGE_H

#include <sys/uio.h>

#include "server/exchange/room.h"

/* ---- Once in a process: exchanges.c, which also has exchange_open ---- */

/* `router` must outlive it. */
void exchanges_open(struct exchanges *all, struct service *service, const struct router *router,
                    struct listener_class class);

/* Takes one that is still zeros too. */
void exchanges_close(struct exchanges *all);

/* Wakes the requests that are in tpoold_wait. */
void exchanges_begin_drain(struct exchanges *all);

/* For a wire whose fields are set. */
void exchanges_add_wire(struct exchanges *all, struct exchange_wire *wire);

/* Has a wire's own spares freed with the others: when memory is short, and by exchanges_trim. */
void exchanges_add_spares(struct exchanges *all, struct spares *spares);
void exchanges_trim(struct exchanges *all);

/* ---- The head ---- */

/* `number` is its place on its connection, from 1. The wire's part of the struct is left as it
 * was. NULL for lack of memory. */
struct exchange *exchange_open(struct exchange_wire *wire, const struct peer *peer,
                               uint64_t number);

/* For the wire to fill, with spans into `head_bytes`. It starts as zeros, and a request that is
 * refused for a bad head may leave it so. */
static inline struct head *exchange_head(struct exchange *exchange)
{
    return &exchange->request.input.head;
}

/* The head is complete: finds its route. */
void exchange_set_head(struct exchange *exchange);

/* In its place, for a wire whose requests all have one route. */
void exchange_set_route(struct exchange *exchange, const struct route *route);

/* Reserves what the request needs, or refuses it, before its body is asked for. */
void exchange_admit(struct exchange *exchange);

/* Answers with the server's own reply, in any state but DONE. If a reply has begun, it cuts that.
 * Only the first refusal counts. */
void exchange_refuse(struct exchange *exchange, struct exchange_refusal refusal);

/* With a 413 that names the limit which exchange_body_limit gives. */
void exchange_refuse_size(struct exchange *exchange);

extern const struct exchange_refusal exchange_slow_head;
extern const struct exchange_refusal exchange_slow_body;

struct exchange_refusal exchange_refusal_for(const struct http_error *error);

/* ---- The body ---- */

/* Whether its next step waits for input. */
static inline bool exchange_awaits_input(const struct exchange *exchange)
{
    return exchange->state == EXCHANGE_WAITING && exchange->request.next.reads;
}

/* Whether it has been asked for, so that a wire may send "100 Continue". */
bool exchange_invites_body(const struct exchange *exchange);

/* Whether the request cannot go on without more of it, so that the client's silence is a stall. */
static inline bool exchange_needs_body(const struct exchange *exchange)
{
    if (exchange->body.is_streamed)
        return exchange_awaits_input(exchange);
    return exchange->state == EXCHANGE_RECEIVING && !exchange->body.has_ended &&
           !room_is_awaited(exchange);
}

/* Whether its route wants it as it was sent, in chunks. The wire then keeps it within its limit. */
bool exchange_keeps_framing(const struct exchange *exchange);

static inline uint64_t exchange_body_limit(const struct exchange *exchange)
{
    return exchange->body.limit;
}

/* For `frame`: whether the handler is replying without having asked for a body that is still due.
 */
static inline bool exchange_shuns_body(const struct exchange *exchange)
{
    return !exchange->request.input.is_complete && !exchange->request.state.has_read;
}

/* Whether what is left of it will not be used. */
static inline bool exchange_ignores_body(const struct exchange *exchange)
{
    return exchange_is_done(exchange) || exchange_is_refused(exchange);
}

/* Where its next bytes may be read to, and how many are wanted now: perhaps none, and then `wake`
 * follows when that changes. It may refuse the request. */
struct iovec exchange_body_space(struct exchange *exchange);

/* Adds bytes that are in that space already, or copies others. A wire may add more than is wanted,
 * if its protocol bounds the excess. It may refuse the request. */
void exchange_add_body(struct exchange *exchange, struct span bytes);

/* For a wire that finds a body's end in the body, until it has ended: what has been added, which
 * exchange_body_space continues; and a way to keep only the first `size` bytes. */
static inline struct span exchange_body_so_far(const struct exchange *exchange)
{
    return buffer_span(&exchange->body.inbox);
}

void exchange_shorten_body(struct exchange *exchange, size_t size);

/* Adds to the field lines that follow the body. It may refuse the request. */
void exchange_add_trailers(struct exchange *exchange, struct span lines);

/* Also for a request with no body. */
void exchange_end_body(struct exchange *exchange);

/* ---- Running ---- */

/* Whether it is time to submit it. One that a `before` hook must see first is ready at its head,
 * and again when its body has ended. */
static inline bool exchange_is_ready(const struct exchange *exchange)
{
    return exchange->state == EXCHANGE_UNSCREENED ||
           (exchange->state == EXCHANGE_RECEIVING &&
            (exchange->body.has_ended || exchange->body.is_streamed));
}

/* Sends it across the pool at the end of the pass; a probe or an admin page is answered at once.
 * A wire that fills the inbox itself calls this too, for a step that awaits input. */
void exchange_submit(struct exchange *exchange);

/* Whether it may lead or join a batch. */
static inline bool exchange_is_quick(const struct exchange *exchange)
{
    const struct route *route = exchange->request.input.route;

    return (route->flags & (TPOOLD_QUICK | ROUTE_ON_LOOP)) == TPOOLD_QUICK &&
           route->limit == NULL && exchange->state != EXCHANGE_UNSCREENED;
}

/* Whether it is in that state, and found a thread free. */
static inline bool exchange_has_thread(const struct exchange *exchange, enum exchange_state state)
{
    return exchange->state == state && exchange->batch.leader->item.has_thread;
}

/* Whether its step is due back within microseconds. */
static inline bool exchange_is_prompt(const struct exchange *exchange)
{
    return exchange_has_thread(exchange, EXCHANGE_RUNNING) && exchange->batch.leader->item.brief;
}

/* Has a ready exchange run after `last`, which was submitted or added so in this pass. If the batch
 * stops short, as after a reply that closes or streams, the rest become ready again. */
void exchange_follow(struct exchange *exchange, struct exchange *last);

/* Makes tpoold_cancelled true, for a wire that cannot yet detach it. */
static inline void exchange_note_gone(struct exchange *exchange)
{
    atomic_store_explicit(&exchange->request.is_cancelled, true, memory_order_relaxed);
}

/* ---- The reply ---- */

/* What to send now; NULL if nothing. It stays unchanged until exchange_written, though a refusal
 * may take its place. */
static inline const struct reply *exchange_output(const struct exchange *exchange)
{
    return exchange->output;
}

static inline struct exchange_refusal exchange_refusal(const struct exchange *exchange)
{
    return exchange->outcome.refusal;
}

/* While there is output: one word for why it is not the handler's own, or NULL if it is. */
const char *exchange_failure_word(const struct exchange *exchange);

/* Says that it is a gRPC call, which counts under the status that its code stands for. */
static inline void exchange_note_call(struct exchange *exchange)
{
    exchange->outcome.is_call = true;
}

/* Some of the output has been sent, among it this many more bytes of the body. */
static inline void exchange_sent(struct exchange *exchange, size_t body_bytes)
{
    if (exchange->output->has_head)
        exchange->outcome.status = exchange->output->status;
    exchange->outcome.body_bytes += body_bytes;
    room_note_progress(exchange);
}

static inline bool exchange_has_sent_head(const struct exchange *exchange)
{
    return exchange->outcome.status != 0;
}

/* Whether it waits on a topic, which may never have news. */
static inline bool exchange_awaits_news(const struct exchange *exchange)
{
    return exchange->state == EXCHANGE_WAITING && exchange->request.next.topic != 0;
}

static inline uint64_t exchange_bytes_sent(const struct exchange *exchange)
{
    return exchange->outcome.body_bytes;
}

/* All of it has been sent. The next step follows, or the exchange is done. */
void exchange_written(struct exchange *exchange);

/* ---- After a reply of REPLY_UPGRADE ---- */

/* Gives it to another wire, which takes over the wire's part of the struct. */
void exchange_move(struct exchange *exchange, struct exchange_wire *wire);

/* Makes it done, as served, though its handler would go on. A next step runs as cancelled. */
void exchange_finish(struct exchange *exchange);

/* ---- The end: after either, the wire may not touch it ---- */

/* Unless it is done, its client is gone: it is cancelled, and counted so. If it is waiting for its
 * first thread, it never runs; unless a thread was free for it, as its client may have meant to
 * send it and leave, or the queue is a plain one. */
void exchange_detach(struct exchange *exchange);

/* For a request behind one that ended the connection. It counts only if it was submitted. */
void exchange_drop(struct exchange *exchange);

/* For a step that schedules another with no delay: its thread starts nothing new until that one is
 * in the queue, or for `longest_ns` if the client is slow. The next step must call this again, with
 * 0 if it is the last. Not for a TPOOLD_QUICK route. */
void request_keep_thread(tpoold_request_t *request, uint64_t longest_ns);

/* For the handler of a ROUTE_ON_LOOP. */
struct service *request_service(tpoold_request_t *request);

#endif
