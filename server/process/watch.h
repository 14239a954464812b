/* The master's watch over all its workers: their messages, their deadlines and their ends. */
#ifndef SERVER_PROCESS_WATCH_H
#define SERVER_PROCESS_WATCH_H

#include "server/process/child.h"

/* Sleeps until `signals` or a channel is readable, a worker's deadline passes, or `until_ns`, which
 * is near. */
void watch_wait(const struct children *children, int signals, uint64_t until_ns);

/* Reads every channel, notes the suspended, kills the late and reaps the dead, among them the
 * orphans that fall to a container's first process. The dead's last lines go to `logs`. Returns
 * false if a drain has ended badly. */
bool watch_handle_events(struct children *children, const struct logs *logs);

/* How many sets other than number `current` still have a process. */
unsigned watch_count_old_sets(const struct children *children, unsigned current);

#endif
