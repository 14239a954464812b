#include "server/process/keeper.h"

#include "server/base/clock.h"
#include "server/base/report.h"

#define RETRY_NS (100 * NS_PER_MS)

int keeper_take_proposal(struct child *child, const struct message *message, struct error *error)
{
    struct change *sum = &child->member->set->changes;
    struct change change = {0};

    if (child->has_lost_proposal)
        return 0;
    if (channel_read_change(message, &change, error) != 0) {
        change_clear(&change);
        child->has_lost_proposal = true;
        return error_set(error, "has lost a call to /control, as the master %s", error->text);
    }
    change_commit(sum, &change);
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

uint64_t keeper_spread(struct worker_set *set)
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
