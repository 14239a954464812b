#include "server/work/patience.h"

#include <stdlib.h>

#include "server/base/clock.h"
#include "server/base/macros.h"

#define MIN_LIMIT_NS NS_PER_MS
#define MAX_LIMIT_NS (3600 * NS_PER_S)
#define MAX_CALM_NS NS_PER_S

static void set_limit(struct patience *patience, uint64_t limit_ns, uint64_t now_ns)
{
    patience->limit_ns = limit_ns;
    patience->set_at_ns = now_ns;
    patience->runs = 0;
    patience->score = 0;
}

static int compare(const void *one, const void *other)
{
    uint64_t a = *(const uint64_t *)one;
    uint64_t b = *(const uint64_t *)other;

    return (a > b) - (a < b);
}

static void note_waste(struct patience *patience, uint64_t wait_ns, uint64_t run_ns,
                       uint64_t now_ns)
{
    patience->waits_ns[patience->wasted++ % PATIENCE_EVIDENCE] = wait_ns;
    patience->score += PATIENCE_WEIGHT;
    if (patience->score < PATIENCE_WEIGHT * PATIENCE_EVIDENCE)
        return;

    qsort(patience->waits_ns, PATIENCE_EVIDENCE, sizeof(uint64_t), compare);
    set_limit(patience, MAX(patience->waits_ns[PATIENCE_EVIDENCE / 2] / 3 * 2, MIN_LIMIT_NS),
              now_ns);
    patience->calm_ns = MIN(2 * run_ns, MAX_CALM_NS);
}

void patience_note_run(struct patience *patience, struct patience_run run, uint64_t now_ns)
{
    uint64_t run_ns = now_ns - run.started_ns;

    /* A run that began under an earlier limit says nothing about this one. */
    if (run.started_ns < patience->set_at_ns)
        return;

    patience->runs++;
    if (run.left_ns > run.queued_ns + run_ns)
        note_waste(patience, run.left_ns - run.queued_ns - run_ns, run_ns, now_ns);
    else if (patience->score > 0)
        patience->score--;
}

static bool is_due_for_trial(const struct patience *patience, size_t threads, uint64_t now_ns)
{
    return patience->limit_ns != 0 && patience->score == 0 &&
           now_ns - patience->set_at_ns >= PATIENCE_TRIAL_NS &&
           patience->runs >= PATIENCE_TRIAL_RUNS * threads;
}

void patience_note_load(struct patience *patience, size_t items, size_t threads, uint64_t now_ns)
{
    /* Refusals can leave a thread free for a moment while the overload lasts. */
    if (patience->free_since_ns != 0 && now_ns - patience->free_since_ns >= patience->calm_ns) {
        *patience = (struct patience){0};
        return;
    }

    if (items >= threads)
        patience->free_since_ns = 0;
    else if (patience->limit_ns == 0)
        patience->score = 0;
    else if (patience->free_since_ns == 0)
        patience->free_since_ns = now_ns;

    if (is_due_for_trial(patience, threads, now_ns))
        set_limit(patience, MIN(2 * patience->limit_ns, MAX_LIMIT_NS), now_ns);
}
