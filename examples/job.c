/* A background job that runs in one worker only: it notes a folder's free space in space.log there.
 *
 *     tpoold --handler job.so --set folder=/var/lib/tpoold --set every_ms=60000 -w 4
 *
 * Every worker starts a thread, and the one that holds the lock on job.lock runs the job. It lets
 * go when its worker drains, and the kernel lets go for it if it dies. The lock file's time says
 * when the last run ended, so the next holder keeps the schedule, and repeats a run that was cut.
 *
 * For a job of your own, replace run_job. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <tpoold.h>
#include <unistd.h>

/* How often a thread looks for the lock, a run that is due, and a drain. */
#define TICK_MS 50

static int folder = -1;
static int lock = -1;
static long long every_ms;
static pthread_t thread;
static atomic_bool is_stopping;
static tpoold_gauge_t *holders;

/* A worker can stop with no drain, as when the reload that started it fails. */
static bool must_end(tpoold_server_t *server)
{
    return is_stopping || tpoold_draining(server);
}

/* A stop waits for this, so a long job should look at must_end between its parts. */
static void run_job(void)
{
    struct statvfs disk;
    int log = openat(folder, "space.log", O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);

    if (log < 0 || fstatvfs(folder, &disk) != 0 ||
        dprintf(log, "time=%lld pid=%d free_bytes=%llu\n", (long long)time(NULL), (int)getpid(),
                (unsigned long long)disk.f_bavail * disk.f_frsize) < 0)
        tpoold_log(TPOOLD_ERROR, "job: cannot write space.log: %s", strerror(errno));
    if (log >= 0)
        close(log);
}

static long long ms_of(struct timespec time)
{
    return time.tv_sec * 1000LL + time.tv_nsec / 1000000;
}

/* The lock file is empty until the first run. A time ahead means that the clock was set back. */
static bool is_due(void)
{
    struct stat last;
    struct timespec now;

    if (fstat(lock, &last) != 0 || clock_gettime(CLOCK_REALTIME, &now) != 0)
        return false;
    return last.st_size == 0 || llabs(ms_of(now) - ms_of(last.st_mtim)) >= every_ms;
}

static void note_run(void)
{
    if (ftruncate(lock, 1) != 0 || futimens(lock, NULL) != 0)
        tpoold_log(TPOOLD_ERROR, "job: cannot update job.lock: %s", strerror(errno));
}

static void *take_turn(void *server)
{
    const struct timespec tick = {.tv_nsec = TICK_MS * 1000000L};
    bool is_holder = false;

    for (; !must_end(server); nanosleep(&tick, NULL)) {
        is_holder = is_holder || flock(lock, LOCK_EX | LOCK_NB) == 0;
        tpoold_gauge_set(holders, is_holder);
        if (is_holder && is_due()) {
            run_job();
            note_run();
        }
    }
    tpoold_gauge_set(holders, 0);
    flock(lock, LOCK_UN);
    return NULL;
}

/* With every signal blocked, so that the server's own do not interrupt the job's calls. */
static int start_thread(tpoold_server_t *server)
{
    sigset_t all;
    sigset_t before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&thread, NULL, take_turn, server);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error == 0 ? 0 : tpoold_fail("cannot start a thread: %s", strerror(error));
}

static void close_files(void)
{
    close(lock);
    close(folder);
}

/* A lock belongs to one opening of its file, so each worker must open that for itself. */
static int start(tpoold_server_t *server)
{
    const char *path = tpoold_setting(server, "folder");
    const char *every = tpoold_setting(server, "every_ms");
    char *rest = NULL;

    if (path == NULL || every == NULL || (every_ms = strtoll(every, &rest, 10)) <= 0 || *rest != 0)
        return tpoold_fail("needs --set folder=PATH and --set every_ms=NUMBER");
    folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return tpoold_fail("cannot open %s: %s", path, strerror(errno));

    is_stopping = false;
    holders = tpoold_gauge(server, "job_holders", "Workers whose turn it is to run the job.");
    lock = openat(folder, "job.lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    int result = lock >= 0 ? start_thread(server)
                           : tpoold_fail("cannot open %s/job.lock: %s", path, strerror(errno));
    if (result != 0)
        close_files();
    return result;
}

static void stop(tpoold_server_t *server)
{
    (void)server;
    is_stopping = true;
    pthread_join(thread, NULL);
    close_files();
}

TPOOLD_MODULE(.start = start, .stop = stop);
