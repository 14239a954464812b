/* One crossing of an exchange, and of any that follow it in a batch. This is all that a pool thread
 * does with one. */
#include "server/base/clock.h"
#include "server/base/crash.h"
#include "server/exchange/private.h"
#include "server/handler/step.h"

static bool has_output(const struct reply *reply)
{
    return reply->has_head || reply->is_last || reply_size(reply) > 0 || reply->hints.size > 0;
}

/* A step that asks for bytes which crossed with it need not go back for them. */
static bool run_steps(struct tpoold_request *request)
{
    do {
        if (!step_run(request))
            return false;
    } while (request->next.reads && request->input.unread.size > 0 && !has_output(&request->reply));
    return true;
}

/* False for lack of memory. */
static bool run_code(struct exchange *exchange)
{
    struct tpoold_request *request = &exchange->request;

    if (!request->state.is_screened && !request->state.has_started && !step_screen(request))
        return step_finish(request);
    if (request->input.is_screening && !request->state.has_started)
        return true;
    return exchange->wire->run != NULL ? exchange->wire->run(request) : run_steps(request);
}

static void run_one(struct exchange *exchange, uint64_t queued_ns, uint64_t now_ns)
{
    struct tpoold_request *request = &exchange->request;
    struct exchange_run *run = &exchange->run;

    if (!request->state.has_started)
        request->input.queue_ns = now_ns - queued_ns;
    run->started_ns = now_ns;
    request->input.started_ns = now_ns;
    crash_activity = atomic_load_explicit(&request->input.label, memory_order_relaxed);
    run->lacked_memory = !run_code(exchange);
    run->has_output =
        !run->lacked_memory && request->state.has_started && has_output(&request->reply);
    if (run->has_output && exchange->wire->frame != NULL && !exchange->wire->frame(exchange)) {
        run->lacked_memory = true;
        step_discard(request);
    }
    crash_activity = NULL;
    run->ended_ns = clock_now_ns();
}

static bool lets_next_run(const struct exchange *exchange)
{
    const struct tpoold_request *request = &exchange->request;

    /* A large reply is written first, so that a batch holds only one. */
    return !exchange->run.lacked_memory && request->reply.is_last &&
           request->reply.ending == REPLY_WHOLE && request->reply.body.size <= BUDGET_SMALL_BYTES &&
           !atomic_load_explicit(&request->is_cancelled, memory_order_relaxed);
}

void run_item(struct item *item)
{
    struct exchange *leader = CONTAINER_OF(item, struct exchange, item);
    struct exchange *exchange = leader;

    run_one(leader, item->queued_ns, item_started_ns(item));
    while (exchange->batch.next != NULL && lets_next_run(exchange)) {
        uint64_t now_ns = exchange->run.ended_ns;

        exchange = exchange->batch.next;
        item_restart(item, now_ns);
        atomic_store_explicit(&leader->batch.running, exchange, memory_order_release);
        run_one(exchange, item->queued_ns, now_ns);
    }
}
