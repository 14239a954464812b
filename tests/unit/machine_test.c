#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "server/base/macros.h"
#include "server/config/config.h"
#include "server/config/machine.h"
#include "tests/unit/suite.h"

#define MIB ((uint64_t)1024 * 1024)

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

static void remove_tree(const char *root)
{
    ck_assert(chdir("/") == 0 && nftw(root, remove_one, 4, FTW_DEPTH | FTW_PHYS) == 0);
}

static unsigned count_and_remove(const char *root)
{
    unsigned cpus = machine_cgroup_cpus(root, "groups");

    remove_tree(root);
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

static const struct {
    const char *groups;
    const char *file;
    const char *text;
    uint64_t bytes;
} memory_limits[] = {
    {"0::/own\n", "own/memory.max", "268435456\n", 256 * MIB},
    {"0::/own\n", "memory.max", "8589934592\n", 8192 * MIB},
    {"0::/own\n", "own/memory.max", "max\n", UINT64_MAX},
    {"4:memory:/own\n0::/\n", "memory/own/memory.limit_in_bytes", "1048576\n", MIB},
    {"4:memory:/docker/unseen\n", "memory/memory.limit_in_bytes", "1048576\n", MIB},
    {"4:memory:/\n1:cpu:/own\n", "memory/own/memory.limit_in_bytes", "1048576\n", UINT64_MAX},
};

START_TEST(a_memory_limit_above_the_process_counts)
{
    char root[] = "/tmp/cgroup.XXXXXX";
    ck_assert(mkdtemp(root) != NULL && chdir(root) == 0 && mkdir("own", 0700) == 0);
    ck_assert(mkdir("memory", 0700) == 0 && mkdir("memory/own", 0700) == 0);
    write_file("groups", memory_limits[_i].groups);
    write_file(memory_limits[_i].file, memory_limits[_i].text);

    uint64_t bytes = machine_cgroup_memory_bytes(root, "groups");
    remove_tree(root);
    ck_assert_uint_eq(bytes, memory_limits[_i].bytes);
}
END_TEST

START_TEST(the_default_for_buffers_lets_every_worker_fit)
{
    ck_assert_uint_eq(config_buffered_that_fits(UINT64_MAX, 512), 512 * MIB);
    ck_assert_uint_eq(config_buffered_that_fits(2048 * MIB, 2), 512 * MIB);
    ck_assert_uint_eq(config_buffered_that_fits(2048 * MIB, 8), 208 * MIB);
    ck_assert_uint_eq(config_buffered_that_fits(128 * MIB, 2), 41 * MIB);
    ck_assert_uint_eq(config_buffered_that_fits(64 * MIB, 8), 8 * MIB);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("machine", &tests);

    tcase_add_loop_test(tests, the_lowest_quota_above_the_process_counts, 0, ARRAY_SIZE(quotas));
    tcase_add_loop_test(tests, version_1_counts_too, 0, ARRAY_SIZE(old_quotas));
    tcase_add_loop_test(tests, a_memory_limit_above_the_process_counts, 0,
                        ARRAY_SIZE(memory_limits));
    tcase_add_test(tests, the_default_for_buffers_lets_every_worker_fit);
    return suite;
}
