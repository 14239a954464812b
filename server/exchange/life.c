#include "server/exchange/life.h"

#include <assert.h>

#include "server/base/clock.h"
#include "server/base/spare_buffers.h"
#include "server/exchange/await.h"
#include "server/exchange/loan.h"
#include "server/exchange/outcome.h"
#include "server/exchange/refusal_reply.h"
#include "server/exchange/room.h"
#include "server/exchange/run.h"
#include "server/handler/step.h"
#include "server/work/dispatch.h"
#include "server/work/route_limit.h"

const struct exchange_refusal exchange_no_memory = {
    REFUSAL_BUFFERS_FULL, 503, "the server has no memory for this within --max-buffered"};

const struct exchange_refusal life_never_fits = {REFUSAL_TOO_LARGE, 413,
                                                 "the body could never fit in --max-buffered"};

static const struct item_type item_type;

static void run_on_loop(struct exchange *exchange);

static struct exchange_refusal pool_refusal(enum refusal why)
{
    return (struct exchange_refusal){why, why == REFUSAL_HANDLER_TIMEOUT ? 504 : 503,
                                     dispatch_refusal_cause(why)};
}

/* Once it is in the pool, the dispatcher keeps its deadline. */
static void on_route_timeout(struct alarm *alarm, uint64_t now_ns)
{
    struct exchange *exchange = CONTAINER_OF(alarm, struct exchange, alarm);

    (void)now_ns;
    if (loan_waits_for_route(exchange)) {
        life_refuse(exchange, pool_refusal(REFUSAL_QUEUE_TIMEOUT), REPLY_CUT);
        exchange->wire->wake(exchange);
    }
}

bool life_refuse_if_route_is_full(struct exchange *exchange)
{
    static const struct exchange_refusal full = {
        REFUSAL_ROUTE_FULL, 503, "this route has as many requests as it may run and keep waiting"};
    const struct route_limit *limit = exchange->request.input.route->limit;

    if (limit == NULL || !route_limit_is_full(limit))
        return false;
    life_refuse(exchange, full, REPLY_CUT);
    return true;
}

bool life_make_room(struct exchange *exchange)
{
    enum reserve_result room = room_reserve(exchange);

    if (room == RESERVE_NO_MEMORY || room == RESERVE_NEVER)
        life_refuse(exchange, room == RESERVE_NO_MEMORY ? exchange_no_memory : life_never_fits,
                    REPLY_CUT);
    return room == RESERVE_DONE;
}

void life_submit(struct exchange *exchange)
{
    uint64_t timeout_ns = exchange_service(exchange)->config->queue_timeout_ns;
    bool is_new = !exchange->is_accepted;

    if (is_new && life_refuse_if_route_is_full(exchange))
        return;
    exchange->state = EXCHANGE_IN_POOL;
    if (exchange_runs_on_loop(exchange)) {
        run_on_loop(exchange);
        return;
    }
    loan_submit(exchange, &item_type);
    if (is_new && timeout_ns != 0 && loan_waits_for_route(exchange))
        await_timer(exchange, on_route_timeout, timeout_ns);
}

void life_follow(struct exchange *exchange, struct exchange *last)
{
    exchange->state = EXCHANGE_IN_POOL;
    loan_begin(exchange, last->batch.leader);
    last->batch.next = exchange;
}

/* ---- Ending ---- */

static void recycle(struct exchange *exchange)
{
    outcome_count_times(exchange);
    exchange->wire->release(exchange);
    refusal_reply_free(exchange->refusal);
    step_end(&exchange->request);
    router_release(&exchange->request.input.sets);
    body_recycle(&exchange->body);
    buffer_recycle(&exchange->head_bytes);
    buffer_recycle(&exchange->framed);
    room_leave(exchange);
    exchange->wire = exchange->maker;
    spares_put(&exchange->maker->spares, &exchange->spare);
}

/* For an exchange whose handler has nothing more to say. A next step still crosses the pool, to
 * free its state. */
static void wind_up(struct exchange *exchange)
{
    if (exchange->is_lent)
        return;
    if (exchange->request.next.step != NULL && exchange_runs_on_loop(exchange))
        step_discard(&exchange->request);
    if (exchange->request.next.step != NULL)
        loan_submit(exchange, &item_type);
    else if (!exchange->is_attached)
        recycle(exchange);
}

/* Followers that did not run wait their turn again. They have been let in, as their leader was. */
static void disband(struct exchange *follower)
{
    while (follower != NULL) {
        struct exchange *next = loan_end(follower);
        if (follower->state == EXCHANGE_IN_POOL)
            follower->state = EXCHANGE_RECEIVING;
        else
            wind_up(follower);
        follower = next;
    }
}

static void note_wait(struct exchange *exchange, uint64_t queued_ns, uint64_t until_ns)
{
    if (exchange->outcome.was_queued)
        return;
    exchange->outcome.queued_ns = queued_ns;
    exchange->outcome.queue_ns = until_ns - queued_ns;
    exchange->outcome.was_queued = true;
}

/* A request that waits never runs, unless a thread was free for it: its client may have meant to
 * send it and leave. */
static void cancel(struct exchange *exchange)
{
    struct item *item = &exchange->item;

    atomic_store_explicit(&exchange->request.is_cancelled, true, memory_order_relaxed);
    await_nothing(exchange);
    exchange->output = NULL;
    room_stop_waiting(exchange);

    if (!exchange->is_lent || exchange->batch.leader != exchange || exchange->outcome.was_queued)
        return;
    if (item->left_ns == 0 && !exchange->is_attached)
        item->left_ns = clock_now_ns();
    if ((!item->has_thread || exchange->is_attached) && loan_withdraw(exchange)) {
        note_wait(exchange, item->queued_ns, clock_now_ns());
        disband(loan_end(exchange));
    }
}

void life_refuse(struct exchange *exchange, struct exchange_refusal refusal,
                 enum reply_ending ending)
{
    static const struct reply cuts[] = {
        [REPLY_CUT] = {.is_last = true, .ending = REPLY_CUT},
        [REPLY_RESET] = {.is_last = true, .ending = REPLY_RESET},
    };

    if (exchange->state == EXCHANGE_DONE || exchange->outcome.refusal.status != 0)
        return;
    cancel(exchange);

    bool has_run = exchange->is_lent || exchange->request.state.has_started;
    exchange->outcome.refusal = refusal;
    exchange->refusal = exchange->has_replied ? NULL : refusal_reply_new(exchange, has_run);
    exchange->output = exchange->refusal != NULL ? exchange->refusal : &cuts[ending];
    exchange->state = EXCHANGE_WAITING;
    exchange->awaits = EXCHANGE_WRITTEN;
    outcome_note_output(exchange);
    if (!has_run) {
        body_free(&exchange->body);
        budget_settle(&exchange->request.account);
        room_leave(exchange);
    }
    wind_up(exchange);
}

void life_finish(struct exchange *exchange)
{
    cancel(exchange);
    exchange->state = EXCHANGE_DONE;
    outcome_count(exchange, RECORD_SERVED);
}

void life_detach(struct exchange *exchange, bool is_counted)
{
    exchange->is_attached = false;
    if (exchange->state != EXCHANGE_DONE) {
        cancel(exchange);
        exchange->state = EXCHANGE_DONE;
        if (is_counted)
            outcome_count(exchange, RECORD_CANCELLED);
    }
    wind_up(exchange);
}

/* ---- Waiting ---- */

static void on_timer(struct alarm *alarm, uint64_t now_ns)
{
    struct exchange *exchange = CONTAINER_OF(alarm, struct exchange, alarm);

    (void)now_ns;
    life_note(exchange, EXCHANGE_TIMER);
    if (exchange->output != NULL)
        exchange->wire->wake(exchange);
}

/* A WebSocket may now be quiet for hours. */
static void give_back_buffers(struct exchange *exchange)
{
    struct spares *spares = &exchange->wire->all->message_buffers;

    if (exchange->request.reply.has_head) {
        step_free_reply(&exchange->request);
        buffer_free(&exchange->framed);
    }
    spare_buffers_put(spares, &exchange->request.reply.body);
    if (exchange->request.input.unread.size == 0)
        spare_buffers_put(spares, &exchange->body.piece);
    if (exchange->body.inbox.size == 0 && exchange->body.inbox.data != NULL)
        spare_buffers_put(spares, &exchange->body.inbox);
    if (exchange->is_holder && !body_is_large(&exchange->body))
        room_stop_holding(exchange);
}

/* Once a step's bytes are out, which is when its delay begins. */
static void await_next_step(struct exchange *exchange)
{
    if (exchange->body.has_messages)
        give_back_buffers(exchange);
    if (await_is_over(exchange))
        life_submit(exchange);
    else if (!await_next(exchange, on_timer))
        life_refuse(exchange, exchange_no_memory, REPLY_CUT);
}

void life_note_news(struct subscriber *subscriber)
{
    life_note(CONTAINER_OF(subscriber, struct exchange, subscriber), EXCHANGE_NEWS);
}

void life_note(struct exchange *exchange, enum exchange_event event)
{
    const struct reply *output = exchange->output;

    assert(exchange->state == EXCHANGE_WAITING && (exchange->awaits & event));
    await_nothing(exchange);
    exchange->output = NULL;
    if (event != EXCHANGE_WRITTEN) {
        life_submit(exchange);
    } else if (!output->is_last) {
        await_next_step(exchange);
    } else {
        exchange->state = EXCHANGE_DONE;
        outcome_count(exchange, reply_is_whole(output) ? RECORD_SERVED : RECORD_CUT);
    }
}

/* ---- Coming back from the pool ---- */

static void refuse_for_memory(struct exchange *exchange)
{
    static const struct exchange_refusal never_fits = {
        REFUSAL_TOO_LARGE, 413, "the body and its reply could never fit in --max-buffered"};

    if (reserve_starves_handler(exchange)) {
        life_refuse(exchange, never_fits, REPLY_CUT);
    } else {
        room_note_shortage(exchange->wire->all);
        life_refuse(exchange, exchange_no_memory, REPLY_CUT);
    }
}

/* The hooks have let it through. It is a new request again, and may now have its body. */
static void end_screening(struct exchange *exchange)
{
    exchange->state = EXCHANGE_RECEIVING;
    exchange->is_accepted = false;
    exchange->outcome.was_queued = false;
    if (exchange->body.has_ended)
        life_submit(exchange);
    else
        life_make_room(exchange);
}

static void take_output(struct exchange *exchange)
{
    await_nothing(exchange); /* it may have had a deadline at its route */
    exchange->state = EXCHANGE_WAITING;
    exchange->needs_screening = false;
    if (!exchange->request.state.has_started) {
        end_screening(exchange);
    } else if (exchange->run.lacked_memory) {
        refuse_for_memory(exchange);
    } else if (exchange->run.has_output) {
        exchange->output = &exchange->request.reply;
        exchange->has_replied |= exchange->output->has_head;
        exchange->awaits = EXCHANGE_WRITTEN;
        if (exchange->output->has_head && reply_is_websocket(exchange->output))
            body_begin_messages(&exchange->body, &exchange->request.input);
        outcome_note_output(exchange);
        room_note_reply(exchange);
    } else {
        await_next_step(exchange);
    }
}

/* Its client left while the hooks ran, but only after the whole body had come. So the handler runs,
 * unless it would have to wait, as it would have if that body had come with the head. */
static bool owes_handler(const struct exchange *exchange)
{
    const struct tpoold_request *request = &exchange->request;
    const struct route_limit *limit = request->input.route->limit;

    return request->input.is_screening && !request->state.has_started && exchange->body.has_ended &&
           exchange->outcome.refusal.status == 0 &&
           dispatch_has_thread(exchange_service(exchange)->dispatcher) &&
           (limit == NULL || route_limit_has_place(limit));
}

static void take_times(struct exchange *exchange, uint64_t queued_ns)
{
    struct exchange_run *run = &exchange->run;

    note_wait(exchange, queued_ns, run->started_ns);
    exchange->outcome.handler_ns += run->ended_ns - run->started_ns;
    run->started_ns = run->ended_ns; /* so that they are taken once */
}

/* The wire is woken last, and once, as it may then detach them all. */
static void on_done(struct item *item)
{
    struct exchange *exchange = CONTAINER_OF(item, struct exchange, item);
    struct exchange *to_wake = NULL;
    uint64_t queued_ns = item->queued_ns;

    while (exchange != NULL && exchange->run.started_ns != 0) {
        struct exchange *next = loan_end(exchange);

        take_times(exchange, queued_ns);
        if (exchange->state == EXCHANGE_IN_POOL) {
            take_output(exchange);
            to_wake = to_wake == NULL ? exchange : to_wake;
        } else if (owes_handler(exchange)) {
            exchange->needs_screening = false;
            loan_submit(exchange, &item_type);
        } else {
            wind_up(exchange);
        }
        exchange = next;
    }
    disband(exchange);
    if (to_wake != NULL)
        to_wake->wire->wake(to_wake);
}

static void on_refused(struct item *item, enum refusal why)
{
    struct exchange *exchange = CONTAINER_OF(item, struct exchange, item);

    if (why != REFUSAL_QUEUE_FULL)
        note_wait(exchange, item->queued_ns, clock_now_ns());
    disband(loan_end(exchange));
    if (exchange->state != EXCHANGE_IN_POOL) {
        wind_up(exchange);
        return;
    }
    life_refuse(exchange, pool_refusal(why), REPLY_CUT);
    exchange->wire->wake(exchange);
}

/* The replies that a batch has finished go out ahead of the 504. */
static void on_overdue(struct item *item)
{
    static const struct exchange_refusal late = {
        REFUSAL_HANDLER_TIMEOUT, 504, "the handler did not return within --handler-timeout"};
    struct exchange *exchange = CONTAINER_OF(item, struct exchange, item);
    struct exchange *running = atomic_load_explicit(&exchange->batch.running, memory_order_acquire);

    if (running->state != EXCHANGE_IN_POOL || item_started_ns(item) != item->overdue_ns)
        return;
    for (; exchange != running; exchange = exchange->batch.next) {
        take_times(exchange, item->queued_ns);
        if (exchange->state == EXCHANGE_IN_POOL)
            take_output(exchange);
    }
    life_refuse(running, late, REPLY_CUT);
    running->wire->wake(running);
}

static const struct item_type item_type = {
    .run = run_item,
    .done = on_done,
    .refuse = on_refused,
    .overdue = on_overdue,
};

static void run_on_loop(struct exchange *exchange)
{
    body_hand_over(&exchange->body, &exchange->request.input);
    exchange->item.queued_ns = clock_now_ns();
    item_restart(&exchange->item, exchange->item.queued_ns);
    run_item(&exchange->item);
    take_output(exchange);
}
