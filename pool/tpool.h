/* libtpool: a bounded thread pool whose idle threads retire.
 *
 * A pool holds at most threads + queue tasks, running and waiting together; it is then full.
 * Waiting tasks start in the order they were accepted. Its threads block every signal but those
 * that a fault raises.
 *
 * Any thread may make any call, unless its comment says otherwise. Failure is NULL or -1 with errno
 * set; a NULL pool or routine is EINVAL. Timeouts follow the monotonic clock, and signals do not
 * cut them short. No call is a cancellation point or safe in a signal handler, and a pool does not
 * survive fork(): in the child, every call on it is ESRCH. */
#ifndef TPOOL_H
#define TPOOL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What tpool_add_work() does when the pool is full. */
#define TPOOL_BLOCK 0
#define TPOOL_REJECT 1

/* A timeout that never passes. */
#define TPOOL_FOREVER (-1)

typedef struct tpool tpool_t;
typedef struct tpool_group tpool_group_t;

/* A routine must return: it may not exit its thread, jump out or throw. */
typedef struct tpool_task {
    void (*routine)(void *arg);
    void *arg;
} tpool_task_t;

/* Start from TPOOL_OPTIONS_INIT and set what you need. Zero is each field's default, and new
 * fields only ever go at the end, so a program keeps working with a later library. */
typedef struct tpool_options {
    size_t size;       /* of this struct, as the caller was compiled */
    int threads;       /* the most threads, all started at once; 0: one for each usable CPU */
    int queue;         /* tasks that may wait while every thread is busy */
    int when_full;     /* TPOOL_BLOCK or TPOOL_REJECT */
    int min_threads;   /* idle threads retire down to this many; one always stays */
    int64_t idle_ms;   /* a thread idle for this long retires; 0: never */
    size_t stack_size; /* in bytes; 0: the system's default */
    const char *name;  /* of the threads, as ps shows it; copied, and cut to 15 bytes */

    /* Runs on each new thread before its first task. Returns 0, or nonzero with errno set to refuse
     * the thread: that fails tpool_create(), and later leaves the work to the others. A thread that
     * returns on demand has the CPU affinity and priority of whichever started it. */
    int (*thread_start)(void *context);
    /* Runs last on each thread that was not refused. Neither hook may call into the pool,
     * except for tpool_stats(). */
    void (*thread_stop)(void *context);
    /* Receives each task that tpool_destroy() or tpool_group_cancel() drops, on the thread that
     * called it, oldest first. Running tasks may not have ended yet, and the task is still its
     * group's, so this must not wait for that group or free it. */
    void (*drop)(tpool_task_t task, void *context);
    void *context;

    /* The rest are for an event loop. */

    /* Nonzero: an idle thread sleeps at once. That suits an adder that needs the CPU to handle
     * each result, as an event loop does. */
    size_t no_spin;

    /* Hears that the system refused a thread after creation, on whichever thread asked for it: one
     * of the pool's, or yours inside a call. It may call tpool_stats() and nothing else.
     *
     * While tasks wait, the pool tries a refused thread again every 20 ms. After the system's
     * refusal it has no thread to spare for a timer, so it tries only when someone adds or waits,
     * or a task starts. An event loop should set a timer from here, and call tpool_wait(pool, 0)
     * when it fires. */
    void (*thread_failed)(int error, void *context);

    /* Takes the place of the spin. One idle thread at a time calls it, and while it returns nonzero
     * that thread looks for a task again instead of sleeping, so an add has nobody to wake. It may
     * yield the CPU. It may not block or call into the pool, and must soon return 0. */
    int (*stay_awake)(void *context);
} tpool_options_t;

/* clang-format off */
#define TPOOL_OPTIONS_INIT \
    {sizeof(tpool_options_t), 0, 0, TPOOL_BLOCK, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, NULL, \
     NULL}
/* clang-format on */

typedef struct tpool_stats {
    size_t threads;           /* alive now */
    size_t running;           /* tasks that have started and not returned */
    size_t waiting;           /* tasks accepted and not started */
    size_t blocked;           /* callers waiting for room in an add */
    size_t max_threads;       /* as created, or last resized */
    size_t queue;             /* likewise */
    uint64_t accepted;        /* this and the rest are totals since creation */
    uint64_t completed;       /* tasks that have returned */
    uint64_t rejected;        /* tasks refused for want of room */
    uint64_t taken_back;      /* withdrawn and cancelled ones included */
    uint64_t threads_started; /* the first ones included */
    uint64_t threads_retired; /* for idleness, or after a resize */
    uint64_t start_failures;  /* threads that the system or the start hook refused */
    uint64_t reserved[8];
} tpool_stats_t;

/* ---- The classic three ---- */

/* Returns a pool with every thread created; none ever retires. It needs at least one thread, and
 * a queue of 0 is valid. Errors: EINVAL, ENOMEM, EAGAIN (a thread could not be started). */
tpool_t *tpool_init(int num_worker_threads, int max_queue_size, int do_not_block_when_full);

/* Queues routine(arg). Returns 0, and the pool owns the task; or -1, and arg is still the
 * caller's: EAGAIN (full, under TPOOL_REJECT), ESHUTDOWN or ENOMEM.
 *
 * Under TPOOL_BLOCK it waits for room. A task that adds to its own full pool cannot wait, so it
 * runs the new task at once, on the calling thread; more than 64 deep, that is EDEADLK. */
int tpool_add_work(tpool_t *pool, void (*routine)(void *), void *arg);

/* Shuts the pool down, joins every thread and frees it. With `finish` nonzero every accepted task
 * runs first; with 0, running tasks end and waiting ones go to the drop callback.
 *
 * It may overlap only adds and waits that are already blocked, and calls made by the pool's
 * tasks. From one of those tasks it is EDEADLK, and changes nothing. */
int tpool_destroy(tpool_t *pool, int finish);

/* ---- Options, other ways to add, and control ---- */

/* Returns a pool with every thread created and every start hook run. Errors are those of
 * tpool_init(), or the errno of a start hook that failed (ECANCELED if it set none). */
tpool_t *tpool_create(const tpool_options_t *options);

/* As tpool_add_work(), but whatever the pool's mode it never waits: full is EAGAIN. */
int tpool_try_add(tpool_t *pool, void (*routine)(void *), void *arg);

/* As tpool_add_work() under TPOOL_BLOCK, but gives up with ETIMEDOUT after timeout_ms. */
int tpool_timed_add(tpool_t *pool, void (*routine)(void *), void *arg, int64_t timeout_ms);

/* Accepts as many of the first tasks as fit, with one lock and one wake-up, and never waits.
 * Returns how many; if that is less than count, errno is as for tpool_try_add(). */
size_t tpool_try_add_batch(tpool_t *pool, const tpool_task_t *tasks, size_t count);

/* As tpool_try_add_batch(), but a full pool is treated as by tpool_add_work(). */
size_t tpool_add_batch(tpool_t *pool, const tpool_task_t *tasks, size_t count);

/* Waits until no task is running or waiting, for at most timeout_ms or TPOOL_FOREVER.
 * Errors: ETIMEDOUT; EDEADLK from one of the pool's tasks. */
int tpool_wait(tpool_t *pool, int64_t timeout_ms);

/* Sets the most threads and the queue's length, at once and without waiting. New threads start on
 * demand; surplus ones leave as their tasks return. Nothing accepted is dropped.
 * Errors: EINVAL, ESHUTDOWN. */
int tpool_resize(tpool_t *pool, int threads, int queue);

/* Makes every add fail with ESHUTDOWN from now on, blocked ones too. Accepted tasks still run.
 * It neither waits nor frees, so any thread may race it. */
int tpool_shutdown(tpool_t *pool);

/* Fills *stats. It takes the adders' lock for a moment, and makes no system call of its own. */
int tpool_stats(tpool_t *pool, tpool_stats_t *stats);

/* ---- Groups: sets of a pool's tasks, to wait for or cancel together ---- */

/* Returns an empty group, or fails with ENOMEM. If a task of another of this pool's groups makes
 * it, it is below that group and all that are above it, and shares their cancel, past or future. */
tpool_group_t *tpool_group_new(tpool_t *pool);

/* As tpool_add_work(), and the task is the group's until it returns, or is dropped or taken back.
 * After a cancel it is ECANCELED. */
int tpool_group_add(tpool_group_t *group, void (*routine)(void *), void *arg);

/* Waits until the group has no task, for at most timeout_ms or TPOOL_FOREVER; it may then be used
 * again. One of the pool's tasks may call this: it runs the group's waiting tasks itself, ahead of
 * their turn, and looks at the timeout only between them.
 * Errors: ETIMEDOUT; EDEADLK from one of the group's own tasks. */
int tpool_group_wait(tpool_group_t *group, int64_t timeout_ms);

/* Hands the group's waiting tasks to the drop callback, and makes every add to it fail from now
 * on, blocked ones too; and the same for every group below it. Running tasks go on, and a wait
 * still returns 0 once they have ended. With ENOMEM adds fail, but nothing was dropped. */
int tpool_group_cancel(tpool_group_t *group);

/* Waits for the group and frees it, before or after the pool's destroy. It may overlap only calls
 * made by the group's tasks. From one of those it returns at once, and the last of them frees it.
 * NULL is allowed. */
void tpool_group_free(tpool_group_t *group);

/* ---- For an event loop, which may not wait, and takes back work that is no longer wanted ---- */

/* As tpool_try_add_batch(), for tasks that never wait and take less time than a wake-up. The one
 * thread that is woken may run them all in turn, and leave the others asleep. */
size_t tpool_try_add_brief(tpool_t *pool, const tpool_task_t *tasks, size_t count);

/* Takes back the promise of tpool_try_add_brief() for the tasks that still wait, so that each gets
 * a thread if one is idle. Call it when a task that seemed brief has not returned. */
int tpool_spread(tpool_t *pool);

/* Removes the oldest waiting task, which frees its place, and stores it in *task. It is the
 * caller's again and will not run. ENOENT if no task waits. */
int tpool_take_back(tpool_t *pool, tpool_task_t *task);

/* Removes the oldest waiting task only if its argument is `arg`; otherwise ENOENT. */
int tpool_take_back_if(tpool_t *pool, const void *arg);

/* Removes the oldest waiting task whose argument is `arg`, wherever it stands, which frees its
 * place; the others keep their order. ENOENT if no such task waits. The search takes time in
 * proportion to the number of tasks ahead of it. */
int tpool_withdraw(tpool_t *pool, const void *arg);

#ifdef __cplusplus
}
#endif

#endif
