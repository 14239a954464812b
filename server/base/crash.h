/* Notes what a thread was doing when it crashed the process, for another process to read. */
#ifndef SERVER_BASE_CRASH_H
#define SERVER_BASE_CRASH_H

#include <stddef.h>

/* What the calling thread is doing, or NULL. Only that thread's own signal handler reads it. */
extern _Thread_local const char *volatile crash_activity;

/* From now on a crash copies that to `note`, which must be zeros, and then takes its usual course.
 * Call it once, before any thread starts. */
void crash_watch(char *note, size_t size);

/* Between these, a note is made even if the calling thread overflows its stack. */
void crash_thread_start(void);
void crash_thread_stop(void);

#endif
