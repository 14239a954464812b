/* What the machine allows this process, for the defaults that follow it. */
#ifndef SERVER_CONFIG_MACHINE_H
#define SERVER_CONFIG_MACHINE_H

/* The CPUs that it may run on, or fewer if its cgroup has a quota. At least 1. */
unsigned machine_cpus(void);

/* The lowest CPU quota, rounded up, of the cgroups in the file `memberships` and of their parents,
 * in version 1 or 2, mounted at `root`. UINT_MAX if there is none. */
unsigned machine_cgroup_cpus(const char *root, const char *memberships);

/* The same, of its own cgroups. */
unsigned machine_quota_cpus(void);

/* Raises the limit on open descriptors to the hard limit, and returns it. */
unsigned machine_raise_descriptors(void);

#endif
