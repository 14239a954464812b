#include "server/work/bound.h"

#include "server/base/clock.h"
#include "server/base/macros.h"

/* The part of the threads' time that may be wasted. */
#define TOLERATED 0.075

/* The wasted runs that show that more is. Half as many will do if they were slow to gather, as they
 * took a second of every thread's time. */
#define EVIDENCE 8

/* The part of the longest useful queue that is kept, which leaves room for chance. */
#define KEPT (2.0 / 3)

/* In stays. A trial of a larger bound that fails wastes a run or two on each thread, so the first
 * comes long after a cut. Its result is known soon, and the next need wait only for that. */
#define FIRST_TRIAL 24
#define NEXT_TRIAL 3

void bound_forget(struct bound *bound)
{
    bound->learned = 0;
    bound->wait_ns = 0;
    bound->waste.runs = 0;
}

static void change(struct bound *bound, size_t learned, unsigned trial, uint64_t now_ns)
{
    bound->learned = learned;
    bound->changed_ns = bound->needed_ns = now_ns;
    bound->trial_ns = now_ns + trial * bound->stay_ns;
    bound->waste.runs = 0;
}

/* A wait that is slight beside the stay is not why a client left, as from a long download. */
static bool is_wasted(struct departure run, size_t items)
{
    uint64_t stay_ns = run.left_ns - run.arrived_ns;

    if (run.busy_cpus != 0)
        return items > run.busy_cpus && run.waited_ns + run.thread_ns >= stay_ns / EVIDENCE;
    return stay_ns > run.thread_ns && run.waited_ns >= stay_ns / EVIDENCE;
}

/* The sums start anew when useful work has made up for them, or when they are old news. */
static void add_waste(struct bound *bound, struct departure run, uint64_t now_ns)
{
    struct waste *waste = &bound->waste;
    uint64_t stay_ns = run.left_ns - run.arrived_ns;

    waste->excess_ns -= TOLERATED * (double)(bound->busy_ns - waste->busy_ns);
    if (waste->runs == 0 || waste->excess_ns <= 0 ||
        run.left_ns > waste->last_left_ns + 2 * MAX(stay_ns, run.thread_ns))
        *waste = (struct waste){.first_left_ns = run.left_ns};

    waste->runs++;
    waste->needs_queue = run.busy_cpus == 0;
    waste->thread_ns += (double)run.thread_ns;
    waste->excess_ns += (double)run.thread_ns;
    waste->stay_ns += (double)stay_ns;
    waste->bearable_ns += (double)(run.busy_cpus != 0 ? stay_ns : stay_ns - run.thread_ns);
    waste->life_ns += (double)(now_ns - run.arrived_ns);
    waste->finished += (double)(bound->finished - run.finished_before);
    waste->busy_ns = bound->busy_ns;
    waste->first_left_ns = MIN(waste->first_left_ns, run.left_ns);
    waste->last_left_ns = MAX(waste->last_left_ns, run.left_ns);
}

/* Clients that all leave at one moment have not given up: their load test has ended. */
static bool is_convincing(const struct waste *waste, size_t floor)
{
    double spread_ns = (double)(waste->last_left_ns - waste->first_left_ns);
    unsigned needed = waste->excess_ns >= (double)(floor * NS_PER_S) ? EVIDENCE / 2 : EVIDENCE;

    return waste->runs >= needed &&
           waste->excess_ns * waste->runs >= (needed - 1) * waste->thread_ns &&
           spread_ns * waste->runs >= waste->stay_ns / EVIDENCE;
}

/* Runs that stretch each other can all outlast their clients before one has ended. The rate then
 * says nothing, so a short queue is tried, which the next cut shortens if it must. */
static double longest_useful_queue(const struct waste *waste, size_t busy_cpus)
{
    double finishable = waste->finished / waste->life_ns * waste->bearable_ns / waste->runs;

    return MAX(finishable - (double)busy_cpus, 2 * (double)busy_cpus / KEPT);
}

bool bound_note_departure(struct bound *bound, struct departure run, size_t items, uint64_t now_ns)
{
    const struct waste *waste = &bound->waste;

    /* A request that came under an earlier bound says nothing about this one. */
    if (run.arrived_ns < bound->changed_ns || !is_wasted(run, items))
        return false;
    add_waste(bound, run, now_ns);

    size_t limit = bound_limit(bound);
    size_t floor = MIN(MIN(run.busy_cpus != 0 ? run.busy_cpus : SIZE_MAX, bound->threads), limit);
    if (!is_convincing(waste, floor))
        return false;

    double queue = MIN(longest_useful_queue(waste, run.busy_cpus), (double)(limit - floor));

    bound->floor = floor;
    bound->stay_ns = (uint64_t)(waste->stay_ns / waste->runs);
    bound->wait_ns = (uint64_t)(KEPT * waste->bearable_ns / waste->runs);
    change(bound, floor + (size_t)(KEPT * queue), FIRST_TRIAL, now_ns);
    return true;
}

void bound_review(struct bound *bound, size_t items, uint64_t now_ns)
{
    bool is_trial_due = now_ns >= bound->trial_ns;

    if (items > bound->floor + (bound->learned - bound->floor) / 4 || items >= bound->learned)
        bound->needed_ns = now_ns;
    if (now_ns - bound->needed_ns >= bound->stay_ns ||
        (is_trial_due && 2 * bound->learned >= bound->most)) {
        bound_forget(bound);
    } else if (is_trial_due) {
        bound->wait_ns *= 2;
        change(bound, 2 * bound->learned, NEXT_TRIAL, now_ns);
    }
}
