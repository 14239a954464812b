/* A model of the pool's sleeping, waking, retiring, resizing and closing. Each inline has the name of the
 * function in pool/ that it mirrors, less its prefix, and each atomic access is one step.
 *
 * A client adds TASKS tasks, blocking while the pool is full, may wait for them, and destroys the
 * pool. A lost wake-up leaves somebody asleep for good, which Spin reports as an invalid end state.
 * Left out: the ring's slots, groups, and the clock that times a retried start.
 * Memory is sequentially consistent, as it is in the code where threads sleep and wake.
 *
 *   -DBARRIER      every task waits for all the others, so each needs a thread of its own
 *   -DBRIEF        the first and last tasks are brief, and those between wait for the last
 *   -DSTARTS_FAIL  the system or the start hook may refuse a later thread
 *   -DRESIZE       somebody shrinks the pool to one thread and, with BARRIER, restores it
 *   -DWITHDRAW     the client withdraws its second task, and each task waits until two have started
 *   -DNO_...       removes one safeguard, to show that the model can find the fault */

#define NOBODY_WAITS 255
#define NONE_BRIEF 255
#define NO_HOLE 255
#ifdef BRIEF
#define is_brief(number) (number == 0 || number == TASKS - 1)
#else
#define is_brief(number) false
#endif
#define queue_length (tail - head)
#define queue_waiting (tail - head - (hole != NO_HOLE))
#define accepted (tail - renumbered)
#define is_full (tail - done >= max_threads + QUEUE)
#define done_for_room (tail - max_threads - QUEUE + 1)

mtype = { ASLEEP, WOKEN, SUMMONED };

byte tail, head, done, dropped, finished;
bool searching, locked, destroying;
byte notify_at = NOBODY_WAITS;
byte brief_from = NONE_BRIEF;
byte starting, ready, alive;
byte max_threads = THREADS;
bool has_surplus, is_resized;
byte hole = NO_HOLE, renumbered, started;

/* A thread is a process, and takes the next place in `state` that is not in use. */
bool launched[THREADS];
mtype state[THREADS];
byte sleepers[THREADS], sleeper_count;

/* The client, when it is blocked: the `done` that it needs. */
byte client_needs = NOBODY_WAITS;
bool client_needs_room;

inline lock() { atomic { !locked -> locked = true } }
inline unlock() { locked = false }

inline remove_sleeper(who)
{
    d_step {
        for (i : 1 .. sleeper_count - 1) {
            if
            :: sleepers[i - 1] == who -> sleepers[i - 1] = sleepers[i]; sleepers[i] = who
            :: else
            fi
        }
        sleeper_count--;
        sleepers[sleeper_count] = 0;
        i = 0
    }
}

inline wake_all_sleepers()
{
    do
    :: d_step {
           sleeper_count > 0 ->
           sleeper_count--;
           state[sleepers[sleeper_count]] = WOKEN;
           sleepers[sleeper_count] = 0
       }
    :: else -> break
    od
}

/* threads.c */
#define threads_note_surplus() has_surplus = (ready > max_threads)

inline threads_start_one()
{
    d_step {
        do
        :: launched[i] -> i++
        :: else -> break
        od;
        launched[i] = true;
        starting++;
        alive++;
        i = 0
    }
}

inline threads_summon_and_unlock()
{
    if
    :: !searching && queue_waiting > 0 &&
       (sleeper_count > 0 || alive < max_threads && queue_waiting > starting) ->
        if
        :: atomic { !searching -> searching = true };
            if
            :: d_step {
                   sleeper_count > 0 ->
                   sleeper_count--;
                   state[sleepers[sleeper_count]] = SUMMONED;
                   sleepers[sleeper_count] = 0
               }
            :: sleeper_count == 0 -> threads_start_one()
#ifdef STARTS_FAIL
            :: sleeper_count == 0 -> searching = false
#endif
            fi
        :: searching
        fi
    :: else
    fi;
    unlock()
}

/* progress.c */
inline progress_notify()
{
    do
    :: if
       :: done >= client_needs -> client_needs = NOBODY_WAITS
       :: else
       fi;
       notify_at = client_needs;
       if
#ifndef NO_NOTIFY_RECHECK
       :: done >= notify_at
#endif
       :: else -> break
       fi
    od
}

inline await_notice(needed)
{
    client_needs = needed;
    progress_notify();
    unlock();
    client_needs == NOBODY_WAITS;
    lock()
}

inline progress_finish_task()
{
    d_step { done++; seen = done };
    if
    :: seen >= notify_at -> lock(); progress_notify(); unlock()
    :: else
    fi;
    seen = 0
}

/* run.c */
inline drop_token()
{
    if
    :: has_token -> d_step { has_token = false; searching = false }
    :: else
    fi
}

inline run_pass_token()
{
    if
    :: has_token ->
        drop_token();
        if
        :: task > brief_from /* only_brief_tasks_wait */
        :: else ->
            if
#ifndef NO_CHAIN
            :: queue_length > 0 -> lock(); threads_summon_and_unlock()
#endif
            :: else
            fi
        fi
    :: else
    fi
}

inline note_task()
{
#ifdef BRIEF
    task = head
#elif defined(WITHDRAW)
    started++
#else
    skip
#endif
}

inline take()
{
    do
    :: atomic { queue_length > 0 && head != hole -> head++; note_task() }; goto run_task
#ifdef WITHDRAW
    :: head == hole ->
        lock();
        if
        :: d_step { head == hole -> head++; hole = NO_HOLE }
        :: else
        fi;
        unlock()
#endif
    :: else -> break
    od
}

inline spin()
{
    if
    :: has_token -> take()
    :: atomic { !searching -> searching = true; has_token = true }; take()
    :: skip /* one CPU, or the token is taken */
    fi
}

inline leave()
{
    d_step { ready--; threads_note_surplus() };
    assert(ready > 0 || destroying);
    threads_summon_and_unlock();
    goto departing
}

inline end_idle_time()
{
    lock();
    if
    :: state[self] == ASLEEP ->
        remove_sleeper(self);
        if
#ifdef NO_MINIMUM
        :: queue_waiting == 0 -> leave()
#else
        :: ready > 1 && queue_waiting == 0 -> leave()
#endif
        :: else
        fi
    :: else
    fi;
    unlock()
}

/* Here any sleeper may have the timer, and in the pool only the oldest. A timer may be so long that
 * it never fires, and so cannot hide a lost wake-up. */
inline sleep_until_needed()
{
    d_step { state[self] = ASLEEP; sleepers[sleeper_count] = self; sleeper_count++ };
    if
    :: ready + starting > 1 -> unlock(); end_idle_time()
    :: unlock(); state[self] != ASLEEP
    fi;
    d_step { has_token = (state[self] == SUMMONED); state[self] = 0 }
}

inline park()
{
    lock();
    if
#ifndef NO_RECHECK
    :: ready <= max_threads && queue_waiting > 0 -> unlock()
#endif
    :: else ->
        drop_token();
        if
        :: ready > max_threads || destroying -> leave()
        :: else -> sleep_until_needed()
        fi
    fi
}

/* life.c */
inline enlist()
{
    run_pass_token();
    lock();
    starting--;
    if
    :: d_step { ready++; threads_note_surplus() }; unlock()
#ifdef STARTS_FAIL
    :: tail > 0 -> unlock(); goto departing
#endif
    fi
}

inline depart()
{
    lock();
    d_step { alive--; launched[self] = false; state[self] = 0 };
#ifdef NO_DEPARTING_SUMMONS
    unlock()
#else
    threads_summon_and_unlock()
#endif
}

proctype thread_main(byte self)
{
    bool has_token;
    byte i, seen;
    byte task; /* one more than its task's number; 0 while it has none */

end_not_started:
    atomic { launched[self] -> has_token = true };
    enlist();
run_tasks:
    if
    :: has_surplus
    :: else -> take(); spin()
    fi;
    park();
    goto run_tasks;
run_task:
    run_pass_token();
#ifdef BARRIER
    head == TASKS;
#endif
#ifdef BRIEF
    is_brief(task - 1) || head == TASKS;
#endif
#ifdef WITHDRAW
    started >= 2;
#endif
    d_step { finished++; task = 0 };
    progress_finish_task();
    goto run_tasks;
departing:
    depart();
    goto end_not_started
}

/* add.c */
inline compact()
{
    d_step { renumbered = queue_waiting; head = tail; hole = NO_HOLE };
    tail = tail + renumbered;
    done = done + renumbered
}

inline add_some()
{
    lock();
    do
    :: is_full -> client_needs_room = true; await_notice(done_for_room); client_needs_room = false
    :: else -> break
    od;
#ifdef WITHDRAW
    if
    :: hole != NO_HOLE -> compact()
    :: skip
    fi;
#endif
    if
    :: is_brief(tail) && brief_from == NONE_BRIEF -> brief_from = tail
#ifndef NO_BRIEF_RESET
    :: !is_brief(tail) && brief_from != NONE_BRIEF -> brief_from = NONE_BRIEF
#endif
    :: else
    fi;
    tail++;
    threads_summon_and_unlock()
}

/* take_back.c */
inline withdraw_newest()
{
    lock();
    if
    :: d_step { head < tail - 1 -> hole = tail - 1; dropped++ }
    :: d_step { head == tail - 1 -> head++; dropped++ }
    :: else
    fi;
    done = done + dropped;
    unlock()
}

/* pool.c */
inline resize(threads)
{
    lock();
    d_step { max_threads = threads; threads_note_surplus() };
    if
#ifndef NO_SURPLUS_WAKE
    :: has_surplus -> wake_all_sleepers()
#endif
    :: else
    fi;
    if
    :: client_needs_room && client_needs != NOBODY_WAITS ->
        client_needs = (is_full -> done_for_room : 0);
        progress_notify()
    :: else
    fi;
    threads_summon_and_unlock()
}

proctype resizer()
{
    byte i;

    resize(1);
#ifdef BARRIER
    resize(THREADS);
#endif
    is_resized = true
}

inline begin_destroy()
{
    lock();
    if
    :: skip
#if !defined(BARRIER) && !defined(BRIEF) && !defined(WITHDRAW)
    :: d_step { dropped = queue_length; head = tail }; done = done + dropped
#endif
    fi;
    destroying = true;
    wake_all_sleepers();
    unlock()
}

init
{
    byte i;

    atomic {
        do
        :: alive < THREADS -> run thread_main(alive); threads_start_one()
        :: else -> break
        od
    };
    starting == 0;
#ifdef RESIZE
    run resizer();
#endif

    do
    :: accepted < TASKS ->
        add_some();
#ifdef WITHDRAW
        if
        :: accepted == 2 -> withdraw_newest()
        :: else
        fi
#endif
    :: else -> break
    od;
    if
    :: lock(); await_notice(tail); unlock(); assert(finished + dropped == TASKS) /* tpool_wait */
    :: skip
    fi;
#ifdef RESIZE
    is_resized && ready <= max_threads; /* surplus threads leave of their own accord */
#endif

    begin_destroy();
    alive == 0;
    assert(finished + dropped == TASKS)
}
