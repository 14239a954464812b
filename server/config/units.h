/* Numbers as people write them. The parsers ignore the locale, and return false for anything
 * malformed, negative or too large for the result. */
#ifndef SERVER_CONFIG_UNITS_H
#define SERVER_CONFIG_UNITS_H

#include "proto/span.h"

#define UNITS_TEXT_SIZE 32

/* Plain decimal digits. Unlike span_to_number, it goes up to UINT64_MAX. */
bool units_parse_count(struct span text, uint64_t *count);

/* "250us", "20ms", "1.5s", "2m", "1h", in any letter case; a bare number is seconds. The result is
 * rounded up, so only a zero gives 0, and is at most INT64_MAX, so it can be added to a clock. */
bool units_parse_duration(struct span text, uint64_t *ns);

/* "512", "64k", "1.5M", "2GiB", in any letter case. Every multiple is a power of 1024. */
bool units_parse_size(struct span text, size_t *bytes);

/* These write the value exactly, in a form that the parsers read back, and return `text`. */
const char *units_format_duration(uint64_t ns, char text[UNITS_TEXT_SIZE]);
const char *units_format_size(size_t bytes, char text[UNITS_TEXT_SIZE]);

#endif
