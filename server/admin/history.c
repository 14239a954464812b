/* /history, as JSON. */
#include "server/stats/history.h"

#include "proto/utf8.h"
#include "server/admin/pages.h"
#include "server/json/json.h"

static void write_percentiles(struct json *json, const char *name,
                              const struct history_percentiles *percentiles)
{
    json_name(json, name);
    if (percentiles->count == 0) {
        json_null(json);
        return;
    }
    json_open_object(json);
    format_seconds(json, "p50", percentiles->p50_ns);
    format_seconds(json, "p90", percentiles->p90_ns);
    format_seconds(json, "p99", percentiles->p99_ns);
    json_close_object(json);
}

static void write_counts(struct json *json, const uint64_t *values)
{
    json_number_member(json, "requests", values[SNAPSHOT_REQUESTS]);
    json_number_member(json, "failed", values[SNAPSHOT_RESPONSES] + values[SNAPSHOT_RESPONSES + 5]);
    json_name(json, "rejected");
    json_open_object(json);
    for (enum refusal why = 0; why < REFUSAL_COUNT; why++)
        if (values[SNAPSHOT_REJECTED + why] > 0)
            json_number_member(json, refusal_word(why), values[SNAPSHOT_REJECTED + why]);
    json_close_object(json);
    json_number_member(json, "cancelled", values[SNAPSHOT_CANCELLED]);
    format_seconds(json, "wasted_seconds", values[SNAPSHOT_WASTED_NS]);
    json_number_member(json, "messages",
                       values[SNAPSHOT_ECHO_BLOCKS] + values[SNAPSHOT_MESSAGES_IN] +
                           values[SNAPSHOT_DATAGRAMS + STATS_DATAGRAM_ECHOED]);
    json_number_member(json, "accepted", values[SNAPSHOT_ACCEPTED]);
    json_number_member(json, "bytes_in", values[SNAPSHOT_BYTES_IN]);
    json_number_member(json, "bytes_out", values[SNAPSHOT_BYTES_OUT]);
}

static void write_gauges(struct json *json, const uint64_t *values)
{
    json_number_member(json, "queue_depth", values[SNAPSHOT_QUEUE_DEPTH]);
    json_number_member(json, "queue_limit", values[SNAPSHOT_QUEUE_LIMIT]);
    json_name(json, "threads");
    json_open_object(json);
    json_number_member(json, "busy", values[SNAPSHOT_THREADS_BUSY]);
    json_number_member(json, "idle", values[SNAPSHOT_THREADS_IDLE]);
    json_number_member(json, "retired", values[SNAPSHOT_THREADS_RETIRED]);
    json_close_object(json);
    json_number_member(json, "connections", values[SNAPSHOT_CONNECTIONS]);
}

static void write_samples(struct json *json, struct stats *stats, uint64_t after, uint64_t since_ns)
{
    struct history_range range = history_samples(stats);
    struct history_sample sample;

    json_name(json, "samples");
    json_open_array(json);
    for (uint64_t id = MAX(range.after, MIN(after, range.last)) + 1; id <= range.last; id++) {
        if (!history_read_sample(stats, id, &sample) || sample.time_ns < since_ns)
            continue;
        json_open_object(json);
        json_number_member(json, "id", id);
        format_seconds(json, "time", sample.time_ns);
        format_seconds(json, "seconds", sample.length_ns);
        write_counts(json, sample.values);
        write_gauges(json, sample.values);
        json_number_member(json, "blocked_workers", sample.blocked_workers);
        json_number_member(json, "learned_bound", sample.learned_bound);
        write_percentiles(json, "queue_wait_seconds", &sample.queue_wait);
        write_percentiles(json, "handler_seconds", &sample.handler);
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_events(struct json *json, struct stats *stats, uint64_t since_ns)
{
    /* A cause may quote the config file, which may hold secrets. */
    bool shows_causes = access_is_trusted(json->request);
    struct history_event events[HISTORY_EVENT_RINGS * HISTORY_EVENTS];
    size_t count = history_read_events(stats, events);

    json_name(json, "events");
    json_open_array(json);
    for (const struct history_event *event = events; event < events + count; event++) {
        if (event->time_ns < since_ns)
            continue;
        json_open_object(json);
        json_number_member(json, "id", event->id);
        format_seconds(json, "time", event->time_ns);
        json_text_member(json, "kind", history_kind_word(event->kind));
        if (event->worker != 0)
            json_number_member(json, "worker", (uint64_t)event->worker);
        if (shows_causes && event->cause[0] != '\0') {
            json_name(json, "cause");
            json_utf8(json, (struct span){event->cause, utf8_valid_size(span_of(event->cause))});
        }
        json_close_object(json);
    }
    json_close_array(json);
}

void history_serve(tpoold_request_t *request)
{
    struct stats *stats = request_stats(request);
    uint64_t now_ns = history_now_ns(stats);
    uint64_t since_ns = now_ns - MIN(now_ns, HISTORY_SPAN_NS);
    const char *text = tpoold_param(request, "after");
    uint64_t after = 0;
    struct json json;

    if (text != NULL && text[0] != '\0' && !span_to_number(span_trim(span_of(text)), &after)) {
        format_error(request, 400, "after", "expected the id of a sample");
        return;
    }
    format_begin_json(&json, request);
    format_seconds(&json, "started", stats_history(stats)->started_ns);
    format_seconds(&json, "now", now_ns);
    write_samples(&json, stats, after, since_ns);
    write_events(&json, stats, since_ns);
    json_end(&json);
}
