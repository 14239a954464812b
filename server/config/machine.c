#include "server/config/machine.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "server/base/macros.h"

/* Marks the unified hierarchy's line in /proc/self/cgroup. */
#define UNIFIED "0::"

/* Finds the file's first line that starts with `prefix`, and returns the rest of it, or NULL. */
static const char *find_line(const char *path, const char *prefix, char line[PATH_MAX])
{
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return NULL;

    const char *rest = NULL;
    while (rest == NULL && fgets(line, PATH_MAX, file) != NULL) {
        line[strcspn(line, "\n")] = '\0';
        if (strncmp(line, prefix, strlen(prefix)) == 0)
            rest = line + strlen(prefix);
    }
    (void)fclose(file);
    return rest;
}

/* The file holds "QUOTA PERIOD", or "max PERIOD". */
static unsigned read_quota(const char *path)
{
    char line[PATH_MAX];
    if (find_line(path, "", line) == NULL)
        return UINT_MAX;

    char *rest;
    unsigned long long quota = strtoull(line, &rest, 10);
    unsigned long long period = strtoull(rest, NULL, 10);
    if (quota == 0 || period == 0)
        return UINT_MAX;
    return (unsigned)MIN((quota + period - 1) / period, UINT_MAX);
}

unsigned machine_cgroup_cpus(const char *root, const char *group)
{
    unsigned lowest = UINT_MAX;

    for (int size = 0, end = (int)strlen(group); size <= end; size++) {
        char path[2 * PATH_MAX];
        if (size < end && group[size] != '/')
            continue;
        (void)snprintf(path, sizeof(path), "%s%.*s/cpu.max", root, size, group);
        unsigned quota = read_quota(path);
        lowest = MIN(lowest, quota);
    }
    return lowest;
}

unsigned machine_allowed_cpus(void)
{
    cpu_set_t set;
    return sched_getaffinity(0, sizeof(set), &set) == 0 ? (unsigned)CPU_COUNT(&set) : 1;
}

unsigned machine_cpus(void)
{
    unsigned cpus = machine_allowed_cpus();
    char line[PATH_MAX];
    const char *group = find_line("/proc/self/cgroup", UNIFIED, line);
    unsigned quota = group != NULL ? machine_cgroup_cpus("/sys/fs/cgroup", group) : UINT_MAX;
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
