/* Reads the three forms of an HTTP date (RFC 9110, 5.6.7). http_put_date writes the first. */
#ifndef PROTO_HTTP_DATE_H
#define PROTO_HTTP_DATE_H

#include <time.h>

#include "proto/span.h"

/* A year of two digits is the latest such that is at most 50 years after `now`. */
bool http_date_parse(struct span text, time_t now, time_t *when);

#endif
