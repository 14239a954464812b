/* A module's counters and gauges. One bad line would fail a whole scrape, so all text is checked.
 * Values are relaxed, as they order no other memory. */
#include "proto/http_reply.h"
#include "proto/utf8.h"
#include "server/base/report.h"
#include "server/module/module.h"
#include "server/stats/custom.h"
#include "server/stats/stats.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define COUNTER_SUFFIX "_total"

struct tpoold_counter {
    stats_value value;
};

struct tpoold_gauge {
    stats_value value;
};

static size_t word_size(const char *text)
{
    return strspn(text, LETTERS) > 0 ? strspn(text, LETTERS "0123456789") : 0;
}

static bool is_plain_text(const char *text)
{
    return text != NULL && strlen(text) < CUSTOM_TEXT_SIZE && strchr(text, '\\') == NULL &&
           http_is_field_value(span_of(text)) && utf8_is_valid(span_of(text));
}

/* Returns what follows name="value", or NULL. */
static const char *pass_label(const char *label)
{
    size_t size = word_size(label);
    if (size == 0 || strncmp(label, "__", 2) == 0 || strncmp(label + size, "=\"", 2) != 0)
        return NULL;

    const char *quote = strchr(label + size + 2, '"');
    return quote != NULL ? quote + 1 : NULL;
}

static bool is_repeat(const char *first, const char *label)
{
    for (; first < label; first = pass_label(first) + 1) {
        if (strncmp(first, label, word_size(label) + strlen("=")) == 0)
            return true;
    }
    return false;
}

static bool are_labels(const char *text)
{
    const char *first = text + 1;

    for (char separator = '{'; *text == separator; separator = ',') {
        const char *end = pass_label(text + 1);
        if (end == NULL || is_repeat(first, text + 1))
            return false;
        text = end;
    }
    return text > first && strcmp(text, "}") == 0;
}

/* As the name tells the kind, no reload can give one name two kinds. */
static const char *flaw_of(const char *name, const char *help, bool is_gauge)
{
    if (!is_plain_text(name) || !is_plain_text(help))
        return "its name and help must be UTF-8 of up to 255 bytes, with no backslash or line "
               "break";

    size_t size = word_size(name);
    size_t suffix_size = strlen(COUNTER_SUFFIX);
    bool is_total =
        size >= suffix_size && strncmp(name + size - suffix_size, COUNTER_SUFFIX, suffix_size) == 0;

    if (size == 0 || (name[size] != '\0' && !are_labels(name + size)))
        return "it must have the form name or name{a=\"x\",b=\"y\"}";
    if (span_starts_with(span_of(name), SPAN("tpoold_")))
        return "names that start with tpoold_ are the server's";
    return is_total == is_gauge ? "a counter's name ends in _total, and no gauge's does" : NULL;
}

static void *find(tpoold_server_t *server, const char *name, const char *help, bool is_gauge)
{
    struct stats *stats = server->all->stats;
    struct custom_metric metric = {.is_gauge = is_gauge};
    const char *flaw = flaw_of(name, help, is_gauge);
    stats_value *value = NULL;

    if (flaw == NULL) {
        span_put(metric.name, span_of(name));
        span_put(metric.help, span_of(help));
        value = custom_find(stats_custom(stats), stats_slot_number(stats, stats_own_slot(stats)),
                            &metric);
    }
    if (value == NULL)
        report_limited(&server->all->metric_failures, TPOOL_LOG_ERROR,
                       "%s: cannot have the metric %.80s: %s", server->file,
                       name != NULL ? name : "NULL",
                       flaw != NULL ? flaw : "the modules have 1024 already");
    return value;
}

tpoold_counter_t *tpoold_counter(tpoold_server_t *server, const char *name, const char *help)
{
    return find(server, name, help, false);
}

tpoold_gauge_t *tpoold_gauge(tpoold_server_t *server, const char *name, const char *help)
{
    return find(server, name, help, true);
}

void tpoold_counter_add(tpoold_counter_t *counter, uint64_t amount)
{
    if (counter != NULL)
        atomic_fetch_add_explicit(&counter->value, amount, memory_order_relaxed);
}

void tpoold_gauge_add(tpoold_gauge_t *gauge, int64_t amount)
{
    if (gauge != NULL)
        atomic_fetch_add_explicit(&gauge->value, (uint64_t)amount, memory_order_relaxed);
}

void tpoold_gauge_set(tpoold_gauge_t *gauge, int64_t value)
{
    if (gauge != NULL)
        stats_set(&gauge->value, (uint64_t)value);
}
