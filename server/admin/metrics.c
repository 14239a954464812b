/* /metrics, in Prometheus's text format. No label holds anything that a client sent. */
#include <inttypes.h>
#include <stdio.h>

#include "proto/utf8.h"
#include "server/admin/admin.h"
#include "server/admin/pages.h"
#include "server/base/clock.h"
#include "server/handler/builtin.h"
#include "server/stats/custom.h"
#include "server/stats/snapshot.h"

static void describe(tpoold_request_t *request, const char *metric, const char *type,
                     const char *help)
{
    tpoold_printf(request, "# HELP %s %s\n# TYPE %s %s\n", metric, help, metric, type);
}

static void write_number(tpoold_request_t *request, const char *metric, const char *type,
                         const char *help, uint64_t number)
{
    describe(request, metric, type, help);
    tpoold_printf(request, "%s %" PRIu64 "\n", metric, number);
}

static void write_seconds(tpoold_request_t *request, const char *metric, const char *type,
                          const char *help, uint64_t ns)
{
    describe(request, metric, type, help);
    tpoold_printf(request, "%s %s\n", metric, snapshot_seconds(ns).text);
}

static void write_measure(tpoold_request_t *request, const struct snapshot_measure *measure,
                          const uint64_t *values)
{
    const char *type = measure->first < SNAPSHOT_FIRST_GAUGE ? "counter" : "gauge";
    if (measure->is_duration) {
        write_seconds(request, measure->metric, type, measure->help, values[measure->first]);
        return;
    }
    if (measure->label == NULL) {
        write_number(request, measure->metric, type, measure->help, values[measure->first]);
        return;
    }
    describe(request, measure->metric, type, measure->help);
    for (size_t i = 0; i < measure->count; i++)
        tpoold_printf(request, "%s{%s=\"%s\"} %" PRIu64 "\n", measure->metric, measure->label,
                      measure->word(i), values[measure->first + i]);
}

/* Each bucket is a series for Prometheus to store, so it gets only the customary three a decade. */
static bool is_exported(uint64_t bound_ns)
{
    while (bound_ns % 10 == 0)
        bound_ns /= 10;
    return bound_ns == 1 || bound_ns == 25 || bound_ns == 5;
}

/* `labels` is empty, or as in `a="b",c="d"`. */
static void write_samples(tpoold_request_t *request, const char *metric, const char *labels,
                          const struct snapshot_histogram *histogram)
{
    bool has_labels = labels[0] != '\0';
    const char *comma = has_labels ? "," : "";
    const char *open = has_labels ? "{" : "";
    const char *close = has_labels ? "}" : "";
    uint64_t so_far = 0;

    for (size_t i = 0; i < STATS_BUCKETS; i++) {
        uint64_t bound_ns = stats_bucket_bound_ns(i);
        so_far += histogram->buckets[i];
        if (is_exported(bound_ns))
            tpoold_printf(request, "%s_bucket{%s%sle=\"%s\"} %" PRIu64 "\n", metric, labels, comma,
                          snapshot_seconds(bound_ns).text, so_far);
    }
    tpoold_printf(request, "%s_bucket{%s%sle=\"+Inf\"} %" PRIu64 "\n", metric, labels, comma,
                  histogram->count);
    tpoold_printf(request, "%s_sum%s%s%s %s\n", metric, open, labels, close,
                  snapshot_seconds(histogram->sum_ns).text);
    tpoold_printf(request, "%s_count%s%s%s %" PRIu64 "\n", metric, open, labels, close,
                  histogram->count);
}

static void write_histogram(tpoold_request_t *request, const char *metric, const char *help,
                            const struct snapshot_histogram *histogram)
{
    describe(request, metric, "histogram", help);
    write_samples(request, metric, "", histogram);
}

struct series_labels {
    char text[3 * STATS_ROUTE_SIZE +
              sizeof("route=\"\",status=\"-2147483648\",outcome=\"cancelled\"")];
};

/* One label that is not UTF-8 would fail the whole scrape, so such a route is percent-encoded. */
static struct series_labels labels_of(const struct series_name *name)
{
    struct series_labels labels;
    bool is_utf8 = utf8_is_valid(span_of(name->route));
    char *end = stpcpy(labels.text, "route=\"");

    for (const unsigned char *at = (const unsigned char *)name->route; *at != '\0'; at++) {
        if (*at == '"' || *at == '\\')
            *end++ = '\\';
        if (*at < ' ' || (*at >= 0x80 && !is_utf8))
            end += sprintf(end, "%%%02X", *at);
        else
            *end++ = (char)*at;
    }
    (void)sprintf(end, "\",status=\"%d\",outcome=\"%s\"", name->end.status,
                  series_outcome_word(name->end.outcome));
    return labels;
}

static void write_routes(tpoold_request_t *request, struct stats *stats)
{
    static const char counter[] = "tpoold_route_requests_total";
    static const char histogram[] = "tpoold_route_duration_seconds";
    const struct series_name *names[PLACES_COUNT];
    size_t count = series_list(stats_series(stats), names);

    describe(request, counter, "counter", "Requests by route, status and outcome.");
    for (size_t i = 0; i < count; i++)
        tpoold_printf(request, "%s{%s} %" PRIu64 "\n", counter, labels_of(names[i]).text,
                      snapshot_take_series(stats, names[i]).count);

    describe(request, histogram, "histogram", "From joining the queue to the end of the reply.");
    for (size_t i = 0; i < count; i++) {
        struct snapshot_histogram durations = snapshot_take_series(stats, names[i]);
        write_samples(request, histogram, labels_of(names[i]).text, &durations);
    }
}

static void write_custom(tpoold_request_t *request, struct stats *stats)
{
    const struct custom_metric *metrics[PLACES_COUNT];
    size_t count = custom_list(stats_custom(stats), metrics);
    char name[CUSTOM_TEXT_SIZE] = "";

    for (size_t i = 0; i < count; i++) {
        const struct custom_metric *metric = metrics[i];
        struct span its_name = {metric->name, custom_name_size(metric)};
        uint64_t sum = custom_sum(stats_custom(stats), metric, stats_slot_count(stats));

        if (!span_equals(its_name, span_of(name))) {
            *(char *)mempcpy(name, its_name.data, its_name.size) = '\0';
            describe(request, name, metric->is_gauge ? "gauge" : "counter", metric->help);
        }
        if (metric->is_gauge)
            tpoold_printf(request, "%s %" PRId64 "\n", metric->name, (int64_t)sum);
        else
            tpoold_printf(request, "%s %" PRIu64 "\n", metric->name, sum);
    }
}

static void write_server(tpoold_request_t *request, const struct snapshot *snapshot)
{
    write_number(request, "tpoold_workers", "gauge", "Worker processes, draining ones included.",
                 snapshot->workers);
    write_number(request, "tpoold_worker_starts_total", "counter",
                 "Workers started: at first, at reloads and after crashes.",
                 snapshot->worker_starts);
    write_number(request, "tpoold_ready", "gauge", "1 while /readyz succeeds.",
                 probes_unready_cause(request) == NULL);
    write_number(request, "tpoold_uptime_seconds", "gauge", "Time since the server started.",
                 snapshot->uptime_ns / NS_PER_S);
    write_number(request, "tpoold_learned_bound", "gauge",
                 "Work items that --queue-target auto lets the strictest worker hold; 0 for none.",
                 snapshot->learned_bound);
    write_seconds(request, "tpoold_learned_wait_seconds", "gauge",
                  "The wait that the learned bound stands for.", snapshot->learned_wait_ns);
    describe(request, "tpoold_build_info", "gauge", "The server's version, as a label.");
    tpoold_print(request, "tpoold_build_info{version=\"" PACKAGE_VERSION "\"} 1\n");
}

void metrics_write(tpoold_request_t *request)
{
    struct snapshot snapshot;
    snapshot_take(&snapshot, request_stats(request));

    format_begin_reply(request, "text/plain; version=0.0.4; charset=utf-8");
    for (const struct snapshot_measure *measure = snapshot_measures; measure->key; measure++)
        write_measure(request, measure, snapshot.values);
    write_histogram(request, "tpoold_queue_wait_seconds", "How long requests waited in the queue.",
                    &snapshot.queue_wait);
    write_histogram(request, "tpoold_handler_seconds", "How long requests held a thread.",
                    &snapshot.handler);
    write_routes(request, request_stats(request));
    write_server(request, &snapshot);
    write_custom(request, request_stats(request));
}
