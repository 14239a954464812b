/* Times as the helper `now` shifts and writes them, in English and the Gregorian calendar. */
#ifndef SERVER_STUBS_EXPR_DATE_H
#define SERVER_STUBS_EXPR_DATE_H

#include "proto/span.h"
#include "server/base/arena.h"
#include "server/base/error.h"

#define DATE_BYTES(pattern_size) (32 + 10 * (pattern_size))

struct date_zone;

/* "UTC", "GMT+10:00", or a name in the system's tzdata. NULL, with the error set, on failure. */
const struct date_zone *date_zone_load(struct arena *arena, struct span name, struct error *error);

/* Adds an offset such as "-3 days". False if it is none, or leads outside the years 1 to 9999. */
bool date_shift(int64_t *unix_ms, struct span offset);

/* `pattern` is one of Java's SimpleDateFormat, "epoch", "unix", or empty for ISO 8601. A NULL
 * `zone` is UTC. Writes at most DATE_BYTES(pattern.size), and returns their end; or NULL if the
 * pattern is not valid, or the zone's file does not reach that time. */
char *date_write(char *out, int64_t unix_ms, struct span pattern, const struct date_zone *zone);

#endif
