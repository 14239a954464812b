#include "server/work/queue.h"

#include "server/base/clock.h"
#include "server/base/macros.h"

/* The steps that may pass one item in a row. Endless replies could otherwise hold it for ever. */
#define MAX_PASSES 16

void queue_init(struct queue *queue, struct stats_gauges *gauges)
{
    *queue = (struct queue){
        .gauges = gauges, .lock = PTHREAD_MUTEX_INITIALIZER, .returned = PTHREAD_COND_INITIALIZER};
    TAILQ_INIT(&queue->all);
    TAILQ_INIT(&queue->leaving);
    item_line_init(&queue->pending);
    item_line_init(&queue->waiting);
}

void queue_destroy(struct queue *queue)
{
    pthread_cond_destroy(&queue->returned);
    pthread_mutex_destroy(&queue->lock);
}

/* ---- Lines ---- */

static struct item_list *list_for(struct item_line *line, const struct item *item)
{
    return item->crossing & CROSSING_IS_BEGUN ? &line->begun : &line->others;
}

/* One that keeps its thread goes before the steps that have none yet, or they would take it. */
static void enlist(struct item_list *list, struct item *item)
{
    struct item *next = item->keep_ns != 0 ? TAILQ_FIRST(list) : NULL;

    while (next != NULL && next->keep_ns != 0)
        next = TAILQ_NEXT(next, link);
    if (next == NULL)
        TAILQ_INSERT_TAIL(list, item, link);
    else
        TAILQ_INSERT_BEFORE(next, item, link);
}

static void join(struct item_line *line, struct item *item)
{
    enlist(list_for(line, item), item);
}

static void leave(struct item_line *line, struct item *item)
{
    struct item_list *list = list_for(line, item);

    TAILQ_REMOVE(list, item, link);
}

/* The one whose turn it is, which the caller takes out. */
static struct item *choose(struct item_line *line)
{
    struct item *other = TAILQ_FIRST(&line->others);
    struct item *begun = TAILQ_FIRST(&line->begun);

    if (begun != NULL && begun->keep_ns != 0) /* it has never given up its thread */
        return begun;
    if (begun == NULL || (other != NULL && line->passes == MAX_PASSES)) {
        line->passes = 0;
        return other;
    }
    line->passes += other != NULL;
    return begun;
}

/* ---- Coming ---- */

static void make_pending(struct queue *queue, struct item *item)
{
    item->place = ITEM_PENDING;
    join(&queue->pending, item);
    queue->count++;
}

/* Only an item that brings an earlier wait with it is not the newest. */
static void insert_by_age(struct queue *queue, struct item *item)
{
    struct item *older = TAILQ_LAST(&queue->all, item_list);

    while (older != NULL && older->queued_ns > item->queued_ns)
        older = TAILQ_PREV(older, item_list, by_age);
    if (older == NULL)
        TAILQ_INSERT_HEAD(&queue->all, item, by_age);
    else
        TAILQ_INSERT_AFTER(&queue->all, older, item, by_age);
}

void queue_add(struct queue *queue, struct item *item)
{
    struct route_limit *limit = item->limit;

    item_restart(item, 0);
    atomic_store_explicit(&item->has_returned, false, memory_order_relaxed);
    insert_by_age(queue, item);
    if (limit != NULL && limit->running == limit->bound.threads) {
        item->place = ITEM_AT_ROUTE;
        join(&limit->line, item);
        limit->waiting += (item->crossing & CROSSING_EXPIRES) != 0;
        return;
    }
    if (limit != NULL)
        limit->running++;
    make_pending(queue, item);
}

static void accept_from(struct item_list *from, struct item_list *to, size_t most,
                        struct queue_batch *batch)
{
    for (struct item *item = NULL; most > 0 && (item = TAILQ_FIRST(from)) != NULL; most--) {
        TAILQ_REMOVE(from, item, link);
        enlist(to, item);
        item->place = ITEM_ACCEPTED;
        batch->is_brief &= item->brief;
        batch->count++;
    }
}

static void release_keepers(struct queue *queue)
{
    const struct item *item = NULL;

    TAILQ_FOREACH (item, &queue->pending.begun, link) {
        if (item->keep_ns != 0 && queue->returns < queue->keepers) {
            queue->returns++;
            pthread_cond_signal(&queue->returned);
        }
    }
}

/* Steps do not use up the room of this pass, or a few endless replies would shut everyone out. */
struct queue_batch queue_accept(struct queue *queue, size_t limit)
{
    struct item_line *waiting = &queue->waiting;
    struct queue_batch batch = {.is_brief = true};

    pthread_mutex_lock(&queue->lock);
    batch.is_in_turn = queue->tasks == queue->waiting_count && TAILQ_EMPTY(&waiting->begun) &&
                       (TAILQ_EMPTY(&queue->pending.begun) || TAILQ_EMPTY(&waiting->others));
    accept_from(&queue->pending.others, &waiting->others, limit - MIN(limit, queue->accepted),
                &batch);
    release_keepers(queue);
    accept_from(&queue->pending.begun, &waiting->begun, SIZE_MAX, &batch);
    queue->accepted += batch.count;
    queue->waiting_count += batch.count;
    batch.tasks = queue->waiting_count - MIN(queue->waiting_count, queue->tasks);
    queue->tasks += batch.tasks;
    stats_add(&queue->gauges->submitted, batch.count);
    pthread_mutex_unlock(&queue->lock);
    return batch;
}

void queue_return_tasks(struct queue *queue, size_t count)
{
    pthread_mutex_lock(&queue->lock);
    queue->tasks -= count;
    pthread_mutex_unlock(&queue->lock);
}

struct item *queue_take(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    struct item *item = choose(&queue->waiting);

    queue->tasks--;
    if (item != NULL) {
        leave(&queue->waiting, item);
        queue->waiting_count--;
        item_restart(item, clock_now_ns());
        stats_add(&queue->gauges->started, 1);
    }
    pthread_mutex_unlock(&queue->lock);
    return item;
}

void queue_add_keeper(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->keepers++;
    pthread_mutex_unlock(&queue->lock);
}

void queue_await_return(struct queue *queue, uint64_t longest_ns)
{
    uint64_t end_ns = clock_read_ns(CLOCK_MONOTONIC) + longest_ns;
    struct timespec end = {(time_t)(end_ns / NS_PER_S), (long)(end_ns % NS_PER_S)};

    pthread_mutex_lock(&queue->lock);
    while (queue->returns == 0 &&
           pthread_cond_clockwait(&queue->returned, &queue->lock, CLOCK_MONOTONIC, &end) == 0)
        continue;
    queue->returns -= queue->returns > 0;
    queue->keepers--;
    pthread_mutex_unlock(&queue->lock);
}

bool queue_pin(struct queue *queue, const struct item *item)
{
    pthread_mutex_lock(&queue->lock);
    if (item_started_ns(item) == 0)
        return true;
    queue_unpin(queue);
    return false;
}

void queue_unpin(struct queue *queue)
{
    pthread_mutex_unlock(&queue->lock);
}

/* ---- Going ---- */

static void leave_route(struct item *item)
{
    leave(&item->limit->line, item);
    item->limit->waiting -= (item->crossing & CROSSING_EXPIRES) != 0;
}

/* The route had room for the next in its line, so that is not refused now for lack of it. */
static void pass_on_place(struct queue *queue, struct route_limit *limit)
{
    struct item *next = choose(&limit->line);

    if (next == NULL) {
        limit->running--;
        return;
    }
    leave_route(next);
    next->crossing &= ~CROSSING_NEEDS_ROOM;
    make_pending(queue, next);
}

void queue_remove(struct queue *queue, struct item *item)
{
    TAILQ_REMOVE(&queue->all, item, by_age);
    if (item->place == ITEM_AT_ROUTE)
        return;
    queue->count--;
    queue->accepted -= item->place == ITEM_ACCEPTED;
    if (item->limit != NULL)
        pass_on_place(queue, item->limit);
}

/* An accepted item leaves its task in the pool, for the next. */
bool queue_withdraw(struct queue *queue, struct item *item)
{
    switch (item->place) {
    case ITEM_AT_ROUTE:
        leave_route(item);
        break;
    case ITEM_PENDING:
        leave(&queue->pending, item);
        break;
    case ITEM_ACCEPTED:
        if (!queue_pin(queue, item))
            return false;
        leave(&queue->waiting, item);
        queue->waiting_count--;
        queue_unpin(queue);
        stats_add(&queue->gauges->submitted, (uint64_t)-1);
        break;
    case ITEM_LEAVING:
        TAILQ_REMOVE(&queue->leaving, item, link);
        return true;
    }
    queue_remove(queue, item);
    return true;
}

void queue_set_aside(struct queue *queue, struct item *item)
{
    if (queue_withdraw(queue, item)) {
        item->place = ITEM_LEAVING;
        TAILQ_INSERT_TAIL(&queue->leaving, item, link);
    }
}

bool queue_refuse(struct queue *queue, enum refusal why)
{
    bool any = !TAILQ_EMPTY(&queue->leaving);
    struct item *item = NULL;

    while ((item = TAILQ_FIRST(&queue->leaving)) != NULL) {
        TAILQ_REMOVE(&queue->leaving, item, link);
        item->type->refuse(item, why);
    }
    return any;
}
