#include "server/config/machine.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "proto/span.h"
#include "server/base/macros.h"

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
static unsigned read_quota(const char *folder)
{
    char line[PATH_MAX];
    char *rest = line;
    long long quota = 0;

    if (read_line(folder, "cpu.max", line)) {
        quota = strtoll(line, &rest, 10);
    } else if (read_line(folder, "cpu.cfs_quota_us", line)) {
        quota = strtoll(line, NULL, 10);
        if (!read_line(folder, "cpu.cfs_period_us", line))
            return UINT_MAX;
    }

    long long period = quota > 0 ? strtoll(rest, NULL, 10) : 0;
    return period > 0 ? (unsigned)MIN((quota - 1) / period + 1, UINT_MAX) : UINT_MAX;
}

/* A container may see only its own group, mounted as the root. That one is read too. */
static unsigned lowest_quota(const char *root, const char *controller, struct span group)
{
    unsigned lowest = UINT_MAX;

    for (size_t size = 0; size <= group.size; size++) {
        char folder[2 * PATH_MAX];
        if (size < group.size && group.data[size] != '/')
            continue;
        (void)snprintf(folder, sizeof(folder), "%s%s%.*s", root, controller, (int)size, group.data);
        unsigned quota = read_quota(folder);
        lowest = MIN(lowest, quota);
    }
    return lowest;
}

/* For "ID:CONTROLLERS:GROUP", where version 2 names no controller. */
static unsigned quota_of_membership(const char *root, const char *line)
{
    struct span rest = {line, strcspn(line, "\n")};

    span_cut(&rest, ':');
    struct span controllers = span_cut(&rest, ':');
    if (controllers.size == 0)
        return lowest_quota(root, "", rest);
    for (struct span name; span_next_item(&controllers, ',', &name);)
        if (span_equals(name, SPAN("cpu")))
            return lowest_quota(root, "/cpu", rest);
    return UINT_MAX;
}

unsigned machine_cgroup_cpus(const char *root, const char *memberships)
{
    unsigned lowest = UINT_MAX;
    char line[PATH_MAX];
    FILE *file = fopen(memberships, "re");
    if (file == NULL)
        return lowest;

    while (fgets(line, sizeof(line), file) != NULL) {
        unsigned quota = quota_of_membership(root, line);
        lowest = MIN(lowest, quota);
    }
    (void)fclose(file);
    return lowest;
}

static unsigned allowed_cpus(void)
{
    cpu_set_t set;
    return sched_getaffinity(0, sizeof(set), &set) == 0 ? (unsigned)CPU_COUNT(&set) : 1;
}

unsigned machine_quota_cpus(void)
{
    return machine_cgroup_cpus("/sys/fs/cgroup", "/proc/self/cgroup");
}

unsigned machine_cpus(void)
{
    unsigned cpus = allowed_cpus();
    unsigned quota = machine_quota_cpus();
    return MIN(cpus, quota);
}

unsigned machine_raise_descriptors(void)
{
    struct rlimit limit = {0};
    (void)getrlimit(RLIMIT_NOFILE, &limit);

    struct rlimit raised = {limit.rlim_max, limit.rlim_max};
    if (setrlimit(RLIMIT_NOFILE, &raised) == 0)
        limit = raised;
    return (unsigned)MIN(limit.rlim_cur, INT_MAX);
}
