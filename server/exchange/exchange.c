/* The machine of an exchange's life. Only the loop's thread runs it.
 *
 *     UNSCREENED --> SCREENING --> RECEIVING --> RUNNING --> SENDING --> DONE
 *          |                                      ^   ^         |
 *          +--------------------------------------+   +- WAITING <+
 *
 * A refusal leads from any state to SENDING, and a detach to DONE. The pool may have the exchange
 * even then, and a next step must still run, to free its state. So it is freed only once it is
 * neither attached nor lent. */
#include <assert.h>

#include "proto/compiler.h"
#include "server/base/clock.h"
#include "server/exchange/private.h"
#include "server/handler/failure.h"
#include "server/handler/step.h"
#include "server/handler/upgrade.h"
#include "server/work/dispatch.h"

const struct exchange_refusal exchange_slow_head = {
    REFUSAL_CLIENT_TIMEOUT, 408, "the head did not arrive within --header-timeout"};

const struct exchange_refusal exchange_slow_body = {
    REFUSAL_CLIENT_TIMEOUT, 408, "the body stalled for longer than --io-timeout"};

const struct exchange_refusal exchange_no_memory = {
    REFUSAL_BUFFERS_FULL, 503, "the server has no memory for this within --max-buffered"};

static const struct exchange_refusal never_fits = {REFUSAL_TOO_LARGE, 413,
                                                   "the body could never fit in --max-buffered"};

static const struct item_type item_type;

static struct dispatcher *dispatcher_of(const struct exchange *exchange)
{
    return exchange_service(exchange)->dispatcher;
}

/* ---- To the pool and back ---- */

static void begin_crossing(struct exchange *exchange, struct exchange *leader)
{
    static const enum exchange_state lent[] = {
        [EXCHANGE_RECEIVING] = EXCHANGE_RUNNING,
        [EXCHANGE_UNSCREENED] = EXCHANGE_RUNNING,
        [EXCHANGE_SENDING] = EXCHANGE_SENDING_LENT,
        [EXCHANGE_DONE] = EXCHANGE_DONE_LENT,
    };
    struct request_input *input = &exchange->request.input;
    struct body *body = &exchange->body;

    input->is_screening =
        exchange->state == EXCHANGE_UNSCREENED && !body->is_streamed && !body->has_ended;
    exchange->state = input->is_screening ? EXCHANGE_SCREENING : lent[exchange->state];
    if (!input->is_screening)
        body_hand_over(body, input);
    exchange->is_admitted = true;
    exchange->run.started_ns = 0;
    exchange->batch.leader = leader;
}

/* Returns the next in its batch. One that did not run is ready again. */
static struct exchange *end_crossing(struct exchange *exchange)
{
    struct exchange *next = exchange->batch.next;

    exchange->batch.next = NULL;
    if (exchange->state == EXCHANGE_SENDING_LENT)
        exchange->state = EXCHANGE_SENDING;
    else
        exchange->state =
            exchange->state == EXCHANGE_DONE_LENT ? EXCHANGE_DONE : EXCHANGE_RECEIVING;
    return next;
}

static enum crossing next_crossing(struct exchange *exchange)
{
    if (!exchange->request.state.has_started)
        return exchange->is_admitted ? CROSSING_ADMITTED : CROSSING_REQUEST;
    return exchange->wire->before_step != NULL ? exchange->wire->before_step(exchange)
                                               : CROSSING_STEP;
}

/* A route's limit is on its handler, and not on the hooks. */
static void lend(struct exchange *exchange)
{
    const struct tpoold_request *request = &exchange->request;
    const struct route *route = request->input.route;
    struct item *item = &exchange->item;
    enum crossing crossing = next_crossing(exchange);

    begin_crossing(exchange, exchange);
    atomic_store_explicit(&exchange->batch.running, exchange, memory_order_relaxed);
    item->type = &item_type;
    item->limit = request->input.is_screening || request->state.hook != NULL ? NULL : route->limit;
    item->waited_ns = crossing == CROSSING_ADMITTED ? exchange->outcome.queue_ns : 0;
    item->brief = (route->flags & TPOOLD_QUICK) != 0 && request->state.is_screened &&
                  (!request->state.has_started || request->next.reads || request->next.topic != 0);
    dispatch_submit(dispatcher_of(exchange), item, crossing);
}

void exchange_follow(struct exchange *exchange, struct exchange *last)
{
    exchange->item.bound = NULL;
    begin_crossing(exchange, last->batch.leader);
    last->batch.next = exchange;
}

static void note_wait(struct exchange *exchange, const struct item *item, uint64_t until_ns)
{
    struct exchange_outcome *outcome = &exchange->outcome;

    if (outcome->queued_ns == 0)
        outcome->queued_ns = item->queued_ns;
    if (item->crossing & CROSSING_EXPIRES)
        outcome->queue_ns = until_ns - item->queued_ns;
    else
        outcome->step_wait_ns += until_ns - item->queued_ns;
}

/* ---- Ending ---- */

/* `started_ns` is that of the run that it is in; or 0, once the last has ended. The end of a series
 * of messages says nothing about the queue. */
static NEVER_INLINE void note_departure(struct exchange *exchange, uint64_t started_ns)
{
    const struct exchange_outcome *outcome = &exchange->outcome;
    struct item *item = &exchange->item;
    struct departure run = {
        .arrived_ns = outcome->queued_ns != 0 ? outcome->queued_ns : item->queued_ns,
        .left_ns = outcome->left_ns,
        .waited_ns = outcome->queue_ns + outcome->step_wait_ns,
        .thread_ns = outcome->handler_ns + (started_ns != 0 ? clock_now_ns() - started_ns : 0),
    };

    if (run.thread_ns == 0 || exchange_runs_on_loop(exchange))
        return;
    if (started_ns == 0)
        stats_add(&exchange_service(exchange)->counters->wasted_ns,
                  run.thread_ns - MIN(run.thread_ns, outcome->useful_ns));
    if (!exchange->body.has_messages)
        dispatch_note_departure(dispatcher_of(exchange), item, run, started_ns != 0);
}

static void recycle(struct exchange *exchange)
{
    outcome_count_times(exchange);
    if (exchange->outcome.left_ns != 0)
        note_departure(exchange, 0);
    exchange->wire->release(exchange);
    if (exchange->refusal != NULL)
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

/* For an exchange whose handler has nothing more to say. */
static void wind_up(struct exchange *exchange)
{
    if (exchange_is_lent(exchange))
        return;
    if (exchange->request.state.deferred != NULL)
        step_schedule_deferred(&exchange->request);
    if (exchange->request.next.step != NULL && exchange_runs_on_loop(exchange))
        step_discard(&exchange->request);
    if (exchange->request.next.step != NULL)
        lend(exchange);
    else if (!exchange->is_attached)
        recycle(exchange);
}

/* For followers that did not run. */
static void disband(struct exchange *follower)
{
    while (follower != NULL) {
        struct exchange *next = end_crossing(follower);
        if (follower->state != EXCHANGE_RECEIVING)
            wind_up(follower);
        follower = next;
    }
}

/* If its handler has yet to get a thread, and need not. */
static void withdraw(struct exchange *exchange)
{
    struct item *item = &exchange->item;

    if (!exchange_is_lent(exchange) || exchange->batch.leader != exchange ||
        !(item->crossing & CROSSING_EXPIRES))
        return;
    if (!exchange_is_refused(exchange) &&
        (item->has_thread || exchange_service(exchange)->config->queue_target_ns == 0))
        return;
    if (dispatch_withdraw(dispatcher_of(exchange), item)) {
        note_wait(exchange, item, clock_now_ns());
        disband(end_crossing(exchange));
    }
}

static void stop_waiting(struct exchange *exchange)
{
    if (exchange->state != EXCHANGE_WAITING)
        return;
    alarm_cancel(&exchange->alarm);
    if (exchange->request.next.topic != 0)
        subscribers_remove(&exchange->subscriber);
}

/* Leaves the handler's way, for SENDING or DONE. */
static NEVER_INLINE void cancel(struct exchange *exchange, enum exchange_state next)
{
    exchange_note_gone(exchange);
    stop_waiting(exchange);
    room_stop_waiting(exchange);
    exchange->output = NULL;
    if (exchange_is_lent(exchange))
        next = next == EXCHANGE_DONE ? EXCHANGE_DONE_LENT : EXCHANGE_SENDING_LENT;
    exchange->state = next;
    withdraw(exchange);
}

/* `ending` is for a reply that has begun. */
static NEVER_INLINE void refuse(struct exchange *exchange, struct exchange_refusal refusal,
                                enum reply_ending ending)
{
    static const struct reply cuts[] = {
        [REPLY_CUT] = {.is_last = true, .ending = REPLY_CUT},
        [REPLY_RESET] = {.is_last = true, .ending = REPLY_RESET},
    };

    if (exchange_is_done(exchange) || exchange_is_refused(exchange))
        return;
    exchange->outcome.refusal = refusal;
    cancel(exchange, EXCHANGE_SENDING);

    bool has_run = exchange_is_lent(exchange) || exchange->request.state.has_started;
    if (!has_run) {
        body_free(&exchange->body);
        budget_settle(&exchange->request.account);
        room_leave(exchange);
    }
    exchange->refusal = exchange->has_replied ? NULL : refusal_reply_new(exchange, has_run);
    exchange->output = exchange->refusal != NULL ? exchange->refusal : &cuts[ending];
    outcome_note_output(exchange);
    wind_up(exchange);
}

void exchange_refuse(struct exchange *exchange, struct exchange_refusal refusal)
{
    refuse(exchange, refusal, REPLY_CUT);
}

static void refuse_for_pool(struct exchange *exchange, enum refusal why)
{
    exchange_refuse(exchange,
                    (struct exchange_refusal){why, why == REFUSAL_HANDLER_TIMEOUT ? 504 : 503,
                                              dispatch_refusal_cause(why)});
}

void exchange_refuse_size(struct exchange *exchange)
{
    const char *cause = exchange->request.input.route->max_body != 0
                            ? "the body is larger than this route takes"
                            : "the body is larger than --max-body";

    exchange_refuse(exchange, (struct exchange_refusal){REFUSAL_TOO_LARGE, 413, cause});
}

struct exchange_refusal exchange_refusal_for(const struct http_error *error)
{
    bool too_large = error->status == 413 || error->status == 414 || error->status == 431;

    return (struct exchange_refusal){too_large ? REFUSAL_TOO_LARGE : REFUSAL_BAD_REQUEST,
                                     error->status, error->cause};
}

void exchange_finish(struct exchange *exchange)
{
    cancel(exchange, EXCHANGE_DONE);
    outcome_count(exchange, RECORD_SERVED);
}

/* A client that leaves a stream between two of its events has wasted nothing. */
static void detach(struct exchange *exchange, bool is_counted)
{
    exchange->is_attached = false;
    if (!exchange_is_done(exchange)) {
        if (!exchange_is_refused(exchange))
            exchange->outcome.left_ns = clock_now_ns();
        if (exchange->state == EXCHANGE_WAITING && exchange->has_replied)
            exchange->outcome.useful_ns = UINT64_MAX;
        cancel(exchange, EXCHANGE_DONE);
        if (is_counted)
            outcome_count(exchange, RECORD_CANCELLED);
    }
    if (exchange->outcome.left_ns != 0 && exchange_is_lent(exchange) &&
        exchange->batch.leader == exchange && item_started_ns(&exchange->item) != 0)
        note_departure(exchange, item_started_ns(&exchange->item));
    wind_up(exchange);
}

void exchange_detach(struct exchange *exchange)
{
    detach(exchange, true);
}

void exchange_drop(struct exchange *exchange)
{
    detach(exchange, exchange->is_admitted && exchange->state != EXCHANGE_RECEIVING);
}

/* ---- The head ---- */

void exchange_set_head(struct exchange *exchange)
{
    struct request_input *input = &exchange->request.input;

    exchange_set_route(
        exchange, router_find(input->router, &input->head, &input->sets, &exchange->own_route));
}

void exchange_set_route(struct exchange *exchange, const struct route *route)
{
    struct request_input *input = &exchange->request.input;

    input->route = route;
    request_set_label(&exchange->request, route->label);
    exchange->request.account.may_overdraw = exchange_runs_on_loop(exchange);
    exchange->body.is_streamed = (route->flags & TPOOLD_STREAM_BODY) != 0;
    exchange->body.length = input->head.length;
    exchange->body.limit =
        route->max_body != 0 ? route->max_body : exchange->wire->all->max_body_bytes;
    step_begin(&exchange->request);
    if (!exchange->request.state.is_screened)
        exchange->state = EXCHANGE_UNSCREENED;
}

/* False unless there is room for more of its body now. It may refuse the request. */
static bool make_room(struct exchange *exchange)
{
    enum room_answer answer = room_reserve(exchange);

    if (answer == ROOM_DENIED || answer == ROOM_NEVER)
        exchange_refuse(exchange, answer == ROOM_DENIED ? exchange_no_memory : never_fits);
    return answer == ROOM_GRANTED;
}

static bool route_is_full(const struct exchange *exchange, enum refusal *why)
{
    struct route_limit *limit = exchange->request.input.route->limit;

    return limit != NULL && dispatch_route_is_full(dispatcher_of(exchange), limit, why);
}

/* A client is spared sending a body that would be refused. */
static NEVER_INLINE void admit_body(struct exchange *exchange)
{
    const struct body *body = &exchange->body;
    enum refusal why;

    if (body->length > 0 && (uint64_t)body->length > body->limit)
        exchange_refuse_size(exchange);
    else if (!exchange_runs_on_loop(exchange) &&
             (dispatch_is_refusing(dispatcher_of(exchange), &why) || route_is_full(exchange, &why)))
        refuse_for_pool(exchange, why);
    else if (!body->is_streamed && exchange->state == EXCHANGE_RECEIVING)
        make_room(exchange);
}

/* The last of the budget is for the replies of those that were let in. */
void exchange_admit(struct exchange *exchange)
{
    const struct budget *budget = exchange->wire->all->budget;
    const struct http_error *flaw = NULL;

    if (budget_used(budget) > budget_limit(budget) / 32 * 31 && !exchange_runs_on_loop(exchange))
        exchange_refuse(exchange, exchange_no_memory);
    else if (upgrade_is_asked(&exchange->request.input))
        flaw = upgrade_check(&exchange->request.input);
    else if (exchange->body.length != 0)
        admit_body(exchange);
    if (flaw != NULL)
        exchange_refuse(exchange, exchange_refusal_for(flaw));
}

/* ---- Steps ---- */

static void take_output(struct exchange *exchange);

static NEVER_INLINE void run_on_loop(struct exchange *exchange)
{
    body_hand_over(&exchange->body, &exchange->request.input);
    exchange->item.queued_ns = clock_now_ns();
    item_restart(&exchange->item, exchange->item.queued_ns);
    run_item(&exchange->item);
    take_output(exchange);
}

static void run_step(struct exchange *exchange)
{
    if (exchange->state != EXCHANGE_UNSCREENED)
        exchange->state = EXCHANGE_RECEIVING;
    if (exchange_runs_on_loop(exchange))
        run_on_loop(exchange);
    else
        lend(exchange);
}

void exchange_submit(struct exchange *exchange)
{
    enum refusal why;

    if (!exchange->request.state.has_started && route_is_full(exchange, &why)) {
        refuse_for_pool(exchange, why);
        return;
    }
    stop_waiting(exchange);
    run_step(exchange);
}

static bool has_what_it_waits_for(const struct exchange *exchange)
{
    const struct request_input *input = &exchange->request.input;
    const struct request_next *next = &exchange->request.next;

    if (next->topic != 0 &&
        subscribers_have_news(&exchange->wire->all->subscribers, next->topic, input->started_ns))
        return true;
    return next->reads ? body_has_news(&exchange->body, input)
                       : next->topic == 0 && next->delay_ns == 0;
}

/* A request that its handler has passed on is admitted to its new route. Its body is whole. */
static void change_route(struct exchange *exchange)
{
    const struct request_input *input = &exchange->request.input;
    const struct http_error *flaw = NULL;

    step_change_route(&exchange->request);
    if (input->route->max_body != 0 && exchange->body.received > input->route->max_body)
        exchange_refuse_size(exchange);
    else if (upgrade_is_asked(input) && (flaw = upgrade_check(input)) != NULL)
        exchange_refuse(exchange, exchange_refusal_for(flaw));
    else
        exchange_submit(exchange);
}

/* Once a step's bytes are out, which is when its delay begins. */
static NEVER_INLINE void await_next_step(struct exchange *exchange)
{
    const struct request_next *next = &exchange->request.next;

    if (next->route != NULL) {
        change_route(exchange);
        return;
    }
    if (exchange->wire->after_step != NULL)
        exchange->wire->after_step(exchange);
    if (has_what_it_waits_for(exchange)) {
        run_step(exchange);
        return;
    }
    if (next->topic != 0 &&
        !subscribers_add(&exchange->wire->all->subscribers, &exchange->subscriber, next->topic,
                         exchange->request.input.started_ns)) {
        exchange_refuse(exchange, exchange_no_memory);
        return;
    }

    exchange->state = EXCHANGE_WAITING;
    if (exchange->has_replied)
        exchange->outcome.useful_ns = exchange->outcome.handler_ns;
    if (next->reads && exchange->body.is_streamed)
        body_fit_to_pace(&exchange->body);
    if (next->delay_ns != 0)
        alarm_set(&exchange->alarm, alarm_after(clock_now_ns(), next->delay_ns));
}

void exchange_on_timer(struct alarm *alarm, uint64_t now_ns)
{
    struct exchange *exchange = CONTAINER_OF(alarm, struct exchange, alarm);

    (void)now_ns;
    exchange_submit(exchange);
    if (exchange->output != NULL)
        exchange->wire->wake(exchange);
}

void exchange_on_news(struct subscriber *subscriber)
{
    exchange_submit(CONTAINER_OF(subscriber, struct exchange, subscriber));
}

void exchange_written(struct exchange *exchange)
{
    const struct reply *output = exchange->output;

    exchange->output = NULL;
    if (!output->is_last) {
        assert(exchange->state == EXCHANGE_SENDING);
        await_next_step(exchange);
        return;
    }
    exchange->state = exchange_is_lent(exchange) ? EXCHANGE_DONE_LENT : EXCHANGE_DONE;
    outcome_count(exchange, reply_is_whole(output) ? RECORD_SERVED : RECORD_CUT);
}

const char *exchange_failure_word(const struct exchange *exchange)
{
    if (exchange_is_refused(exchange))
        return refusal_word(exchange->outcome.refusal.reason);
    if (exchange->request.state.failure == FAILURE_INPUT)
        return refusal_word(REFUSAL_BAD_REQUEST);
    if (exchange->request.state.failure != 0 || exchange->output->ending >= REPLY_CUT)
        return "handler_failed";
    return NULL;
}

void exchange_move(struct exchange *exchange, struct exchange_wire *wire)
{
    assert(!exchange_is_lent(exchange) && wire->size <= exchange->maker->size);
    exchange->wire = wire;
}

/* ---- The body ---- */

bool exchange_invites_body(const struct exchange *exchange)
{
    return exchange_needs_body(exchange) ||
           (exchange->output == &exchange->request.reply && exchange->request.next.reads);
}

struct iovec exchange_body_space(struct exchange *exchange)
{
    struct body *body = &exchange->body;
    bool is_wanted = body->is_streamed ? !body->has_ended : exchange_needs_body(exchange);

    if (!is_wanted || exchange_ignores_body(exchange) || !make_room(exchange) ||
        body_wanted(body) == 0)
        return (struct iovec){NULL, 0};
    return (struct iovec){body->inbox.data + body->inbox.size, body_wanted(body)};
}

bool exchange_keeps_framing(const struct exchange *exchange)
{
    return (exchange->request.input.route->flags & ROUTE_RAW_BODY) != 0;
}

/* A step gets all that has come by the time that a thread takes it. */
static void offer_body(struct exchange *exchange)
{
    if (exchange_awaits_input(exchange)) {
        exchange_submit(exchange);
    } else if (exchange->state == EXCHANGE_RUNNING &&
               item_started_ns(&exchange->batch.leader->item) == 0 &&
               dispatch_pin(dispatcher_of(exchange), &exchange->batch.leader->item)) {
        body_hand_over(&exchange->body, &exchange->request.input);
        dispatch_unpin(dispatcher_of(exchange));
    }
}

void exchange_add_body(struct exchange *exchange, struct span bytes)
{
    struct body *body = &exchange->body;

    if (bytes.size == 0 || exchange_ignores_body(exchange))
        return;
    if (exchange_service(exchange)->record != NULL)
        outcome_note_body(exchange, bytes);
    if (bytes.size > body->limit - MIN(body->received, body->limit) &&
        !exchange_keeps_framing(exchange))
        exchange_refuse_size(exchange);
    else if (!body_add(body, bytes))
        exchange_refuse(exchange, exchange_no_memory);
    else
        room_note_progress(exchange);
    offer_body(exchange);
}

void exchange_shorten_body(struct exchange *exchange, size_t size)
{
    exchange->body.received = exchange->body.inbox.size = size;
}

void exchange_add_trailers(struct exchange *exchange, struct span lines)
{
    if (lines.size > 0 && !exchange_ignores_body(exchange) &&
        !buffer_append(&exchange->body.trailers, lines.data, lines.size))
        exchange_refuse(exchange, exchange_no_memory);
}

void exchange_end_body(struct exchange *exchange)
{
    struct body *body = &exchange->body;

    body->has_ended = true;
    if (body->length != 0)
        room_note_body_end(exchange);
    if (body->is_streamed)
        offer_body(exchange);
}

void exchanges_on_room(struct alarm *alarm, uint64_t now_ns)
{
    static const struct exchange_refusal gave_way = {
        REFUSAL_CLIENT_TIMEOUT, 408,
        "at this pace the transfer would hold its memory for too long, and others need it"};
    struct exchanges *all = CONTAINER_OF(alarm, struct exchanges, room_alarm);
    struct exchange *exchange = NULL;
    enum room_answer answer;

    while ((exchange = room_decide(all, &answer, now_ns)) != NULL) {
        if (exchange->room == ROOM_GIVEN_UP)
            refuse(exchange, gave_way, REPLY_RESET);
        else if (answer != ROOM_GRANTED)
            exchange_refuse(exchange, answer == ROOM_NEVER ? never_fits : exchange_no_memory);
        exchange->wire->wake(exchange);
    }
}

/* ---- What a crossing brings ---- */

static NEVER_INLINE void refuse_for_memory(struct exchange *exchange)
{
    static const struct exchange_refusal never_fit = {
        REFUSAL_TOO_LARGE, 413, "the body and its reply could never fit in --max-buffered"};

    if (room_starves_handler(exchange)) {
        exchange_refuse(exchange, never_fit);
    } else {
        room_note_shortage(exchange->wire->all);
        exchange_refuse(exchange, exchange_no_memory);
    }
}

static void begin_sending(struct exchange *exchange, enum exchange_state state)
{
    exchange->state = state;
    exchange->output = &exchange->request.reply;
    exchange->has_replied |= exchange->output->has_head;
    if (exchange->outcome.is_call || exchange_service(exchange)->record != NULL)
        outcome_note_output(exchange);
    room_note_reply(exchange);
}

/* One that the hooks have let through may now have its body. */
static void take_output(struct exchange *exchange)
{
    bool has_started = exchange->request.state.has_started;

    if (!has_started && exchange->body.has_ended)
        exchange_submit(exchange);
    else if (!has_started)
        make_room(exchange);
    else if (exchange->run.lacked_memory)
        refuse_for_memory(exchange);
    else if (exchange->run.has_output)
        begin_sending(exchange, EXCHANGE_SENDING);
    else
        await_next_step(exchange);
}

/* Its client may have left while the hooks ran, but after all of the body had come. It then fares
 * as it would have if that body had come with the head. */
static NEVER_INLINE void take_late_return(struct exchange *exchange)
{
    enum refusal why;

    if (!exchange->request.state.has_started && exchange->body.has_ended &&
        !exchange_is_refused(exchange) && !route_is_full(exchange, &why)) {
        lend(exchange);
        withdraw(exchange);
    }
    wind_up(exchange);
}

static void take_times(struct exchange *exchange, const struct item *item)
{
    struct exchange_run *run = &exchange->run;

    if (run->ended_ns == run->started_ns && exchange->outcome.queued_ns != 0)
        return;
    note_wait(exchange, item, run->started_ns);
    exchange->outcome.handler_ns += run->ended_ns - run->started_ns;
    run->started_ns = run->ended_ns; /* so that they are taken once */
}

/* The leader's item may cross again, or be freed, before its followers are seen to. The wire is
 * woken last, and once, as it may then detach them all. */
static void on_done(struct item *item)
{
    struct exchange *leader = CONTAINER_OF(item, struct exchange, item);
    struct exchange *exchange = leader;
    struct exchange *to_wake = NULL;

    for (; exchange != NULL && exchange->run.started_ns != 0; exchange = exchange->batch.next)
        take_times(exchange, item);
    for (exchange = leader; exchange != NULL && exchange->run.started_ns != 0;) {
        struct exchange *next = end_crossing(exchange);

        if (exchange->state == EXCHANGE_RECEIVING) {
            take_output(exchange);
            to_wake = to_wake == NULL ? exchange : to_wake;
        } else {
            take_late_return(exchange);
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

    /* One that merely did not fit has not waited. */
    if (!item->is_overflow)
        note_wait(exchange, item, clock_now_ns());
    disband(end_crossing(exchange));
    if (exchange->state != EXCHANGE_RECEIVING) {
        wind_up(exchange);
        return;
    }
    refuse_for_pool(exchange, why);
    exchange->wire->wake(exchange);
}

/* The replies that a batch has finished go out ahead of the 504. */
static void on_overdue(struct item *item)
{
    static const struct exchange_refusal late = {
        REFUSAL_HANDLER_TIMEOUT, 504, "the handler did not return within --handler-timeout"};
    struct exchange *exchange = CONTAINER_OF(item, struct exchange, item);
    struct exchange *running = atomic_load_explicit(&exchange->batch.running, memory_order_acquire);

    if (exchange_ignores_body(running) || item_started_ns(item) != item->overdue_ns)
        return;
    for (; exchange != running; exchange = exchange->batch.next) {
        take_times(exchange, item);
        if (exchange->state == EXCHANGE_RUNNING)
            begin_sending(exchange, EXCHANGE_SENDING_LENT);
    }
    exchange_refuse(running, late);
    running->wire->wake(running);
}

static const struct item_type item_type = {
    .run = run_item,
    .done = on_done,
    .refuse = on_refused,
    .overdue = on_overdue,
};
