#include "pool/log_line.h"

#include <errno.h>
#include <string.h>
#include <syslog.h>
#include <time.h>

#include "pool/log_escape.h"

enum {
    BODY_MAX = TPOOL_LOG_LINE_MAX - 2, /* a closing brace and the newline always fit */
    TEXT_CUT_MIN = 16,
};

static const struct {
    const char *text;
    const char *json;
    int syslog;
} levels[] = {
    [TPOOL_LOG_DEBUG] = {"DEBUG", "debug", LOG_DEBUG},
    [TPOOL_LOG_INFO] = {"INFO", "info", LOG_INFO},
    [TPOOL_LOG_WARN] = {"WARN", "warn", LOG_WARNING},
    [TPOOL_LOG_ERROR] = {"ERROR", "error", LOG_ERR},
    [TPOOL_LOG_FATAL] = {"FATAL", "fatal", LOG_CRIT},
};

static inline void put_bytes(struct log_line *line, const char *bytes, size_t size)
{
    if (size > BODY_MAX - line->size) {
        line->overflowed = true;
        return;
    }
    memcpy(line->bytes + line->size, bytes, size);
    line->size += size;
}

static inline void put(struct log_line *line, const char *string)
{
    put_bytes(line, string, strlen(string));
}

/* By hand, as an access log would spend most of its time in snprintf(). */
static void put_number(struct log_line *line, long long number, int min_digits)
{
    char digits[sizeof("-9223372036854775808")];
    char *end = digits + sizeof(digits);
    char *start = end;
    unsigned long long rest = (unsigned long long)number;

    for (rest = number < 0 ? -rest : rest; rest > 0 || end - start < min_digits; rest /= 10)
        *--start = (char)('0' + rest % 10);
    if (number < 0)
        *--start = '-';
    put_bytes(line, start, (size_t)(end - start));
}

static void put_escaped(struct log_line *line, const char *text, size_t size,
                        enum escape_style style)
{
    size_t room = BODY_MAX - line->size;
    bool may_cut = line->text_max < room;
    bool is_whole;

    line->size += log__escape(line->bytes + line->size, may_cut ? line->text_max : room, text, size,
                              style, &is_whole);
    if (!is_whole && may_cut)
        put(line, "...");
    else if (!is_whole)
        line->overflowed = true;
}

static void put_string(struct log_line *line, const char *text, size_t size)
{
    if (!line->is_json && size <= line->text_max && log__is_word(text, size)) {
        put_bytes(line, text, size);
        return;
    }
    put(line, "\"");
    put_escaped(line, text, size, line->is_json ? ESCAPE_JSON : ESCAPE_QUOTED);
    put(line, "\"");
}

/* RFC 3339 in UTC. The calendar is worked out once a second, as it takes a process-wide lock. */
static void put_time(struct log_line *line)
{
    static _Thread_local time_t second = -1;
    static _Thread_local char date[sizeof("YYYY-MM-DDThh:mm:ss.")];

    struct timespec now;
    struct tm parts;
    clock_gettime(CLOCK_REALTIME, &now);
    if (now.tv_sec != second && gmtime_r(&now.tv_sec, &parts) != NULL) {
        (void)strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%S.", &parts);
        second = now.tv_sec;
    }
    put(line, date);
    put_number(line, now.tv_nsec / 1000000, 3);
    put(line, "Z");
}

/* RFC 3164, less the time, which the daemon adds. */
static void put_syslog_head(struct log_line *line, const struct log_entry *entry)
{
    const char *program = program_invocation_short_name;

    put(line, "<");
    put_number(line, LOG_DAEMON | levels[entry->level].syslog, 1);
    put(line, ">");
    put_escaped(line, program, strnlen(program, 32), ESCAPE_BARE);
    put(line, "[");
    put_number(line, entry->pid, 1);
    put(line, "]: ");
}

static void put_text_head(struct log_line *line, const struct log_entry *entry)
{
    put_time(line);
    put(line, " [");
    put_number(line, entry->pid, 1);
    put(line, "] ");
    put(line, levels[entry->level].text);
    put(line, " ");
}

static void put_json_head(struct log_line *line, const struct log_entry *entry)
{
    put(line, "{\"time\":\"");
    put_time(line);
    put(line, "\",\"level\":\"");
    put(line, levels[entry->level].json);
    put(line, "\",\"pid\":");
    put_number(line, entry->pid, 1);
    put(line, ",\"message\":");
}

static void put_message(struct log_line *line, const struct log_entry *entry)
{
    bool is_syslog = (entry->flags & TPOOL_LOG_SYSLOG) != 0;

    if (is_syslog)
        put_syslog_head(line, entry);
    if (line->is_json) {
        put_json_head(line, entry);
        put_string(line, entry->message, entry->message_size);
        return;
    }
    if (!is_syslog)
        put_text_head(line, entry);
    put_escaped(line, entry->message, entry->message_size, ESCAPE_BARE);
}

/* A field goes in whole or not at all, so that a JSON line is always valid. */
static void put_field(struct log_line *line, const log_field_t *field)
{
    size_t start = line->size;

    put_bytes(line, line->is_json ? "," : " ", 1);
    put_string(line, field->name, strlen(field->name));
    put_bytes(line, line->is_json ? ":" : "=", 1);
    if (field->text != NULL)
        put_string(line, field->text, field->size);
    else
        put_number(line, field->number, 1);
    if (line->overflowed)
        line->size = start;
}

static bool put_entry(struct log_line *line, const struct log_entry *entry)
{
    line->size = 0;
    line->overflowed = false;
    put_message(line, entry);
    for (size_t i = 0; i < entry->field_count && !line->overflowed; i++)
        put_field(line, &entry->fields[i]);
    return !line->overflowed;
}

void log__line_format(struct log_line *line, const struct log_entry *entry)
{
    line->is_json = (entry->flags & TPOOL_LOG_JSON) != 0;
    line->text_max = BODY_MAX;
    /* Lowering one limit for all texts cuts the longest first. */
    while (!put_entry(line, entry) && line->text_max > TEXT_CUT_MIN)
        line->text_max -= line->text_max / 4;

    if (line->is_json)
        line->bytes[line->size++] = '}';
    line->bytes[line->size++] = '\n';
}
