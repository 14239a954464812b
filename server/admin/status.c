/* /stats, as JSON. */
#include <inttypes.h>

#include "proto/utf8.h"
#include "server/admin/pages.h"
#include "server/admin/snapshot.h"
#include "server/config/config.h"
#include "server/handlers/builtin.h"

/* Returns what follows. A name holds no control character, but need not be UTF-8. */
static struct span write_character(tpoold_request_t *request, struct span text)
{
    size_t size = utf8_char_size(text);
    if (size == 0)
        tpoold_print(request, UTF8_REPLACEMENT);
    else if (*text.data == '"' || *text.data == '\\')
        tpoold_print(request, "\\");
    tpoold_write(request, text.data, size);
    return span_after(text, MAX(size, 1));
}

static void write_name(tpoold_request_t *request, const char *name)
{
    if (name == NULL) {
        tpoold_print(request, "null");
        return;
    }
    tpoold_print(request, "\"");
    for (struct span rest = span_of(name); rest.size > 0;)
        rest = write_character(request, rest);
    tpoold_print(request, "\"");
}

static void write_measure(tpoold_request_t *request, const struct snapshot_measure *measure,
                          const uint64_t *values)
{
    if (measure->label == NULL) {
        tpoold_printf(request, "%" PRIu64, values[measure->first]);
        return;
    }
    for (size_t i = 0; i < measure->count; i++)
        tpoold_printf(request, "%s\"%s\": %" PRIu64, i == 0 ? "{" : ", ", measure->word(i),
                      values[measure->first + i]);
    tpoold_print(request, "}");
}

static void write_measures(tpoold_request_t *request, const uint64_t *values, const char *indent)
{
    for (const struct snapshot_measure *measure = snapshot_measures; measure->key; measure++) {
        tpoold_printf(request, ",\n%s\"%s\": ", indent, measure->key);
        write_measure(request, measure, values);
    }
}

static void write_bucket(tpoold_request_t *request, size_t index, uint64_t count)
{
    struct snapshot_seconds above = snapshot_seconds(index ? stats_bucket_bound_ns(index - 1) : 0);
    struct snapshot_seconds up_to = snapshot_seconds(stats_bucket_bound_ns(index));
    tpoold_printf(request, "{\"above\": %s, \"up_to\": %s, \"count\": %" PRIu64 "}", above.text,
                  index + 1 < STATS_BUCKETS ? up_to.text : "null", count);
}

static void write_histogram(tpoold_request_t *request, const char *key,
                            const struct snapshot_histogram *histogram)
{
    tpoold_printf(request, ",\n  \"%s\": {\"count\": %" PRIu64 ", \"sum\": %s, \"buckets\": [", key,
                  histogram->count, snapshot_seconds(histogram->sum_ns).text);
    const char *separator = "";
    for (size_t i = 0; i < STATS_BUCKETS; i++) {
        if (histogram->buckets[i] == 0)
            continue;
        tpoold_printf(request, "%s\n    ", separator);
        write_bucket(request, i, histogram->buckets[i]);
        separator = ",";
    }
    tpoold_print(request, "\n  ]}");
}

static void write_workers(tpoold_request_t *request, struct stats *stats)
{
    tpoold_print(request, ",\n  \"workers\": [");
    const char *separator = "";
    for (size_t i = 0; i < stats_slot_count(stats); i++) {
        struct snapshot_worker worker;
        if (!snapshot_take_worker(&worker, stats_slot_at(stats, i)))
            continue;
        tpoold_printf(request, "%s{\n    \"pid\": %d,\n    \"state\": \"%s\"", separator,
                      worker.pid, worker.state);
        tpoold_printf(request, ",\n    \"uptime_seconds\": %s",
                      snapshot_seconds(worker.uptime_ns).text);
        write_measures(request, worker.values, "    ");
        tpoold_print(request, "\n  }");
        separator = ", ";
    }
    tpoold_print(request, "]");
}

static void write_server(tpoold_request_t *request, const struct snapshot *snapshot)
{
    const struct config *config = request_config(request);
    tpoold_print(request, "\n  \"name\": ");
    write_name(request, config->name);
    tpoold_printf(request,
                  ",\n  \"version\": \"" PACKAGE_VERSION "\""
                  ",\n  \"uptime_seconds\": %s"
                  ",\n  \"ready\": %s"
                  ",\n  \"when_full\": \"%s\""
                  ",\n  \"worker_starts\": %" PRIu64,
                  snapshot_seconds(snapshot->uptime_ns).text,
                  admin_unready_cause(request) == NULL ? "true" : "false",
                  config->block_when_full ? "block" : "reject", snapshot->worker_starts);
}

void status_serve(tpoold_request_t *request)
{
    struct snapshot snapshot;
    snapshot_take(&snapshot, request_stats(request));

    admin_begin_reply(request, "application/json");
    tpoold_print(request, "{");
    write_server(request, &snapshot);
    write_measures(request, snapshot.values, "  ");
    write_histogram(request, "queue_wait_seconds", &snapshot.queue_wait);
    write_histogram(request, "handler_seconds", &snapshot.handler);
    write_workers(request, request_stats(request));
    tpoold_print(request, "\n}\n");
}
