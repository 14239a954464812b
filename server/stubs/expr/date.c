#include "server/stubs/expr/date.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "proto/ascii.h"

#define ZONE_FOLDER "/usr/share/zoneinfo/"
#define ZONE_NAME_MAX 64
#define ZONE_FILE_MAX 65536
#define FIRST_MS INT64_C(-62135596800000)
#define LAST_MS INT64_C(253402300799999)

/* The C library knows one zone for the whole process, so a zone's file is read here (RFC 8536). */
struct date_zone {
    int fixed_offset; /* in seconds, if it has no file */
    const char *fixed_name;

    const uint8_t *times, *type_indexes, *types;
    const char *names;
    size_t time_count, type_count, names_size;
    bool changes_later; /* by a rule, after the last of `times` */
};

enum {
    HEADER_BYTES = 44,
    TYPE_BYTES = 6,
    TIME_BYTES = 8
};

static uint64_t big_endian(const uint8_t *bytes, size_t size)
{
    uint64_t number = 0;

    while (size-- > 0)
        number = number << 8 | *bytes++;
    return number;
}

/* One of the file's two blocks. Returns its size, or 0 if it does not fit. */
static size_t read_block(struct date_zone *zone, const uint8_t *block, size_t room,
                         size_t time_bytes)
{
    if (room < HEADER_BYTES || memcmp(block, "TZif", 4) != 0)
        return 0;
    zone->time_count = big_endian(block + 32, 4);
    zone->type_count = big_endian(block + 36, 4);
    zone->names_size = big_endian(block + 40, 4);

    uint64_t size = HEADER_BYTES + big_endian(block + 20, 4) + big_endian(block + 24, 4) +
                    big_endian(block + 28, 4) * (time_bytes + 4) +
                    (uint64_t)zone->time_count * (time_bytes + 1) +
                    (uint64_t)zone->type_count * TYPE_BYTES + zone->names_size;
    if (size > room)
        return 0;
    zone->times = block + HEADER_BYTES;
    zone->type_indexes = zone->times + zone->time_count * time_bytes;
    zone->types = zone->type_indexes + zone->time_count;
    zone->names = (const char *)zone->types + zone->type_count * TYPE_BYTES;
    return size;
}

static bool read_zone(struct arena *arena, struct date_zone *zone, int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;

    size_t size = (size_t)MIN(status.st_size, ZONE_FILE_MAX);
    uint8_t *file = arena_alloc(arena, size);
    if (file == NULL || read(fd, file, size) != (ssize_t)size)
        return false;

    size_t first = read_block(zone, file, size, 4);
    size_t second = first > 0 ? read_block(zone, file + first, size - first, TIME_BYTES) : 0;
    zone->changes_later = memchr(file + first + second, ',', size - first - second) != NULL;
    errno = EINVAL;
    return second > 0;
}

/* "+10", "-03:30" or "+0530" */
static bool read_fixed_offset(struct span text, int *seconds)
{
    bool west = span_take_prefix(&text, SPAN("-"));
    uint64_t hours, minutes = 0;

    if (!west && !span_take_prefix(&text, SPAN("+")))
        return false;

    struct span first = span_cut(&text, ':');
    if (text.data == NULL && first.size > 2) {
        first.size -= 2;
        text = (struct span){first.data + first.size, 2};
    }
    if (!span_to_number(first, &hours) || (text.data != NULL && !span_to_number(text, &minutes)) ||
        hours > 23 || minutes > 59)
        return false;
    *seconds = (int)(hours * 3600 + minutes * 60) * (west ? -1 : 1);
    return true;
}

const struct date_zone *date_zone_load(struct arena *arena, struct span name, struct error *error)
{
    struct date_zone *zone = arena_alloc(arena, sizeof(*zone) + name.size + 1);
    if (zone == NULL) {
        error_set(error, "out of memory");
        return NULL;
    }
    *zone = (struct date_zone){.fixed_name = (char *)(zone + 1)};
    *span_put((char *)(zone + 1), name) = '\0';

    struct span rest = name;
    if (span_equals(name, SPAN("UTC")) ||
        (span_take_prefix(&rest, SPAN("GMT")) &&
         (rest.size == 0 || read_fixed_offset(rest, &zone->fixed_offset))))
        return zone;

    char path[sizeof(ZONE_FOLDER) + ZONE_NAME_MAX];
    snprintf(path, sizeof(path), ZONE_FOLDER "%s", zone->fixed_name);
    errno = ENOENT;

    int fd = span_contains(name, '.') ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    bool is_read = fd >= 0 && read_zone(arena, zone, fd);
    if (!is_read)
        error_set(error, "cannot read the time zone %s: %m", path);
    if (fd >= 0)
        close(fd);
    return is_read ? zone : NULL;
}

/* Unlike localtime_r, it leaves the name in `name`. */
static bool local_time(time_t when, const struct date_zone *zone, struct tm *tm, struct span *name)
{
    int offset = zone != NULL ? zone->fixed_offset : 0;

    *name = zone != NULL ? span_of(zone->fixed_name) : SPAN("UTC");
    if (zone != NULL && zone->times != NULL) {
        size_t passed = zone->time_count;

        while (passed > 0 &&
               (int64_t)big_endian(zone->times + (passed - 1) * TIME_BYTES, TIME_BYTES) > when)
            passed--;

        size_t index = passed > 0 ? zone->type_indexes[passed - 1] : 0;
        if ((passed == zone->time_count && zone->changes_later) || index >= zone->type_count)
            return false;

        const uint8_t *type = zone->types + index * TYPE_BYTES;
        size_t at = MIN(type[5], zone->names_size);
        offset = (int32_t)big_endian(type, 4);
        *name = (struct span){zone->names + at, strnlen(zone->names + at, zone->names_size - at)};
    }
    when += offset;
    if (gmtime_r(&when, tm) == NULL)
        return false;
    tm->tm_gmtoff = offset;
    return true;
}

static int millisecond_of(int64_t unix_ms)
{
    return (int)((unix_ms % 1000 + 1000) % 1000);
}

/* The 31st of a month that has none is its last day. */
static int64_t add_months(int64_t unix_ms, int months)
{
    time_t when = (unix_ms - millisecond_of(unix_ms)) / 1000;
    struct tm tm;

    gmtime_r(&when, &tm);
    tm.tm_mon += months;

    struct tm last = {.tm_year = tm.tm_year, .tm_mon = tm.tm_mon + 1};
    timegm(&last);
    tm.tm_mday = MIN(tm.tm_mday, last.tm_mday);
    return (int64_t)timegm(&tm) * 1000 + millisecond_of(unix_ms);
}

bool date_shift(int64_t *unix_ms, struct span offset)
{
    static const struct {
        const char *name;
        int64_t ms;
        int months;
    } units[] = {{"milliseconds", 1}, {"seconds", 1000}, {"minutes", 60000}, {"hours", 3600000},
                 {"days", 86400000},  {"months", 0, 1},  {"years", 0, 12}};
    struct span digits = span_cut(&offset, ' ');
    bool back = !span_take_prefix(&digits, SPAN("+")) && span_take_prefix(&digits, SPAN("-"));
    uint64_t size;

    if (!span_to_number(digits, &size) || size > INT32_MAX)
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
        int64_t count = back ? -(int64_t)size : (int64_t)size;

        if (!span_equals_nocase(offset, span_of(units[i].name)))
            continue;
        if (size * (uint64_t)units[i].months > 12 * 9999)
            return false;
        *unix_ms = units[i].months > 0 ? add_months(*unix_ms, (int)count * units[i].months)
                                       : *unix_ms + count * units[i].ms;
        return *unix_ms >= FIRST_MS && *unix_ms <= LAST_MS;
    }
    return false;
}

static char *put_padded(char *out, uint64_t number, size_t width)
{
    size_t digits = 1;

    for (uint64_t rest = number; rest >= 10; rest /= 10)
        digits++;
    digits = MAX(digits, width);
    for (size_t i = digits; i-- > 0; number /= 10)
        out[i] = (char)('0' + number % 10);
    return out + digits;
}

static char *put_name(char *out, const char *name, size_t width)
{
    return span_put(out, (struct span){name, width < 4 ? 3 : strlen(name)});
}

/* As Java's X, XX and XXX. */
static char *put_offset(char *out, long seconds, size_t width)
{
    uint64_t minutes = (uint64_t)(seconds < 0 ? -seconds : seconds) / 60;

    *out++ = seconds < 0 ? '-' : '+';
    out = put_padded(out, minutes / 60, 2);
    if (width > 2)
        *out++ = ':';
    return width > 1 ? put_padded(out, minutes % 60, 2) : out;
}

/* In the United States' weeks, of which the first holds 1 January. */
static int week_year(const struct tm *tm)
{
    return tm->tm_year + 1900 + (tm->tm_mon == 11 && tm->tm_mday + 6 - tm->tm_wday > 31);
}

/* -1 if the letter stands for no number. */
static int field_number(char letter, const struct tm *tm, int millisecond)
{
    static const char letters[] = "yYMLdDuHkKhmsS";
    const int numbers[] = {
        tm->tm_year + 1900,
        week_year(tm),
        tm->tm_mon + 1,
        tm->tm_mon + 1,
        tm->tm_mday,
        tm->tm_yday + 1,
        (tm->tm_wday + 6) % 7 + 1,
        tm->tm_hour,
        (tm->tm_hour + 23) % 24 + 1,
        tm->tm_hour % 12,
        (tm->tm_hour + 11) % 12 + 1,
        tm->tm_min,
        tm->tm_sec,
        millisecond,
    };
    const char *found = strchr(letters, letter);

    return found != NULL ? numbers[found - letters] : -1;
}

static char *put_field(char *out, char letter, size_t width, const struct tm *tm, int millisecond)
{
    static const char *const months[] = {"January",   "February", "March",    "April",
                                         "May",       "June",     "July",     "August",
                                         "September", "October",  "November", "December"};
    static const char *const days[] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                       "Thursday", "Friday", "Saturday"};

    if ((letter == 'M' || letter == 'L') && width > 2)
        return put_name(out, months[tm->tm_mon], width);
    if (letter == 'E')
        return put_name(out, days[tm->tm_wday], width);
    if (letter == 'a')
        return span_put(out, tm->tm_hour < 12 ? SPAN("AM") : SPAN("PM"));
    if (letter == 'X' && tm->tm_gmtoff == 0)
        return span_put(out, SPAN("Z"));
    if (letter == 'X' || letter == 'Z')
        return put_offset(out, tm->tm_gmtoff, letter == 'Z' ? 2 : width);

    int number = field_number(letter, tm, millisecond);
    if (number < 0)
        return NULL;
    return put_padded(
        out, (uint64_t)(ascii_lower(letter) == 'y' && width == 2 ? number % 100 : number), width);
}

char *date_write(char *out, int64_t unix_ms, struct span pattern, const struct date_zone *zone)
{
    int millisecond = millisecond_of(unix_ms);
    bool is_quoted = false;
    struct span name;
    struct tm tm;

    if (span_equals(pattern, SPAN("epoch")) || span_equals(pattern, SPAN("unix")))
        return out +
               sprintf(out, "%lld", (long long)(pattern.data[0] == 'e' ? unix_ms : unix_ms / 1000));
    if (!local_time((unix_ms - millisecond) / 1000, zone, &tm, &name))
        return NULL;
    if (pattern.size == 0)
        pattern = SPAN("yyyy-MM-dd'T'HH:mm:ssXXX");
    while (pattern.size > 0 && out != NULL) {
        char byte = pattern.data[0];
        size_t width = 1;

        if (span_starts_with(pattern, SPAN("''"))) {
            *out++ = byte;
            width = 2;
        } else if (byte == '\'') {
            is_quoted = !is_quoted;
        } else if (is_quoted || ascii_lower(byte) < 'a' || ascii_lower(byte) > 'z') {
            *out++ = byte;
        } else {
            while (width < pattern.size && pattern.data[width] == byte)
                width++;
            out = byte == 'z' ? span_put(out, (struct span){name.data, MIN(name.size, 9)})
                              : put_field(out, byte, width, &tm, millisecond);
        }
        pattern = span_after(pattern, width);
    }
    return is_quoted ? NULL : out;
}
