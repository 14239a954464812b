/* Where the log's lines go, and what happens when they cannot. */
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "tests/unit/log_fixture.h"

enum {
    PROCESSES = 4,
    THREADS = 3,
    LINES_EACH = 200,
    WIDTH = 700
};

static char folder[] = "/tmp/log_test.XXXXXX";

static void enter_new_folder(void)
{
    ck_assert(mkdtemp(folder) != NULL && chdir(folder) == 0);
}

/* Removes the file too, and the folder with its last file. */
static const char *take_file(const char *name)
{
    char path[64];
    (void)snprintf(path, sizeof(path), "%s/%s", folder, name);
    int fd = open(path, O_RDONLY);
    const char *text = read_text(fd);
    close(fd);
    unlink(path);
    rmdir(folder);
    return text;
}

static void log_once(const char *path, int flags, const char *message)
{
    log_t *log = log_open(path, flags);
    ASSERT_OK(lprintf(log, INFO, "%s", message));
    log_close(log);
}

START_TEST(file_is_appended_to_unless_truncated)
{
    enter_new_folder();
    ASSERT_RETURNS(log_open("missing/log", 0), NULL, ENOENT);
    log_once("log", 0, "gone");
    log_once("log", TPOOL_LOG_TRUNCATE, "first");
    log_once("log", 0, "second");
    const char *text = take_file("log");
    ck_assert_ptr_null(strstr(text, "gone"));
    ck_assert_str_eq(after(after(text, "first\n"), "INFO "), "second\n");
}
END_TEST

START_TEST(no_path_is_stderr_which_stays_open)
{
    int ends[2];
    int saved = dup(STDERR_FILENO);
    ck_assert(pipe(ends) == 0 && dup2(ends[1], STDERR_FILENO) == STDERR_FILENO);
    the_log = log_open(NULL, 0);
    ASSERT_OK(log_reopen(the_log));
    log_close(the_log);
    log_once(NULL, 0, "hello");
    dup2(saved, STDERR_FILENO);
    ck_assert_str_eq(after(read_text(ends[0]), "INFO "), "hello\n");
}
END_TEST

START_TEST(reopen_follows_a_rotation_from_any_folder)
{
    enter_new_folder();
    the_log = log_open("log", 0);
    int descriptor = log_descriptor(the_log);
    ASSERT_OK(lprintf(the_log, INFO, "old"));
    ck_assert(rename("log", "log.1") == 0 && chdir("/") == 0);
    ASSERT_OK(log_reopen(the_log));
    ASSERT_OK(lprintf(the_log, INFO, "new"));

    ck_assert_int_eq(log_descriptor(the_log), descriptor);
    ck_assert_int_eq(fcntl(descriptor, F_GETFD), FD_CLOEXEC);
    ck_assert_str_eq(after(take_file("log.1"), "INFO "), "old\n");
    ck_assert_str_eq(after(take_file("log"), "INFO "), "new\n");
    ASSERT_FAILS(log_reopen(the_log), ENOENT);
    ASSERT_OK(lprintf(the_log, INFO, "the old file is still in use"));
    log_close(the_log);
}
END_TEST

START_TEST(failed_write_is_returned_and_raises_no_signal)
{
    the_log = log_open("/dev/full", 0);
    ASSERT_FAILS(lprintf(the_log, INFO, "x"), ENOSPC);
    log_close(the_log);

    open_on_pipe(0);
    ASSERT_RETURNS((errno = EDOM, lprintf(the_log, INFO, "errno is kept")), 0, EDOM);
    close(reader);
    ASSERT_FAILS(lprintf(the_log, INFO, "x"), EPIPE);
    ck_assert_uint_eq(log_dropped(the_log), 1);
    log_close(the_log);
}
END_TEST

START_TEST(file_size_limit_raises_no_signal)
{
    struct rlimit saved;
    enter_new_folder();
    the_log = log_open("log", 0);
    getrlimit(RLIMIT_FSIZE, &saved);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){10, saved.rlim_max});
    int error = lprintf(the_log, INFO, "x") == 0 ? 0 : errno;
    setrlimit(RLIMIT_FSIZE, &saved);

    ck_assert_int_eq(error, EFBIG);
    log_close(the_log);
    take_file("log");
}
END_TEST

static void log_until_refused(void)
{
    while (lprintf(the_log, INFO, "%*s", WIDTH, "") == 0)
        tasks_run++;
    ck_assert(errno == EAGAIN && log_dropped(the_log) == 1);
}

START_TEST(no_wait_drops_lines_for_a_full_pipe)
{
    open_on_pipe(TPOOL_LOG_NO_WAIT);
    log_until_refused();
    read_text(reader);
    ASSERT_OK(lprintf(the_log, INFO, "there is room again"));
    log_close(the_log);
}
END_TEST

/* Reads to the end of the pipe. */
static int count_whole_lines(void)
{
    static char line[TPOOL_LOG_LINE_MAX];
    int whole = 0;
    FILE *stream = fdopen(reader, "r");
    while (fgets(line, sizeof(line), stream) != NULL) {
        const char *message = strstr(line, "INFO ");
        whole += message != NULL && strlen(message) == sizeof("INFO ") + WIDTH;
    }
    (void)fclose(stream);
    return whole;
}

START_TEST(stalled_output_stalls_no_caller_of_a_writer)
{
    open_on_pipe(TPOOL_LOG_NO_WAIT);
    ASSERT_OK(log_start_writer(the_log));
    ASSERT_FAILS(log_start_writer(the_log), EINVAL);
    log_until_refused();
    ASSERT_FAILS(log_flush(the_log), ETIMEDOUT);
    log_close(the_log);
    ck_assert_int_eq(count_whole_lines(), tasks_run);
}
END_TEST

START_TEST(writer_needs_no_prompting)
{
    open_on_pipe(0);
    ASSERT_OK(log_flush(the_log));
    ASSERT_OK(log_start_writer(the_log));
    for (int level = INFO; level <= WARN; level++) {
        ASSERT_OK(lprintf(the_log, level, "alone"));
        ck_assert_str_eq(after(read_text(reader), " al"), "one\n");
    }
    log_close(the_log);
}
END_TEST

static int log_many_lines(void)
{
    for (int i = 0; i < LINES_EACH; i++)
        lprintf(the_log, INFO, "%*d", WIDTH, i);
    return 0;
}

static void log_from_many_threads_and_exit(bool has_writer)
{
    struct caller threads[THREADS];
    if (has_writer)
        log_start_writer(the_log);
    for (int i = 0; i < THREADS; i++)
        start_caller(&threads[i], log_many_lines);
    for (int i = 0; i < THREADS; i++)
        join_caller(&threads[i]);
    AWAIT(log_flush(the_log) == 0);
    log_close(the_log);
    _exit(0);
}

START_TEST(lines_stay_whole_under_many_threads_and_processes)
{
    open_on_pipe(0);
    for (int i = 0; i < PROCESSES; i++) {
        if (fork() == 0)
            log_from_many_threads_and_exit(i % 2);
    }
    log_close(the_log);
    ck_assert_int_eq(count_whole_lines(), PROCESSES * THREADS * LINES_EACH);
    for (int status; wait(&status) > 0;)
        ASSERT_OK(status);
}
END_TEST

START_TEST(syslog_gets_a_datagram_a_line)
{
    struct sockaddr_un address = {AF_UNIX, "socket"};
    char too_long[sizeof(address.sun_path) + 1] = "";
    memset(too_long, 'x', sizeof(too_long) - 1);
    ASSERT_RETURNS(log_open(too_long, TPOOL_LOG_SYSLOG), NULL, ENAMETOOLONG);

    enter_new_folder();
    the_log = log_open("socket", TPOOL_LOG_SYSLOG);
    ASSERT_FAILS(lprintf(the_log, INFO, "no daemon yet"), ENOENT);
    int daemon = socket(AF_UNIX, SOCK_DGRAM, 0);
    ASSERT_OK(bind(daemon, (struct sockaddr *)&address, sizeof(address)));
    ASSERT_OK(log_start_writer(the_log));
    ASSERT_OK(lprintf(the_log, INFO, "one") | lprintf(the_log, ERROR, "two"));

    ck_assert_str_eq(after(after(read_text(daemon), "<30>"), "]: "), "one");
    ck_assert_str_eq(after(after(read_text(daemon), "<27>"), "]: "), "two");
    log_close(the_log);
    ck_assert(unlink("socket") == 0 && rmdir(folder) == 0);
}
END_TEST

/* The child's own output is full, so its writer takes one piece and never finishes it. */
static void log_until_killed(log_spool_t *spool)
{
    open_on_pipe(TPOOL_LOG_NO_WAIT);
    while (lprintf(the_log, INFO, "%*d", WIDTH, 0) == 0) {
    }
    log_start_writer_in(the_log, spool);
    lprintf(the_log, INFO, "stuck");
    log_flush(the_log);
    lprintf(the_log, INFO, "one");
    lprintf(the_log, INFO, "two");
    (void)raise(SIGKILL);
}

START_TEST(a_parent_rescues_once_the_lines_of_a_child_that_was_killed)
{
    log_spool_t *spool = log_spool_new();

    ck_assert_ptr_nonnull(spool);
    if (fork() == 0)
        log_until_killed(spool);
    wait(NULL);
    open_on_pipe(0);
    ck_assert_uint_eq(log_rescue(the_log, spool), 0);
    ck_assert_str_eq(after(after(read_text(reader), "INFO one\n"), "INFO "), "two\n");

    ck_assert_uint_eq(log_rescue(the_log, spool), 0);
    log_close(the_log);
    ck_assert_str_eq(read_text(reader), "");
    log_spool_free(spool);
}
END_TEST

Suite *test_suite(void)
{
    return SUITE_OF(
        "log: output", file_is_appended_to_unless_truncated, no_path_is_stderr_which_stays_open,
        reopen_follows_a_rotation_from_any_folder, failed_write_is_returned_and_raises_no_signal,
        file_size_limit_raises_no_signal, no_wait_drops_lines_for_a_full_pipe,
        stalled_output_stalls_no_caller_of_a_writer, writer_needs_no_prompting,
        lines_stay_whole_under_many_threads_and_processes, syslog_gets_a_datagram_a_line,
        a_parent_rescues_once_the_lines_of_a_child_that_was_killed);
}
