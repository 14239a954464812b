/* /stats, as JSON. */
#include "server/admin/admin.h"
#include "server/admin/pages.h"
#include "server/config/config.h"
#include "server/json/json.h"
#include "server/stats/snapshot.h"

static void write_labelled(struct json *json, const struct snapshot_measure *measure,
                           const uint64_t *values)
{
    json_name(json, measure->key);
    json_open_object(json);
    for (size_t i = 0; i < measure->count; i++)
        json_number_member(json, measure->word(i), values[measure->first + i]);
    json_close_object(json);
}

static void write_measures(struct json *json, const uint64_t *values)
{
    for (const struct snapshot_measure *measure = snapshot_measures; measure->key; measure++) {
        if (measure->is_duration)
            format_seconds(json, measure->key, values[measure->first]);
        else if (measure->label == NULL)
            json_number_member(json, measure->key, values[measure->first]);
        else
            write_labelled(json, measure, values);
    }
}

static void write_bucket(struct json *json, size_t index, uint64_t count)
{
    json_open_object(json);
    format_seconds(json, "above", index == 0 ? 0 : stats_bucket_bound_ns(index - 1));
    format_seconds(json, "up_to", stats_bucket_bound_ns(index));
    json_number_member(json, "count", count);
    json_close_object(json);
}

static void write_histogram(struct json *json, const char *name,
                            const struct snapshot_histogram *histogram)
{
    json_name(json, name);
    json_open_object(json);
    json_number_member(json, "count", histogram->count);
    format_seconds(json, "sum", histogram->sum_ns);
    json_name(json, "buckets");
    json_open_array(json);
    for (size_t i = 0; i < STATS_BUCKETS; i++) {
        if (histogram->buckets[i] > 0)
            write_bucket(json, i, histogram->buckets[i]);
    }
    json_close_array(json);
    json_close_object(json);
}

static void write_routes(struct json *json, struct stats *stats)
{
    const struct series_name *names[PLACES_COUNT];
    size_t count = series_list(stats_series(stats), names);

    json_name(json, "routes");
    json_open_array(json);
    for (size_t i = 0; i < count; i++) {
        struct snapshot_histogram durations = snapshot_take_series(stats, names[i]);

        json_open_object(json);
        json_text_member(json, "route", names[i]->route);
        json_number_member(json, "status", (uint64_t)names[i]->end.status);
        json_text_member(json, "outcome", series_outcome_word(names[i]->end.outcome));
        json_number_member(json, "requests", durations.count);
        write_histogram(json, "duration_seconds", &durations);
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_worker(struct json *json, const struct snapshot_worker *worker)
{
    json_open_object(json);
    json_number_member(json, "pid", (uint64_t)worker->pid);
    json_text_member(json, "state", worker->state);
    format_seconds(json, "uptime_seconds", worker->uptime_ns);
    write_measures(json, worker->values);
    json_close_object(json);
}

static void write_workers(struct json *json, struct stats *stats)
{
    json_name(json, "workers");
    json_open_array(json);
    for (size_t i = 0; i < stats_slot_count(stats); i++) {
        struct snapshot_worker worker;
        if (snapshot_take_worker(&worker, stats_slot_at(stats, i)))
            write_worker(json, &worker);
    }
    json_close_array(json);
}

static void write_server(struct json *json, const struct snapshot *snapshot)
{
    const struct config *config = request_config(json->request);

    json_text_member(json, "name", config->name);
    json_text_member(json, "version", PACKAGE_VERSION);
    format_seconds(json, "uptime_seconds", snapshot->uptime_ns);
    json_name(json, "ready");
    json_bool(json, probes_unready_cause(json->request) == NULL);
    json_text_member(json, "when_full", config->block_when_full ? "block" : "reject");
    json_number_member(json, "learned_bound", snapshot->learned_bound);
    format_seconds(json, "learned_wait_seconds", snapshot->learned_wait_ns);
    json_number_member(json, "worker_starts", snapshot->worker_starts);
    json_name(json, "control");
    json_bool(json, config->control);
    json_number_member(json, "record", config->record);
    json_number_member(json, "stubs", stubs_count(json->request));
    json_name(json, "needs_token");
    json_bool(json, config->admin_token != NULL);
}

void stats_write(tpoold_request_t *request)
{
    struct snapshot snapshot;
    struct json json;

    snapshot_take(&snapshot, request_stats(request));
    format_begin_json(&json, request);
    write_server(&json, &snapshot);
    write_measures(&json, snapshot.values);
    write_histogram(&json, "queue_wait_seconds", &snapshot.queue_wait);
    write_histogram(&json, "handler_seconds", &snapshot.handler);
    write_routes(&json, request_stats(request));
    write_workers(&json, request_stats(request));
    json_end(&json);
}
