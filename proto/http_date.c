#include "proto/http_date.h"

#include "proto/ascii.h"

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
