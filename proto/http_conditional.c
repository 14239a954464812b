#include "proto/http_conditional.h"

#include "proto/ascii.h"
#include "proto/http_head.h"
#include "proto/http_reply.h"

/* ---- Dates ---- */

#define MONTHS 12
#define YEAR_ZERO 1900 /* of struct tm */

/* What follows the day's name. Each small letter is a digit, or a letter of the month's name. */
static const struct span layouts[] = {
    SPAN_INIT("dd nnn yyyy hh:mm:ss GMT"),
    SPAN_INIT("dd-nnn-yy hh:mm:ss GMT"),
    SPAN_INIT("nnn dd hh:mm:ss yyyy"),
    SPAN_INIT("nnn  d hh:mm:ss yyyy"),
};

static int month_of(const char *name)
{
    static const char *const names[MONTHS] = {"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                              "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
    int month = 0;

    while (month < MONTHS && !span_equals_nocase((struct span){name, 3}, span_of(names[month])))
        month++;
    return month;
}

static int *number_for(struct tm *date, char letter)
{
    static const char letters[] = "ydhms";
    int *numbers[] = {&date->tm_year, &date->tm_mday, &date->tm_hour, &date->tm_min, &date->tm_sec};
    const char *found = strchr(letters, letter);

    return found != NULL ? numbers[found - letters] : NULL;
}

static bool read_layout(struct span text, struct span layout, struct tm *date)
{
    if (text.size != layout.size)
        return false;

    *date = (struct tm){.tm_mon = month_of(text.data + strcspn(layout.data, "n"))};
    for (size_t i = 0; i < text.size; i++) {
        int *number = number_for(date, layout.data[i]);

        if (number != NULL && ascii_is_digit(text.data[i]))
            *number = *number * 10 + text.data[i] - '0';
        else if (number != NULL || (layout.data[i] != 'n' &&
                                    ascii_lower(text.data[i]) != ascii_lower(layout.data[i])))
            return false;
    }
    return date->tm_mon < MONTHS && date->tm_hour < 24 && date->tm_min < 60 && date->tm_sec <= 60;
}

static int whole_year(int two_digits, time_t now)
{
    struct tm today = {0};
    gmtime_r(&now, &today);

    int latest = YEAR_ZERO + today.tm_year + 50;
    return latest - (latest - two_digits) % 100;
}

static bool to_time(struct tm date, time_t *when)
{
    int day = date.tm_mday;
    int seconds = date.tm_sec;

    date.tm_year -= YEAR_ZERO;
    date.tm_sec = 0; /* a leap second would move the day */
    *when = timegm(&date) + seconds;
    return date.tm_mday == day; /* 30 February has become a day in March */
}

bool http_date_parse(struct span text, time_t now, time_t *when)
{
    struct tm date;

    span_cut(&text, ' ');
    for (size_t i = 0; i < sizeof(layouts) / sizeof(layouts[0]); i++) {
        if (!read_layout(text, layouts[i], &date))
            continue;
        if (strstr(layouts[i].data, "yyyy") == NULL)
            date.tm_year = whole_year(date.tm_year, now);
        return to_time(date, when);
    }
    return false;
}

struct tag {
    struct span text; /* without its quotes */
    bool is_weak;
};

enum comparison {
    WEAK,
    STRONG,
};

enum verdict {
    ABSENT,
    MATCHES,
    DIFFERS,
};

/* Takes a tag, and the comma after it, off a list. A quoted tag may hold commas. */
static struct tag take_tag(struct span *list)
{
    struct tag tag;

    *list = span_trim(*list);
    tag.is_weak = span_take_prefix(list, SPAN("W/"));
    if (span_take_prefix(list, SPAN("\""))) {
        tag.text = span_cut(list, '"');
        span_cut(list, ',');
    } else {
        tag.text = span_trim(span_cut(list, ','));
    }
    return tag;
}

bool http_is_etag(struct span tag)
{
    span_take_prefix(&tag, SPAN("W/"));
    if (tag.size < 2 || tag.data[0] != '"' || tag.data[tag.size - 1] != '"')
        return false;
    for (size_t i = 1; i < tag.size - 1; i++) {
        if (tag.data[i] == '"' || ascii_is_blank(tag.data[i]) || ascii_is_control(tag.data[i]))
            return false;
    }
    return true;
}

static bool lists_tag(struct span list, struct span etag, enum comparison comparison)
{
    if (etag.size == 0)
        return false;

    struct tag ours = take_tag(&etag);
    while (list.size > 0) {
        struct tag theirs = take_tag(&list);
        if (span_equals(theirs.text, ours.text) &&
            (comparison == WEAK || (!theirs.is_weak && !ours.is_weak)))
            return true;
    }
    return false;
}

static enum verdict judge_tags(struct span fields, struct span name, struct span etag,
                               enum comparison comparison)
{
    enum verdict verdict = ABSENT;
    struct span list;

    while (http_field_find(&fields, name, &list)) {
        if (span_equals(list, SPAN("*")) || lists_tag(list, etag, comparison))
            return MATCHES;
        if (list.size > 0)
            verdict = DIFFERS;
    }
    return verdict;
}

/* Empty unless there is exactly one such field. */
static struct span only_value(struct span fields, struct span name)
{
    struct span value;
    struct span repeat;

    if (!http_field_find(&fields, name, &value) || http_field_find(&fields, name, &repeat))
        return SPAN("");
    return value;
}

/* MATCHES if the resource has not changed since the field's date. */
static enum verdict judge_date(struct span fields, struct span name, time_t modified, time_t now)
{
    time_t since;

    if (modified == 0 || !http_date_parse(only_value(fields, name), now, &since))
        return ABSENT;
    return modified <= since ? MATCHES : DIFFERS;
}

/* 13.2.2 */
static int judge_conditions(const struct http_resource *resource, bool reads, struct span fields,
                            time_t now)
{
    enum verdict expected = judge_tags(fields, SPAN("If-Match"), resource->etag, STRONG);
    if (expected == ABSENT)
        expected = judge_date(fields, SPAN("If-Unmodified-Since"), resource->modified, now);
    if (expected == DIFFERS)
        return 412;

    enum verdict cached = judge_tags(fields, SPAN("If-None-Match"), resource->etag, WEAK);
    if (cached == ABSENT && reads)
        cached = judge_date(fields, SPAN("If-Modified-Since"), resource->modified, now);
    if (cached == MATCHES)
        return reads ? 304 : 412;
    return 200;
}

/* 13.1.5. A date within the present second could stand for two versions. */
static bool if_range_holds(const struct http_resource *resource, struct span fields, time_t now)
{
    struct span value;
    time_t date;

    if (!http_field_find(&fields, SPAN("If-Range"), &value) || value.size == 0)
        return true;
    if (http_date_parse(value, now, &date))
        return resource->modified != 0 && date == resource->modified && date < now;
    return lists_tag(value, resource->etag, STRONG);
}

/* Digits, of which there may be more than a number can hold (14.1.2). */
static bool read_position(struct span text, uint64_t *position)
{
    for (size_t i = 0; i < text.size; i++) {
        if (!ascii_is_digit(text.data[i]))
            return false;
    }
    if (!span_to_number(text, position))
        *position = UINT64_MAX;
    return text.size > 0;
}

/* "5-9", "5-" or "-5". One that holds none of the resource gets size 0. False if malformed. */
static bool read_range(struct span text, uint64_t total, struct http_selection *range)
{
    struct span from = span_trim(span_cut(&text, '-'));
    struct span to = span_trim(text);
    uint64_t first = 0;
    uint64_t last = UINT64_MAX;

    if (text.data == NULL || from.size + to.size == 0 ||
        (from.size > 0 && !read_position(from, &first)) ||
        (to.size > 0 && !read_position(to, &last)))
        return false;

    if (from.size == 0) {
        first = last < total ? total - last : 0;
        last = UINT64_MAX;
    }
    if (last >= total)
        last = total - 1;
    *range = (struct http_selection){206, first, first <= last ? last - first + 1 : 0};
    return true;
}

static struct http_selection select_range(struct span value, struct http_selection whole)
{
    struct http_selection chosen = {.status = 416};
    struct span item;

    if (!span_equals_nocase(span_trim(span_cut(&value, '=')), SPAN("bytes")) ||
        !span_next_item(&value, ',', &item))
        return whole;
    do {
        struct http_selection range;

        if (!read_range(item, whole.size, &range) || (range.size > 0 && chosen.size > 0))
            return whole;
        if (range.size > 0)
            chosen = range;
    } while (span_next_item(&value, ',', &item));
    return chosen;
}

/* Most requests have none, and one look at each line then spares six. */
static bool has_selecting_field(struct span fields)
{
    for (; fields.size > 0; span_cut(&fields, '\n')) {
        char initial = ascii_lower(fields.data[0]);

        if ((initial == 'i' && span_starts_with_nocase(fields, SPAN("If-"))) ||
            (initial == 'r' && span_starts_with_nocase(fields, SPAN("Range:"))))
            return true;
    }
    return false;
}

struct http_selection http_select(const struct http_resource *resource, struct span method,
                                  struct span fields, time_t now)
{
    struct http_selection whole = {.status = 200, .size = resource->size};
    bool is_get = span_equals(method, SPAN("GET"));

    /* These select no representation (13.2.1). */
    if (span_equals(method, SPAN("OPTIONS")) || span_equals(method, SPAN("TRACE")))
        return whole;
    if (!has_selecting_field(fields))
        return whole;

    int status =
        judge_conditions(resource, is_get || span_equals(method, SPAN("HEAD")), fields, now);
    if (status != 200)
        return (struct http_selection){.status = status};
    if (!is_get || !resource->serves_ranges || resource->size == 0 ||
        !if_range_holds(resource, fields, now))
        return whole;
    return select_range(only_value(fields, SPAN("Range")), whole);
}

char *http_put_content_range(char *out, struct http_selection selection, uint64_t total_size)
{
    out = span_put(out, SPAN("bytes "));
    if (selection.size > 0) {
        out = span_put(http_put_number(out, selection.offset), SPAN("-"));
        out = http_put_number(out, selection.offset + selection.size - 1);
    } else {
        out = span_put(out, SPAN("*"));
    }
    return http_put_number(span_put(out, SPAN("/")), total_size);
}
