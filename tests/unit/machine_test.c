#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "server/base/macros.h"
#include "server/config/machine.h"
#include "tests/unit/suite.h"

static const struct {
    const char *parent;
    const char *own;
    unsigned cpus;
} quotas[] = {
    {"max 100000\n", "max 100000\n", UINT_MAX},
    {"max 100000\n", "150000 100000\n", 2},
    {"300000 100000\n", "400000 100000\n", 3},
    {"max 100000\n", "1000 100000\n", 1},
    {"", "100000 0\n", UINT_MAX},
};

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    ck_assert_ptr_nonnull(file);
    ck_assert_int_ge(fputs(text, file), 0);
    ck_assert_int_eq(fclose(file), 0);
}

START_TEST(the_lowest_quota_above_the_process_counts)
{
    char root[] = "/tmp/cgroup.XXXXXX";
    ck_assert(mkdtemp(root) != NULL && chdir(root) == 0 && mkdir("own", 0700) == 0);
    write_file("cpu.max", quotas[_i].parent);
    write_file("own/cpu.max", quotas[_i].own);

    unsigned cpus = machine_cgroup_cpus(root, "/own/without-a-quota");
    ck_assert(!remove("own/cpu.max") && !remove("own") && !remove("cpu.max"));
    ck_assert(chdir("/") == 0 && remove(root) == 0);
    ck_assert_uint_eq(cpus, quotas[_i].cpus);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("machine");
    TCase *tests = tcase_create("machine");

    tcase_add_loop_test(tests, the_lowest_quota_above_the_process_counts, 0, ARRAY_SIZE(quotas));
    suite_add_tcase(suite, tests);
    return suite;
}
