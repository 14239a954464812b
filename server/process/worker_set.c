#include "server/process/worker_set.h"

#include <stdlib.h>
#include <unistd.h>

#include "server/base/clock.h"
#include "server/base/report.h"
#include "server/config/units.h"
#include "server/stats/history.h"

/* A worker that serves for this long clears its member's failures. */
#define STABLE_NS NS_PER_S

/* A few deaths in a row may be chance, and cost no wait. The longest wait is short, as a request
 * that crashes a module must not keep everyone else out for long. */
#define FAILURES_BEFORE_BACKOFF 5
#define FIRST_BACKOFF_NS (50 * NS_PER_MS)
#define MAX_DOUBLINGS 6

/* A replacement waits while this many workers drain for each that serves, so that processes cannot
 * pile up. */
#define MAX_DRAINING_PER_MEMBER 3

struct worker_set *worker_set_new(struct generation *generation, unsigned number)
{
    unsigned size = generation->config->workers;
    struct worker_set *set = calloc(1, sizeof(*set) + size * sizeof(set->members[0]));
    if (set == NULL)
        return NULL;

    set->generation = generation;
    set->number = number;
    set->size = size;
    for (unsigned i = 0; i < size; i++)
        set->members[i].set = set;
    return set;
}

static uint64_t backoff_ns(unsigned failures)
{
    if (failures <= FAILURES_BEFORE_BACKOFF)
        return 0;
    return FIRST_BACKOFF_NS << MIN(failures - FAILURES_BEFORE_BACKOFF - 1, MAX_DOUBLINGS);
}

static void record_failure(struct member *member, const struct error *cause)
{
    struct worker_set *set = member->set;
    char text[UNITS_TEXT_SIZE];

    if (!set->serving) {
        if (!set->failed)
            set->failure = *cause;
        set->failed = true;
        return;
    }

    uint64_t wait_ns = backoff_ns(++member->failures);
    member->due_ns = clock_now_ns() + wait_ns;
    if (wait_ns == 0)
        report(TPOOL_LOG_ERROR, "%s; starting another", cause->text);
    else
        report(TPOOL_LOG_ERROR, "%s; starting another in %s", cause->text,
               units_format_duration(wait_ns, text));
}

static void start_member(struct member *member, struct children *children)
{
    struct error error;

    member->child = child_spawn(children, member->set->generation, &error);
    if (member->child == NULL) {
        record_failure(member, &error);
        return;
    }
    member->child->member = member;
    member->child->set_number = member->set->number;
}

static bool too_many_drain(const struct worker_set *set, const struct children *children)
{
    const struct child *child;
    unsigned draining = 0;

    LIST_FOREACH (child, &children->list, link)
        draining += child->state == CHILD_DRAINING;
    return draining >= MAX_DRAINING_PER_MEMBER * set->size;
}

static struct member *first_to_ask(struct worker_set *set)
{
    struct member *first = NULL;

    for (unsigned i = 0; i < set->size; i++) {
        const struct child *child = set->members[i].child;
        if (child != NULL && child->asked_ns != 0 &&
            (first == NULL || child->asked_ns < first->child->asked_ns))
            first = &set->members[i];
    }
    return first;
}

/* New connections wait in the master's backlog until the successor is ready. */
static void retire_those_that_asked(struct worker_set *set, const struct children *children)
{
    struct member *member;

    while ((member = first_to_ask(set)) != NULL && !too_many_drain(set, children)) {
        child_shut_down(member->child, MESSAGE_RETIRE, set->generation->config);
        member->child = NULL;
    }
}

uint64_t worker_set_fill(struct worker_set *set, struct children *children)
{
    uint64_t next_ns = CHILD_NO_DEADLINE;

    retire_those_that_asked(set, children);
    for (unsigned i = 0; i < set->size && !set->failed; i++) {
        struct member *member = &set->members[i];
        if (member->child == NULL && member->due_ns <= clock_now_ns())
            start_member(member, children);
        if (member->child == NULL)
            next_ns = MIN(next_ns, member->due_ns);
    }
    return next_ns;
}

bool worker_set_is_ready(const struct worker_set *set)
{
    for (unsigned i = 0; i < set->size; i++)
        if (set->members[i].child == NULL || set->members[i].child->state != CHILD_READY)
            return false;
    return true;
}

void worker_set_serve(struct worker_set *set)
{
    set->serving = true;
    for (unsigned i = 0; i < set->size; i++)
        child_serve(set->members[i].child);
}

static void tell_serving(const struct worker_set *set, enum message_kind kind, const char *text)
{
    for (unsigned i = 0; i < set->size; i++) {
        const struct child *child = set->members[i].child;
        if (child != NULL && child->state == CHILD_SERVING)
            channel_send(child->channel, kind, text);
    }
}

const struct child *worker_set_find_serving(const struct worker_set *set)
{
    for (unsigned i = 0; i < set->size; i++) {
        const struct child *child = set->members[i].child;
        if (child != NULL && child->state == CHILD_SERVING)
            return child;
    }
    return NULL;
}

void worker_set_close_listeners(const struct worker_set *set, const struct listeners *kept)
{
    const struct listeners *own = &set->generation->listeners;
    char text[ADDRESS_TEXT_SIZE];

    for (size_t i = 0; i < own->count; i++)
        if (listeners_find(kept, &own->items[i]) == NULL)
            tell_serving(set, MESSAGE_CLOSE_LISTENER, address_key(&own->items[i].bound, text));
}

void worker_set_shut_down(struct worker_set *set, enum message_kind command)
{
    for (unsigned i = 0; i < set->size; i++)
        if (set->members[i].child != NULL)
            child_shut_down(set->members[i].child, command, set->generation->config);
    set->size = 0;
    change_clear(&set->changes);
}

/* ---- The master's part in a live change: see server/admin/live.h ---- */

/* After the sum could not be sent. */
#define RETRY_NS (100 * NS_PER_MS)

static int commit(struct stats *stats, struct change *sum, struct change *call, struct error *error)
{
    struct error words = change_describe(call);

    if (!change_commit(sum, call))
        return error_set(error, "is out of memory");
    history_note(stats, HISTORY_CONTROL, 0, words.text);
    return 0;
}

/* Adds a member's MESSAGE_PROPOSE to the sum. After a failure, that worker should be replaced. */
static int take_proposal(struct stats *stats, struct child *child, const struct message *message,
                         struct error *error)
{
    struct change *sum = &child->member->set->changes;
    struct change change = {0};

    if (child->has_lost_proposal)
        return 0;

    int result = channel_read_change(message, &change, error);
    if (result == 0 && change_is_outdated(sum, &change))
        channel_send_number(child->channel, MESSAGE_OUTDATED, child->proposals + 1);
    else if (result == 0)
        result = commit(stats, sum, &change, error);
    change_clear(&change);
    if (result != 0) {
        child->has_lost_proposal = true;
        return error_set(error, "has lost a call to /control, as the master %s", error->text);
    }
    child->proposals++;
    child->awaited_version = sum->version;
    return 0;
}

/* One at a time, so that a stopped worker's channel cannot fill. False on failure. */
static bool send_sum(struct child *child, const struct change *sum)
{
    static struct report_limit limit;
    struct error error;

    if (child->sent_version == sum->version || child->sent_version != child->adopted_version)
        return true;
    if (channel_send_change(child->channel, MESSAGE_ADOPT, sum, &error) != 0) {
        report_limited(&limit, TPOOL_LOG_WARN, "worker %d: %s", (int)child->pid, error.text);
        return false;
    }
    child->sent_version = sum->version;
    return true;
}

static void settle(struct child *child, uint64_t common_version)
{
    if (child->awaited_version == 0 || child->awaited_version > common_version)
        return;
    channel_send_number(child->channel, MESSAGE_SETTLED, child->proposals);
    child->awaited_version = 0;
}

uint64_t worker_set_spread_changes(struct worker_set *set)
{
    uint64_t common_version = set->changes.version;
    uint64_t due_ns = CHILD_NO_DEADLINE;

    for (unsigned i = 0; i < set->size && set->changes.version > 0; i++) {
        struct child *child = set->members[i].child;
        if (child == NULL || child->state == CHILD_STARTING || child->channel < 0)
            continue;

        if (!send_sum(child, &set->changes))
            due_ns = clock_now_ns() + RETRY_NS;

        /* A worker that starts late first reads a sum that has every change so far. */
        if (child->state == CHILD_READY && child->sent_version == set->changes.version)
            child_serve(child);
        common_version = MIN(common_version, child->adopted_version);
    }
    for (unsigned i = 0; i < set->size; i++)
        if (set->members[i].child != NULL)
            settle(set->members[i].child, common_version);
    return due_ns;
}

/* ---- What a worker says, and its end ---- */

static void mark_ready(struct child *child)
{
    child->state = CHILD_READY;
    child->deadline_ns = CHILD_NO_DEADLINE;
    if (child->member->set->serving && child->member->set->changes.version == 0)
        child_serve(child); /* otherwise worker_set_spread_changes does */
}

static void want_replacement(const struct children *children, struct child *child, const char *why)
{
    if (child->asked_ns != 0)
        return;
    child->asked_ns = clock_now_ns();
    history_note(children->stats, HISTORY_REPLACE, child->pid, why);
    report(TPOOL_LOG_WARN, "worker %d %s; replacing it%s", (int)child->pid, why,
           too_many_drain(child->member->set, children) ? " once an earlier one has drained" : "");
}

void worker_set_receive(const struct children *children, struct child *child)
{
    struct message message;
    struct error error;

    while (child->channel >= 0 &&
           channel_receive(child->channel, &message, false) != MESSAGE_NONE) {
        if (message.kind == MESSAGE_READY && child->state == CHILD_STARTING) {
            mark_ready(child);
        } else if (message.kind == MESSAGE_FAILED) {
            error_set(&child->cause, "%s", message.text);
        } else if (message.kind == MESSAGE_REPLACE && child->state == CHILD_SERVING) {
            want_replacement(children, child, message.text);
        } else if (message.kind == MESSAGE_PROPOSE && child->state == CHILD_SERVING) {
            if (take_proposal(children->stats, child, &message, &error) != 0)
                want_replacement(children, child, error.text);
        } else if (message.kind == MESSAGE_ADOPTED) {
            child->adopted_version = child->sent_version;
        } else if (message.kind == MESSAGE_CLOSED) {
            close(child->channel);
            child->channel = -1;
        }
        if (message.fd >= 0)
            close(message.fd);
    }
}

void worker_set_handle_exit(struct child *child)
{
    struct member *member = child->member;

    if (child->state == CHILD_SERVING && clock_now_ns() - child->since_ns >= STABLE_NS)
        member->failures = 0;
    member->child = NULL;
    record_failure(member, &child->cause);
}
