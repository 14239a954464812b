/* What the machine allows this process, for the defaults that follow it. */
#ifndef SERVER_CONFIG_MACHINE_H
#define SERVER_CONFIG_MACHINE_H

#include <stdint.h>

#include "server/base/error.h"

/* The CPUs that it may run on, or fewer if its cgroup has a quota. At least 1. */
unsigned machine_cpus(void);

/* The lowest CPU quota, rounded up, of the cgroups in the file `memberships` and of their parents,
 * in version 1 or 2, mounted at `root`. UINT_MAX if there is none. */
unsigned machine_cgroup_cpus(const char *root, const char *memberships);

/* The same, of its own cgroups. */
unsigned machine_quota_cpus(void);

/* The lowest limit on memory, found in the same two ways. Huge if there is none. */
uint64_t machine_cgroup_memory_bytes(const char *root, const char *memberships);
uint64_t machine_memory_bytes(void);

/* Adds to the error of a thread that could not start, with errno `cause`, how the threads' stacks
 * compare with the limit on the process's memory. Adds nothing if that cannot be why. Returns -1.
 */
int machine_blame_stacks(int cause, unsigned threads, struct error *error);

/* The limit on open descriptors; and raising it to the hard limit. */
unsigned machine_descriptors(void);
void machine_raise_descriptors(void);

#endif
