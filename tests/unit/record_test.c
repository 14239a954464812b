/* The shared record and the series, with writers that stop or die at the worst moment. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "server/stats/record.h"
#include "server/stats/snapshot.h"
#include "tests/unit/suite.h"

#define CAPACITY 3
#define BODY_LIMIT 4
#define MANY_LAPS 1000

static struct record *record;
static char *trap; /* a page that stops whoever first reads it */
static char text[RECORD_TEXT_BYTES];

static uint64_t add_span(struct span target)
{
    struct record_entry entry = {.facts.worker = getpid(),
                                 .ending = {200, RECORD_STREAMING, 1, 2, false}};

    entry.texts[RECORD_TARGET] = target;
    return record_add(record, &entry);
}

static uint64_t add(const char *target)
{
    return add_span(span_of(target));
}

/* The targets in order, joined. */
static const char *list(void)
{
    static char joined[64];
    struct record_range range = record_survey(record);
    struct record_entry entry;
    char *end = joined;

    for (uint64_t id = range.after + 1; id <= range.last; id++)
        if (record_read(record, id, &entry, text, sizeof(text)))
            end = mempcpy(end, entry.texts[RECORD_TARGET].data, entry.texts[RECORD_TARGET].size);
    *end = '\0';
    return joined;
}

static void on_trap(int number)
{
    (void)number;
    (void)raise(SIGSTOP);
    mprotect(trap, 1, PROT_READ); /* NOLINT(bugprone-signal-handler): a plain system call */
}

static void add_as_target(struct span bytes)
{
    add_span(bytes);
}

static void add_as_later_body(struct span bytes)
{
    record_add_body(record, add("t"), bytes);
}

/* It stops as the record copies the "s" that `write` gives it. */
static pid_t stop_midway(void (*write)(struct span bytes))
{
    int status;
    pid_t pid = fork();

    if (pid == 0) {
        trap = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        trap[0] = 's';
        mprotect(trap, 1, PROT_NONE);
        (void)signal(SIGSEGV, on_trap);
        write((struct span){trap, 1});
        _exit(0);
    }
    ck_assert_int_eq(waitpid(pid, &status, WUNTRACED), pid);
    ck_assert(WIFSTOPPED(status));
    return pid;
}

static pid_t stop_a_writer_midway(void)
{
    return stop_midway(add_as_target);
}

static void end_writer(pid_t pid, int number)
{
    kill(pid, number);
    ck_assert_int_eq(waitpid(pid, NULL, 0), pid);
}

static void set_up(void)
{
    record = record_new(CAPACITY, BODY_LIMIT);
}

static void tear_down(void)
{
    record_release(record);
}

START_TEST(a_stopped_writer_holds_nobody_up_and_takes_a_later_place)
{
    pid_t writer = stop_a_writer_midway();

    for (int i = 0; i < MANY_LAPS; i++) {
        add("a");
        add("b");
        add("c");
        ck_assert_str_eq(list(), "abc");
    }
    end_writer(writer, SIGCONT);
    ck_assert_str_eq(list(), "bcs");
    ck_assert_uint_eq(record_survey(record).dropped, 3 * MANY_LAPS + 1 - CAPACITY);
}
END_TEST

START_TEST(no_request_appears_behind_one_that_has_been_read)
{
    pid_t writer = stop_a_writer_midway();

    add("a");
    ck_assert_str_eq(list(), "a");
    end_writer(writer, SIGCONT);
    ck_assert_str_eq(list(), "as");
    ck_assert_uint_eq(record_survey(record).dropped, 0);
}
END_TEST

START_TEST(the_place_of_a_dead_writer_is_used_again)
{
    end_writer(stop_a_writer_midway(), SIGKILL);
    ck_assert_str_eq(list(), "");
    for (uint64_t id = 2; id < MANY_LAPS; id++)
        ck_assert_uint_eq(add("a"), id);
}
END_TEST

START_TEST(an_amendment_reaches_only_its_own_request)
{
    const struct record_ending cancelled = {499, RECORD_CANCELLED, 7, 8, true};
    uint64_t first = add("a");
    struct record_entry entry;

    record_amend(record, first, cancelled);
    ck_assert(record_read(record, first, &entry, text, sizeof(text)));
    ck_assert(entry.ending.outcome == RECORD_CANCELLED && entry.ending.handler_us == 7);
    for (int i = 0; i < MANY_LAPS; i++) {
        uint64_t id = add("b");

        record_amend(record, first, cancelled);
        ck_assert(record_read(record, id, &entry, text, sizeof(text)));
        ck_assert_int_eq(entry.ending.status, 200);
    }
}
END_TEST

START_TEST(a_body_grows_in_place_up_to_the_limit)
{
    uint64_t id = add("a");
    struct record_entry entry;

    record_add_body(record, id, SPAN("123"));
    ck_assert(record_read(record, id, &entry, text, sizeof(text)));
    ck_assert(span_equals(entry.texts[RECORD_BODY], SPAN("123")) && !entry.is_truncated);
    record_add_body(record, id, SPAN("456"));
    ck_assert(record_read(record, id, &entry, text, sizeof(text)));
    ck_assert(span_equals(entry.texts[RECORD_BODY], SPAN("1234")) && entry.is_truncated);
    ck_assert_uint_eq(entry.body_bytes, 6);
}
END_TEST

START_TEST(a_stopped_amender_keeps_its_place_from_others)
{
    pid_t writer = stop_midway(add_as_later_body);

    ck_assert_str_eq(list(), "t");
    for (int i = 0; i < MANY_LAPS; i++) {
        add("aa");
        add("bb");
        add("cc");
        if (i == MANY_LAPS / 2)
            end_writer(writer, _i == 0 ? SIGCONT : SIGKILL);
        ck_assert_str_eq(list(), "aabbcc");
    }
}
END_TEST

START_TEST(series_beyond_the_limit_are_counted_together)
{
    static const struct series_name *names[PLACES_COUNT];
    struct stats *stats = stats_new(1);
    char route[32];

    for (size_t worker = 0; worker < SERIES_MAX_COPIES + 2; worker++) {
        stats_claim(stats);
        for (int i = 0; i < SERIES_MAX + 5; i++) {
            (void)snprintf(route, sizeof(route), "/%d", i);
            series_observe(stats_series(stats), worker, route,
                           (struct series_end){200, SERIES_SERVED}, 1);
        }
    }
    ck_assert_uint_eq(series_list(stats_series(stats), names), SERIES_MAX + 1);
    ck_assert_uint_eq(snapshot_take_series(stats, names[0]).count, SERIES_MAX_COPIES + 2);
    ck_assert_str_eq(names[SERIES_MAX]->route, SERIES_OTHER);
    ck_assert_uint_eq(snapshot_take_series(stats, names[SERIES_MAX]).count,
                      5 * (SERIES_MAX_COPIES + 2));
    stats_free(stats);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("record", &tests);

    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_stopped_writer_holds_nobody_up_and_takes_a_later_place);
    tcase_add_test(tests, no_request_appears_behind_one_that_has_been_read);
    tcase_add_test(tests, the_place_of_a_dead_writer_is_used_again);
    tcase_add_test(tests, an_amendment_reaches_only_its_own_request);
    tcase_add_test(tests, a_body_grows_in_place_up_to_the_limit);
    tcase_add_loop_test(tests, a_stopped_amender_keeps_its_place_from_others, 0, 2);
    tcase_add_test(tests, series_beyond_the_limit_are_counted_together);
    return suite;
}
