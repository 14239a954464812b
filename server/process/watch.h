/* The master's watch over all its workers: their messages, their deadlines and their ends. */
#ifndef SERVER_PROCESS_WATCH_H
#define SERVER_PROCESS_WATCH_H

#include "server/process/child.h"

/* Sleeps until `signals` or a channel is readable, a worker's deadline passes, or `until_ns`. */
void watch_wait(const struct children *children, int signals, uint64_t until_ns);

/* Hears every worker, kills the late and collects the dead, among them the orphans that fall to a
 * container's first process. Returns false if a drain has ended badly. */
bool watch_attend(struct children *children);

/* How many crews other than number `current` still have a process. */
unsigned watch_count_old_crews(const struct children *children, unsigned current);

#endif
