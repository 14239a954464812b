#include <ftw.h>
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

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

static unsigned count_and_remove(const char *root)
{
    unsigned cpus = machine_cgroup_cpus(root, "groups");

    ck_assert(chdir("/") == 0 && nftw(root, remove_one, 4, FTW_DEPTH | FTW_PHYS) == 0);
    return cpus;
}

START_TEST(the_lowest_quota_above_the_process_counts)
{
    char root[] = "/tmp/cgroup.XXXXXX";
    ck_assert(mkdtemp(root) != NULL && chdir(root) == 0 && mkdir("own", 0700) == 0);
    write_file("cpu.max", quotas[_i].parent);
    write_file("own/cpu.max", quotas[_i].own);
    write_file("groups", "0::/own/without-a-quota\n");

    ck_assert_uint_eq(count_and_remove(root), quotas[_i].cpus);
}
END_TEST

static const struct {
    const char *groups;
    const char *parent;
    const char *own;
    unsigned cpus;
} old_quotas[] = {
    {"3:cpuset:/\n2:cpuacct,cpu:/own\n0::/\n", "-1\n", "125000\n", 3},
    {"1:cpu:/own\n", "100000\n", "-1\n", 2},
    {"1:cpu:/own\n", "-1\n", "-1\n", UINT_MAX},
    {"4:cpu,cpuacct:/docker/unseen\n", "50000\n", "-1\n", 1},
    {"3:cpuset:/own\n1:cpu:/\n", "-1\n", "50000\n", UINT_MAX},
};

START_TEST(version_1_counts_too)
{
    char root[] = "/tmp/cgroup.XXXXXX";
    ck_assert(mkdtemp(root) != NULL && chdir(root) == 0);
    ck_assert(mkdir("cpu", 0700) == 0 && mkdir("cpu/own", 0700) == 0);
    write_file("groups", old_quotas[_i].groups);
    write_file("cpu/cpu.cfs_quota_us", old_quotas[_i].parent);
    write_file("cpu/cpu.cfs_period_us", "50000\n");
    write_file("cpu/own/cpu.cfs_quota_us", old_quotas[_i].own);
    write_file("cpu/own/cpu.cfs_period_us", "50000\n");

    ck_assert_uint_eq(count_and_remove(root), old_quotas[_i].cpus);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("machine", &tests);

    tcase_add_loop_test(tests, the_lowest_quota_above_the_process_counts, 0, ARRAY_SIZE(quotas));
    tcase_add_loop_test(tests, version_1_counts_too, 0, ARRAY_SIZE(old_quotas));
    return suite;
}
