#include "server/config/machine.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "proto/span.h"
#include "server/base/macros.h"

#define CGROUP_ROOT "/sys/fs/cgroup"
#define OWN_MEMBERSHIPS "/proc/self/cgroup"

static bool read_line(const char *folder, const char *name, char line[PATH_MAX])
{
    char path[3 * PATH_MAX];

    (void)snprintf(path, sizeof(path), "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return false;
    bool has_line = fgets(line, PATH_MAX, file) != NULL;
    (void)fclose(file);
    return has_line;
}

/* Version 2 has "QUOTA PERIOD" or "max PERIOD". Version 1 has a file for each, and -1 for "max". */
static uint64_t read_cpus(const char *folder)
{
    char line[PATH_MAX];
    char *rest = line;
    long long quota = 0;

    if (read_line(folder, "cpu.max", line)) {
        quota = strtoll(line, &rest, 10);
    } else if (read_line(folder, "cpu.cfs_quota_us", line)) {
        quota = strtoll(line, NULL, 10);
        if (!read_line(folder, "cpu.cfs_period_us", line))
            return UINT64_MAX;
    }

    long long period = quota > 0 ? strtoll(rest, NULL, 10) : 0;
    return period > 0 ? (uint64_t)((quota - 1) / period + 1) : UINT64_MAX;
}

/* For no limit, version 2 has "max", and version 1 a huge number. */
static uint64_t read_memory(const char *folder)
{
    char line[PATH_MAX];

    if (!read_line(folder, "memory.max", line) && !read_line(folder, "memory.limit_in_bytes", line))
        return UINT64_MAX;

    long long bytes = strtoll(line, NULL, 10);
    return bytes > 0 ? (uint64_t)bytes : UINT64_MAX;
}

struct controller {
    const char *name;
    uint64_t (*read_limit)(const char *folder); /* UINT64_MAX: none */
};

/* A container may see only its own group, mounted as the root. That one is read too. */
static uint64_t lowest_above(const struct controller *controller, const char *root,
                             const char *mount, struct span group)
{
    uint64_t lowest = UINT64_MAX;

    for (size_t size = 0; size <= group.size; size++) {
        char folder[2 * PATH_MAX];
        if (size < group.size && group.data[size] != '/')
            continue;
        (void)snprintf(folder, sizeof(folder), "%s/%s%.*s", root, mount, (int)size, group.data);
        uint64_t limit = controller->read_limit(folder);
        lowest = MIN(lowest, limit);
    }
    return lowest;
}

/* For "ID:CONTROLLERS:GROUP", where version 2 names no controller. */
static uint64_t limit_of_membership(const struct controller *controller, const char *root,
                                    const char *line)
{
    struct span rest = {line, strcspn(line, "\n")};

    span_cut(&rest, ':');
    struct span names = span_cut(&rest, ':');
    if (names.size == 0)
        return lowest_above(controller, root, "", rest);
    for (struct span name; span_next_item(&names, ',', &name);)
        if (span_equals(name, span_of(controller->name)))
            return lowest_above(controller, root, controller->name, rest);
    return UINT64_MAX;
}

static uint64_t lowest_limit(const struct controller *controller, const char *root,
                             const char *memberships)
{
    uint64_t lowest = UINT64_MAX;
    char line[PATH_MAX];
    FILE *file = fopen(memberships, "re");
    if (file == NULL)
        return lowest;

    while (fgets(line, sizeof(line), file) != NULL) {
        uint64_t limit = limit_of_membership(controller, root, line);
        lowest = MIN(lowest, limit);
    }
    (void)fclose(file);
    return lowest;
}

unsigned machine_cgroup_cpus(const char *root, const char *memberships)
{
    uint64_t cpus = lowest_limit(&(struct controller){"cpu", read_cpus}, root, memberships);
    return (unsigned)MIN(cpus, UINT_MAX);
}

uint64_t machine_cgroup_memory_bytes(const char *root, const char *memberships)
{
    return lowest_limit(&(struct controller){"memory", read_memory}, root, memberships);
}

uint64_t machine_memory_bytes(void)
{
    return machine_cgroup_memory_bytes(CGROUP_ROOT, OWN_MEMBERSHIPS);
}

static unsigned allowed_cpus(void)
{
    cpu_set_t set;
    return sched_getaffinity(0, sizeof(set), &set) == 0 ? (unsigned)CPU_COUNT(&set) : 1;
}

unsigned machine_quota_cpus(void)
{
    return machine_cgroup_cpus(CGROUP_ROOT, OWN_MEMBERSHIPS);
}

unsigned machine_cpus(void)
{
    unsigned cpus = allowed_cpus();
    unsigned quota = machine_quota_cpus();
    return MIN(cpus, quota);
}

static size_t default_stack_bytes(void)
{
    pthread_attr_t attributes;
    size_t size = 0;

    if (pthread_attr_init(&attributes) == 0) {
        (void)pthread_attr_getstacksize(&attributes, &size);
        (void)pthread_attr_destroy(&attributes);
    }
    return size;
}

int machine_blame_stacks(int cause, unsigned threads, struct error *error)
{
    struct rlimit addresses = {RLIM_INFINITY, RLIM_INFINITY};
    struct rlimit data = addresses;

    (void)getrlimit(RLIMIT_AS, &addresses);
    (void)getrlimit(RLIMIT_DATA, &data);

    rlim_t limit = MIN(addresses.rlim_cur, data.rlim_cur);
    if ((cause != EAGAIN && cause != ENOMEM) || limit == RLIM_INFINITY)
        return -1;

    unsigned long long stack_kib = default_stack_bytes() / 1024;
    return error_set(error,
                     "%s. Each thread's stack takes %llu KiB, or %llu KiB for --threads %u, of the "
                     "%llu KiB that ulimit -%c allows: lower --threads or ulimit -s, or raise that "
                     "limit",
                     error->text, stack_kib, stack_kib * threads, threads,
                     (unsigned long long)limit / 1024, limit == addresses.rlim_cur ? 'v' : 'd');
}

unsigned machine_descriptors(void)
{
    struct rlimit limit = {0};

    (void)getrlimit(RLIMIT_NOFILE, &limit);
    return (unsigned)MIN(limit.rlim_cur, INT_MAX);
}

void machine_raise_descriptors(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        (void)setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}
