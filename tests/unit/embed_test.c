/* tpoold_start, through libtpoold as it is installed, with clients on loopback. */
#include <arpa/inet.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <tpoold.h>
#include <unistd.h>

#include "tests/unit/suite.h"

#define FLAGS(...) ((const char *const[]){"--http", "127.0.0.1:0", "-t", "2", __VA_ARGS__, NULL})
#define PLAIN FLAGS("--admin", "127.0.0.1:0")

/* ---- Calls that fail, by the linker's --wrap ---- */

static _Thread_local long calls_before_fault = -1;

static bool should_fail(void)
{
    if (calls_before_fault < 0 || calls_before_fault-- > 0)
        return false;
    errno = ENOMEM;
    return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#define WRAP(type, name, failure, parameters, arguments)            \
    type __real_##name parameters;                                  \
    type __wrap_##name parameters;                                  \
    type __wrap_##name parameters                                   \
    {                                                               \
        return should_fail() ? (failure) : __real_##name arguments; \
    }

/* clang-format off */
WRAP(void *, malloc, NULL, (size_t size), (size))
WRAP(void *, calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, aligned_alloc, NULL, (size_t align, size_t size), (align, size))
WRAP(void *, reallocarray, NULL, (void *old, size_t count, size_t size), (old, count, size))
WRAP(char *, strndup, NULL, (const char *text, size_t size), (text, size))
WRAP(int, pthread_create, EAGAIN,
     (pthread_t *thread, const pthread_attr_t *how, void *(*run)(void *), void *arg),
     (thread, how, run, arg))
/* clang-format on */
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* ---- A program's module ---- */

struct program {
    const char *name;
    sem_t entered, gate, stopped;
    atomic_int starts, stops, cancelled_steps, wakes, lines_after_stop;
    pthread_mutex_t lock; /* over the log */
    char log[1 << 16];
};

static struct program one = {.name = "one", .lock = PTHREAD_MUTEX_INITIALIZER};
static struct program two = {.name = "two", .lock = PTHREAD_MUTEX_INITIALIZER};
static char error[512];

static struct program *program_of(tpoold_request_t *request)
{
    return tpoold_context(tpoold_server(request));
}

static void tell_name(tpoold_request_t *request)
{
    tpoold_log(TPOOLD_WARN, "asked %s", program_of(request)->name);
    tpoold_printf(request, "I am %s", program_of(request)->name);
}

static void hold(tpoold_request_t *request)
{
    sem_post(&program_of(request)->entered);
    sem_wait(&program_of(request)->gate);
    tpoold_print(request, "released");
}

static void hold_until_drain(tpoold_request_t *request)
{
    sem_post(&program_of(request)->entered);
    while (!tpoold_draining(tpoold_server(request)))
        usleep(1000);
    tpoold_print(request, "drained");
}

static void never_end(tpoold_request_t *request, void *state)
{
    program_of(request)->cancelled_steps += tpoold_cancelled(request);
    tpoold_continue(request, never_end, state, TPOOLD_SECOND);
}

static void endless(tpoold_request_t *request)
{
    never_end(request, NULL);
    sem_post(&program_of(request)->entered);
}

static void woken(tpoold_request_t *request, void *state)
{
    (void)state;
    program_of(request)->wakes++;
    tpoold_print(request, "news");
}

static void await_news(tpoold_request_t *request)
{
    tpoold_wait(request, "news", woken, NULL, 0);
    sem_post(&program_of(request)->entered);
}

static void quit(tpoold_request_t *request)
{
    int result = tpoold_stop(tpoold_server(request));

    tpoold_printf(request, "%d %s", result, strerrorname_np(errno));
}

static void no_reply(tpoold_request_t *request)
{
    (void)request;
}

static void send_file(tpoold_request_t *request)
{
    tpoold_send_file(request, open("/proc/self/exe", O_RDONLY | O_CLOEXEC), NULL);
}

static int start(tpoold_server_t *server)
{
    if (tpoold_setting(server, "fail") != NULL)
        return tpoold_fail("as it\nwas told to");
    ((struct program *)tpoold_context(server))->starts++;
    return 0;
}

static void stop(tpoold_server_t *server)
{
    struct program *program = tpoold_context(server);

    program->stops++;
    sem_post(&program->stopped);
}

/* Lines that do not fit are left out. */
static void keep_line(void *context, enum tpoold_level level, const char *line)
{
    struct program *program = context;

    program->lines_after_stop += program->stops > 0;
    pthread_mutex_lock(&program->lock);
    size_t used = strlen(program->log);
    (void)snprintf(program->log + used, sizeof(program->log) - used, "%c %s\n", "DIWE"[level],
                   line);
    pthread_mutex_unlock(&program->lock);
}

static const tpoold_route_t routes[] = {
    {.path = "/name", .handler = tell_name},
    {.path = "/hold", .handler = hold},
    {.path = "/until-drain", .handler = hold_until_drain},
    {.path = "/endless", .handler = endless},
    {.path = "/news", .handler = await_news},
    {.path = "/quit", .handler = quit},
    {.path = "/mistake", .handler = no_reply},
    {.path = "/file", .handler = send_file},
    TPOOLD_ROUTES_END,
};

static const tpoold_module_t module = {
    .routes = routes, .start = start, .stop = stop, .log = keep_line};

/* ---- Its tests' tools ---- */

static tpoold_server_t *try_start(struct program *program, const char *const *flags)
{
    return tpoold_start(&module, flags, program, error, sizeof(error));
}

static tpoold_server_t *must_start(struct program *program, const char *const *flags)
{
    tpoold_server_t *server = try_start(program, flags);

    ck_assert_msg(server != NULL, "%s", error);
    return server;
}

/* -1 if the connection is refused. */
static int ask(int port, const char *path)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = socket(AF_INET, SOCK_STREAM, 0);

    if (connect(fd, (struct sockaddr *)&address, sizeof(address)) != 0) {
        close(fd);
        return -1;
    }
    ck_assert_int_gt(dprintf(fd, "GET %s HTTP/1.0\r\n\r\n", path), 0);
    return fd;
}

/* Closes `fd`. Gives the start of the reply, until the thread's next call. */
static const char *reply_on(int fd)
{
    static _Thread_local char text[8192];
    char rest[8192];
    ssize_t size = recv(fd, text, sizeof(text) - 1, MSG_WAITALL);

    text[size > 0 ? size : 0] = '\0';
    while (recv(fd, rest, sizeof(rest), 0) > 0)
        continue;
    close(fd);
    return text;
}

static const char *get(tpoold_server_t *server, const char *listener, const char *path)
{
    return reply_on(ask(tpoold_port(server, listener), path));
}

static int hold_at(tpoold_server_t *server, const char *path)
{
    int fd = ask(tpoold_port(server, "http"), path);

    sem_wait(&((struct program *)tpoold_context(server))->entered);
    return fd;
}

static void expect_in(const char *text, const char *part)
{
    ck_assert_msg(strstr(text, part) != NULL, "no '%s' in '%.900s'", part, text);
}

static void expect_stop_to_fail(tpoold_server_t *server, int cause)
{
    int result = tpoold_stop(server);
    int seen = errno;

    ck_assert_int_eq(result, -1);
    ck_assert_int_eq(seen, cause);
}

static int count_entries(const char *path)
{
    DIR *folder = opendir(path);
    int count = 0;

    while (readdir(folder) != NULL)
        count++;
    closedir(folder);
    return count;
}

static int count_shared_maps(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char line[512];
    int count = 0;

    while (fgets(line, sizeof(line), maps) != NULL)
        count += strstr(line, " rw-s ") != NULL;
    (void)fclose(maps);
    return count;
}

static struct {
    int descriptors, threads, maps;
} before;

static void *do_nothing(void *arg)
{
    *(pid_t *)arg = gettid();
    return NULL;
}

/* A sanitizer starts a thread of its own beside the first. */
static void set_up(void)
{
    pthread_t thread;
    pid_t id = 0;

    for (struct program *each = &one; each != NULL; each = each == &one ? &two : NULL) {
        sem_init(&each->entered, 0, 0);
        sem_init(&each->gate, 0, 0);
        sem_init(&each->stopped, 0, 0);
    }
    pthread_create(&thread, NULL, do_nothing, &id);
    pthread_join(thread, NULL);
    while (tgkill(getpid(), id, 0) == 0)
        usleep(1000);
    before.descriptors = count_entries("/proc/self/fd");
    before.threads = count_entries("/proc/self/task");
    before.maps = count_shared_maps();
}

/* After every test. A thread is listed for a moment after it is joined. AddressSanitizer's run
 * checks the heap. */
static void expect_nothing_left(void)
{
    while (count_entries("/proc/self/task") > before.threads)
        usleep(1000);
    ck_assert_int_eq(count_entries("/proc/self/fd"), before.descriptors);
    ck_assert_int_eq(count_shared_maps(), before.maps);
    ck_assert_int_eq(one.stops, one.starts);
}

/* ---- Serving ---- */

START_TEST(it_serves_on_the_ports_that_it_names)
{
    tpoold_server_t *server = must_start(&one, PLAIN);
    int port = tpoold_port(server, "http");

    ck_assert_str_eq(error, "");
    ck_assert_ptr_eq(tpoold_context(server), &one);
    expect_in(get(server, "http", "/name"), "I am one");
    expect_in(get(server, "http", "/get"), " 404 ");
    expect_in(get(server, "admin", "/history"), "\"start\"");
    ck_assert_int_eq(tpoold_port(server, "https"), -1);
    ck_assert_int_eq(tpoold_port(server, NULL), -1);
    ck_assert_int_eq(tpoold_stop(server), 0);
    ck_assert_int_eq(ask(port, "/name"), -1);
    ck_assert_int_eq(tpoold_stop(NULL), 0);
}
END_TEST

START_TEST(with_no_module_it_serves_the_built_in_endpoints)
{
    tpoold_server_t *server = tpoold_start(NULL, FLAGS("--log-level", "error"), &one, NULL, 0);

    expect_in(get(server, "http", "/status/418"), " 418 ");
    ck_assert_ptr_eq(tpoold_context(server), &one);
    tpoold_set_ready(server, false);
    expect_in(get(server, "http", "/readyz"), " 503 ");
    ck_assert_int_eq(tpoold_stop(server), 0);
}
END_TEST

START_TEST(its_pool_grows_on_demand)
{
    tpoold_server_t *server = must_start(&one, FLAGS("-t", "8"));
    int clients[8];

    /* The loop, the log's two, and one of the pool. */
    ck_assert_int_eq(count_entries("/proc/self/task"), before.threads + 4);
    for (size_t i = 0; i < 8; i++)
        clients[i] = hold_at(server, "/until-drain");
    ck_assert_int_eq(tpoold_stop(server), 0);
    for (size_t i = 0; i < 8; i++)
        expect_in(reply_on(clients[i]), "drained");
}
END_TEST

START_TEST(two_servers_have_their_own_counters_and_logs)
{
    tpoold_server_t *first = must_start(&one, PLAIN);
    tpoold_server_t *second = must_start(&two, FLAGS("--access-log"));

    expect_in(get(first, "http", "/name"), "I am one");
    expect_in(get(first, "http", "/mistake"), " 500 ");
    expect_in(get(second, "http", "/mistake"), " 500 ");
    tpoold_log(TPOOLD_INFO, "to the oldest");
    ck_assert_int_eq(tpoold_stop(first), 0);
    tpoold_log(TPOOLD_INFO, "to the other");
    expect_in(get(second, "http", "/name"), "I am two");
    expect_in(get(second, "http", "/name"), "I am two");
    ck_assert_int_eq(tpoold_stop(second), 0);
    tpoold_log(TPOOLD_INFO, "to none");

    expect_in(one.log, "\nW asked one\nE the handler of any method on /mistake");
    expect_in(one.log, "\nI to the oldest\n");
    expect_in(one.log, "\nI stopped served=2 ");
    expect_in(two.log, "\nE the handler of any method on /mistake");
    expect_in(two.log, "\nI to the other\n");
    expect_in(two.log, "\nI stopped served=3 ");
    expect_in(two.log, " status=500 ");
    ck_assert(!strstr(one.log, "asked two") && !strstr(two.log, "asked one"));
}
END_TEST

START_TEST(two_servers_have_their_own_topics)
{
    tpoold_server_t *first = must_start(&one, PLAIN);
    tpoold_server_t *second = must_start(&two, PLAIN);
    int clients[] = {hold_at(first, "/news"), hold_at(second, "/news")};

    tpoold_notify(first, "news");
    expect_in(reply_on(clients[0]), "news");
    expect_in(get(second, "http", "/name"), "I am two");
    ck_assert_int_eq(two.wakes, 0);
    ck_assert_int_eq(tpoold_stop(first), 0);
    ck_assert(!tpoold_draining(second));
    tpoold_notify(second, "news");
    expect_in(reply_on(clients[1]), "news");
    ck_assert_int_eq(tpoold_stop(second), 0);
}
END_TEST

static void *start_and_stop_often(void *program)
{
    for (int i = 0; i < 20; i++) {
        tpoold_server_t *server =
            tpoold_start(&module, FLAGS("--udp-echo=127.0.0.1:0", "--record=4", "--access-log"),
                         program, NULL, 0);

        ck_assert_ptr_nonnull(server);
        expect_in(get(server, "http", i == 0 ? "/file" : "/name"), " 200 ");
        ck_assert_int_eq(tpoold_stop(server), 0);
    }
    return NULL;
}

START_TEST(threads_start_and_stop_servers_at_once)
{
    pthread_t threads[3];

    for (size_t i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, start_and_stop_often, &one);
    for (size_t i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    ck_assert_int_eq(one.starts, 60);
}
END_TEST

/* ---- The program's process ---- */

START_TEST(it_leaves_the_process_as_it_is)
{
    struct rlimit limit;
    struct sigaction earlier[NSIG] = {0};
    sigset_t mask;

    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = 200;
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &limit), 0);
    for (int number = 1; number < NSIG; number++)
        sigaction(number, NULL, &earlier[number]);
    setenv("TPOOLD_QUEUE", "nonsense", 1);
    setenv("TPOOLD_QUEU", "1", 1);
    optind = 7;

    tpoold_server_t *server = must_start(&one, PLAIN);
    expect_in(get(server, "http", "/name"), "I am one");
    for (int number = 1; number < NSIG; number++) {
        struct sigaction now = {0};
        sigaction(number, NULL, &now);
        ck_assert(now.sa_handler == earlier[number].sa_handler);
    }
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    ck_assert(sigisemptyset(&mask));
    getrlimit(RLIMIT_NOFILE, &limit);
    ck_assert_uint_eq(limit.rlim_cur, 200);
    ck_assert_int_eq(optind, 7);
    ck_assert_int_eq(tpoold_stop(server), 0);
    ck_assert_ptr_null(strstr(one.log, "TPOOLD_"));
}
END_TEST

/* If a thread of the server took one, it would end the process. */
START_TEST(signals_wait_for_the_program)
{
    static const int numbers[] = {SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE};
    tpoold_server_t *server = must_start(&one, PLAIN);

    for (size_t i = 0; i < sizeof(numbers) / sizeof(numbers[0]); i++) {
        sigset_t set;
        sigemptyset(&set);
        sigaddset(&set, numbers[i]);
        pthread_sigmask(SIG_BLOCK, &set, NULL);
        kill(getpid(), numbers[i]);
        expect_in(get(server, "http", "/name"), "I am one");
        ck_assert_int_eq(sigtimedwait(&set, NULL, &(struct timespec){0}), numbers[i]);
    }
    ck_assert_int_eq(tpoold_stop(server), 0);
}
END_TEST

/* The descriptor that would take its number must not get the log's lines. */
START_TEST(a_closed_stderr_cannot_be_the_log)
{
    int kept = dup(STDERR_FILENO);

    close(STDERR_FILENO);
    tpoold_server_t *server = tpoold_start(NULL, PLAIN, NULL, error, sizeof(error));
    dup2(kept, STDERR_FILENO);
    close(kept);
    ck_assert_ptr_null(server);
    expect_in(error, "cannot log to standard error");
}
END_TEST

/* ---- Starts that fail ---- */

static const char *const refusals[][2] = {
    {"--workers=2", "--workers 2 needs the master that an embedded server leaves out"},
    {"--daemon", "--daemon needs a master or a process of its own"},
    {"--pidfile=pid", "--pidfile needs a master or a process of its own"},
    {"--user=nobody", "--user needs a master or a process of its own"},
    {"--start-timeout=1s", "--start-timeout needs a master or a process of its own"},
    {"--help", "--help is a command"},
    {"--check", "--check is a command"},
    {"--reload=1", "--reload is a command"},
    {"--treads=1", "did you mean --threads?"},
    {"--set=fail=1", "its start hook failed: as it?was told to"},
    {"--route=/a /nowhere", "--route "},
    {"--log-file=/nonexistent/log", "cannot open --log-file"},
    {"--ports-file=/nonexistent/ports", "cannot write --ports-file"},
    {"--tcp=127.0.0.1:0", "--tcp needs a --handler module"},
};

START_TEST(a_start_that_fails_says_why)
{
    ck_assert_ptr_null(try_start(&one, FLAGS(refusals[_i][0])));
    expect_in(error, refusals[_i][1]);
}
END_TEST

START_TEST(a_port_in_use_fails_only_the_second_server)
{
    tpoold_server_t *server = must_start(&one, PLAIN);
    char address[32];
    char brief[8];

    (void)snprintf(address, sizeof(address), "127.0.0.1:%d", tpoold_port(server, "http"));
    ck_assert_ptr_null(
        tpoold_start(&module, FLAGS("--admin", address), &two, brief, sizeof(brief)));
    ck_assert_str_eq(brief, "cannot ");
    expect_in(get(server, "http", "/name"), "I am one");
    ck_assert_int_eq(tpoold_stop(server), 0);
}
END_TEST

START_TEST(each_allocation_and_thread_of_a_start_can_fail)
{
    long failures = 0;

    for (long calls = 0, left = -1; left < 0; calls++) {
        calls_before_fault = calls;
        tpoold_server_t *server =
            try_start(&one, FLAGS("--udp-echo=127.0.0.1:0", "--access-log", "--min-threads=2"));

        left = calls_before_fault;
        calls_before_fault = -1;
        failures += server == NULL;
        ck_assert((server == NULL) == (error[0] != '\0'));
        ck_assert_int_eq(tpoold_stop(server), 0);
        expect_nothing_left();
    }
    ck_assert_int_gt(failures, 20);
}
END_TEST

START_TEST(each_descriptor_of_a_start_can_be_missing)
{
    tpoold_server_t *server = NULL;
    struct rlimit usual;
    int failures = 0;

    getrlimit(RLIMIT_NOFILE, &usual);
    for (rlim_t limit = 0; server == NULL; limit++) {
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit, usual.rlim_max});
        server = try_start(&one, PLAIN);
        setrlimit(RLIMIT_NOFILE, &usual);
        failures += server == NULL;
        ck_assert_int_eq(tpoold_stop(server), 0);
        expect_nothing_left();
    }
    ck_assert_int_gt(failures, 10);
}
END_TEST

/* ---- Stopping ---- */

START_TEST(a_stop_finishes_accepted_work)
{
    tpoold_server_t *server = must_start(&one, PLAIN);
    int client = hold_at(server, "/until-drain");

    ck_assert_int_eq(tpoold_stop(server), 0);
    ck_assert_int_eq(one.stops, 1);
    expect_in(reply_on(client), "drained");
}
END_TEST

START_TEST(a_handler_can_only_begin_the_stop)
{
    tpoold_server_t *server = must_start(&one, PLAIN);

    expect_in(get(server, "http", "/quit"), "-1 EDEADLK");
    while (!tpoold_draining(server))
        usleep(1000);
    ck_assert_int_eq(one.stops, 0);
    ck_assert_int_eq(tpoold_stop(server), 0);
}
END_TEST

/* Whether the step has run before tpoold_stop returns depends on the machine's speed. */
START_TEST(the_drain_timeout_cancels_the_steps_that_are_left)
{
    tpoold_server_t *server = must_start(&one, FLAGS("--drain-timeout", "10ms"));
    int client = hold_at(server, "/endless");

    ck_assert_int_eq(tpoold_stop(server), -1);
    sem_wait(&one.stopped);
    ck_assert_int_eq(one.cancelled_steps, 1);
    ck_assert_str_eq(reply_on(client), "");
}
END_TEST

START_TEST(a_handler_that_outlasts_the_stop_frees_the_server)
{
    tpoold_server_t *server =
        must_start(&one, FLAGS("--drain-timeout=10ms", "--admin=127.0.0.1:0"));
    int ports[] = {tpoold_port(server, "http"), tpoold_port(server, "admin")};
    int clients[] = {hold_at(server, "/hold"), hold_at(server, "/hold"), ask(ports[0], "/name")};

    expect_stop_to_fail(server, EBUSY);
    ck_assert_int_eq(ask(ports[0], "/name"), -1);
    ck_assert_int_eq(ask(ports[1], "/stats"), -1);
    for (size_t i = 0; i < 3; i++)
        ck_assert_str_eq(reply_on(clients[i]), "");
    ck_assert_int_eq(one.stops, 0);
    sem_post(&one.gate);
    sem_post(&one.gate);
    sem_wait(&one.stopped);
    expect_nothing_left();
    expect_in(one.log, "--drain-timeout has passed");
    ck_assert_int_eq(one.lines_after_stop, 0);
}
END_TEST

static bool has_logged(struct program *program, const char *text)
{
    pthread_mutex_lock(&program->lock);
    bool is_there = strstr(program->log, text) != NULL;
    pthread_mutex_unlock(&program->lock);
    return is_there;
}

START_TEST(it_serves_on_beside_a_stuck_handler_and_does_not_wait_for_it)
{
    tpoold_server_t *server =
        must_start(&one, FLAGS("--handler-timeout=10ms", "--drain-timeout=0"));

    expect_in(reply_on(hold_at(server, "/hold")), " 504 ");
    while (!has_logged(&one, "E a handler is stuck"))
        usleep(1000);
    expect_in(get(server, "http", "/readyz"), " 200 ");
    expect_stop_to_fail(server, EBUSY);
    sem_post(&one.gate);
    sem_wait(&one.stopped);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("embed", &tests);

    tcase_set_timeout(tests, 60);
    tcase_add_checked_fixture(tests, set_up, expect_nothing_left);
    tcase_add_test(tests, it_serves_on_the_ports_that_it_names);
    tcase_add_test(tests, with_no_module_it_serves_the_built_in_endpoints);
    tcase_add_test(tests, its_pool_grows_on_demand);
    tcase_add_test(tests, two_servers_have_their_own_counters_and_logs);
    tcase_add_test(tests, two_servers_have_their_own_topics);
    tcase_add_test(tests, threads_start_and_stop_servers_at_once);
    tcase_add_test(tests, it_leaves_the_process_as_it_is);
    tcase_add_test(tests, signals_wait_for_the_program);
    tcase_add_test(tests, a_closed_stderr_cannot_be_the_log);
    tcase_add_loop_test(tests, a_start_that_fails_says_why, 0,
                        sizeof(refusals) / sizeof(refusals[0]));
    tcase_add_test(tests, a_port_in_use_fails_only_the_second_server);
    tcase_add_test(tests, each_allocation_and_thread_of_a_start_can_fail);
    tcase_add_test(tests, each_descriptor_of_a_start_can_be_missing);
    tcase_add_test(tests, a_stop_finishes_accepted_work);
    tcase_add_test(tests, a_handler_can_only_begin_the_stop);
    tcase_add_test(tests, the_drain_timeout_cancels_the_steps_that_are_left);
    tcase_add_test(tests, a_handler_that_outlasts_the_stop_frees_the_server);
    tcase_add_test(tests, it_serves_on_beside_a_stuck_handler_and_does_not_wait_for_it);
    return suite;
}
