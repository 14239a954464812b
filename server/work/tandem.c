#include "server/work/tandem.h"

#include <sched.h>
#include <string.h>

#include "server/base/macros.h"

static void set_end(struct tandem *tandem, uint64_t until_ns)
{
    atomic_store_explicit(&tandem->until_ns, until_ns, memory_order_relaxed);
}

static void end(struct tandem *tandem)
{
    tandem->batches = 0;
    set_end(tandem, 0);
}

void tandem_note_batch(struct tandem *tandem, size_t count, bool is_brief, uint64_t now_ns)
{
    bool was_on = tandem_is_on(tandem);
    bool is_prompt = was_on || now_ns - tandem->last_work_ns <= TANDEM_PAUSE_NS;

    if (!is_brief || !is_prompt || count > TANDEM_ITEMS || now_ns < tandem->rest_until_ns) {
        end(tandem);
        if (was_on)
            sched_yield();
    } else if (was_on || ++tandem->batches == TANDEM_BATCHES) {
        atomic_store_explicit(&tandem->cpu, sched_getcpu(), memory_order_relaxed);
        set_end(tandem, now_ns + TANDEM_SLOW_NS);
    }
}

void tandem_note_yield(struct tandem *tandem, uint64_t began_ns, uint64_t ended_ns)
{
    uint64_t took_ns = ended_ns - began_ns;

    if (took_ns > TANDEM_SLOW_NS) {
        uint64_t rest_ns = MIN(took_ns * TANDEM_REST_FACTOR, TANDEM_MAX_REST_NS);

        /* A single one may be an interrupt, or the host of a virtual machine. */
        if (began_ns < tandem->wary_until_ns)
            tandem->rest_until_ns = ended_ns + rest_ns;
        tandem->wary_until_ns = MAX(tandem->rest_until_ns, ended_ns) + rest_ns / 4;
        end(tandem);
    } else if (ended_ns > atomic_load_explicit(&tandem->until_ns, memory_order_relaxed)) {
        end(tandem);
    }
}

void tandem_yield(struct tandem *tandem)
{
    if (!tandem_is_on(tandem))
        return;

    uint64_t began_ns = clock_now_ns();
    sched_yield();
    uint64_t ended_ns = clock_now_ns();
    tandem_note_yield(tandem, began_ns, ended_ns);
    if (!tandem_is_on(tandem) && ended_ns - began_ns <= TANDEM_SLOW_NS)
        sched_yield();
}

void tandem_note_work(struct tandem *tandem, uint64_t now_ns)
{
    tandem->last_work_ns = now_ns;
    if (tandem_is_on(tandem))
        set_end(tandem, now_ns + TANDEM_PAUSE_NS);
}

/* Linux remembers the CPUs that a thread asked for, and keeps it to them if its cpuset grows. So it
 * asks for all, and for `own` only if that is fewer. */
static bool restore_cpus(const cpu_set_t *own)
{
    cpu_set_t all;

    memset(&all, 0xff, sizeof(all));
    if (sched_setaffinity(0, sizeof(all), &all) == 0 &&
        sched_getaffinity(0, sizeof(all), &all) == 0 && CPU_EQUAL(&all, own))
        return true;
    return sched_setaffinity(0, sizeof(*own), own) == 0;
}

/* The thread gets its own CPUs back at once, as a handler's children would inherit the one. It
 * stays where it is all the same, since the system seldom moves a thread that does not sleep. */
static bool move_to(int cpu)
{
    cpu_set_t own;
    cpu_set_t one = {0};

    if (sched_getaffinity(0, sizeof(own), &own) != 0 || !CPU_ISSET(cpu, &own))
        return false;
    CPU_SET(cpu, &one);
    return sched_setaffinity(0, sizeof(one), &one) == 0 && restore_cpus(&own);
}

bool tandem_follow(struct tandem *tandem)
{
    uint64_t until_ns = atomic_load_explicit(&tandem->until_ns, memory_order_relaxed);
    int cpu = atomic_load_explicit(&tandem->cpu, memory_order_relaxed);

    if (until_ns == 0 || clock_now_ns() > until_ns)
        return false;
    if (sched_getcpu() != cpu)
        return move_to(cpu);
    sched_yield();
    return true;
}
