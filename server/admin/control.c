/* /control: the live settings, as JSON. */
#include <stdio.h>
#include <zlib.h>

#include "proto/http_conditional.h"
#include "server/admin/live.h"
#include "server/admin/pages.h"
#include "server/base/clock.h"
#include "server/config/value.h"
#include "server/exchange/exchange.h"
#include "server/json/json.h"

/* How long a call waits for every worker to have its change, and how often it looks. */
#define SETTLE_NS (3 * NS_PER_S)
#define LOOK_NS (500 * NS_PER_US)

#define LEAVING "this worker is leaving, for a reload or a stop"
#define OUTDATED "the settings have changed since that ETag; nothing was changed"

struct call {
    uint64_t proposal;
    uint64_t version; /* of the sum before it */
    uint64_t deadline_ns;
    bool is_conditional;
    tpoold_step_t *finish;
    void *state;
};

static void write_setting(struct json *json, const struct config *values,
                          const struct option_spec *option)
{
    char name[CHANGE_NAME_SIZE];
    char text[UNITS_TEXT_SIZE];
    const char *value = value_format(values, option, 0, text);

    json_name(json, change_name(option, name));
    if (option->type == OPTION_LIST) {
        json_open_array(json);
        for (size_t i = 0; (value = value_format(values, option, i, text)) != NULL; i++)
            json_bytes(json, span_of(value));
        json_close_array(json);
    } else if (value == NULL) {
        json_null(json);
    } else if (option->type == OPTION_SWITCH) {
        json_bool(json, strcmp(value, "on") == 0);
    } else if (option->type == OPTION_COUNT) {
        json_document(json, span_of(value));
    } else {
        json_bytes(json, span_of(strcmp(value, "0") == 0 ? "off" : value));
    }
}

struct etag {
    char text[sizeof("\"12345678\"")];
};

/* It goes by the values, so it holds through a reload that leaves them as they are. */
static struct etag etag_of(const struct live *live)
{
    char text[UNITS_TEXT_SIZE];
    const char *value;
    uLong sum = 0;
    struct etag etag;

    for (const struct option_spec *option = NULL; (option = change_next(option)) != NULL;) {
        for (size_t i = 0; (value = value_format(live_values(live, option), option, i, text)); i++)
            sum = crc32_z(sum, (const Bytef *)value, strlen(value) + 1);
        sum = crc32_z(sum, (const Bytef *)"", 1);
    }
    (void)snprintf(etag.text, sizeof(etag.text), "\"%08x\"", (unsigned)sum);
    return etag;
}

static void write_settings(tpoold_request_t *request)
{
    const struct live *live = request_service(request)->live;
    struct json json;

    tpoold_add_header(request, "ETag", etag_of(live).text);
    format_begin_json(&json, request);
    for (const struct option_spec *option = NULL; (option = change_next(option)) != NULL;)
        write_setting(&json, live_values(live, option), option);
    json_end(&json);
}

static bool is_leaving(const struct stats_gauges *gauges)
{
    return stats_get(&gauges->stopping) || stats_get(&gauges->retiring);
}

/* A worker that serves with an older sum than this one's; 0 if there is none. */
static pid_t find_laggard(struct stats *stats, uint64_t version)
{
    for (size_t i = 0; i < stats_slot_count(stats); i++) {
        const struct stats_slot *slot = stats_slot_at(stats, i);

        if (stats_get(&slot->gauges.max_threads) > 0 && !is_leaving(&slot->gauges) &&
            stats_get(&slot->gauges.changes) < version)
            return stats_pid(slot);
    }
    return 0;
}

static void give_up(tpoold_request_t *request, const struct call *call)
{
    uint64_t version = request_service(request)->live->sum.version;
    pid_t laggard = version > call->version ? find_laggard(request_stats(request), version) : 0;
    struct error error;

    if (laggard != 0)
        error_set(&error, "the change is made, but worker %d does not answer; it will follow",
                  (int)laggard);
    else
        error_set(&error, "the master does not answer; it will make the change when it does");
    report(TPOOL_LOG_WARN, "control: %s", error.text);
    format_error(request, 504, NULL, error.text);
}

static void await_settling(tpoold_request_t *request, void *state)
{
    const struct service *service = request_service(request);
    const struct call *call = state;
    struct live *live = service->live;
    bool is_settled = live->settled >= call->proposal;

    if (!is_settled && !tpoold_cancelled(request) && !is_leaving(service->gauges) &&
        clock_now_ns() < call->deadline_ns) {
        tpoold_continue(request, await_settling, state, LOOK_NS);
        return;
    }
    if (call->is_conditional)
        live->awaits_conditional = false;
    if (tpoold_cancelled(request))
        return;
    if (live->outdated == call->proposal)
        format_error(request, 412, NULL, OUTDATED);
    else if (is_settled)
        call->finish(request, call->state);
    else if (is_leaving(service->gauges))
        format_error(request, 503, NULL, LEAVING ", and the change may be lost; send it again");
    else
        give_up(request, call);
}

void control_propose(tpoold_request_t *request, struct change *change, tpoold_step_t *finish,
                     void *state)
{
    struct live *live = request_service(request)->live;
    struct call *call = tpoold_alloc(request, sizeof(*call));
    const struct option_spec *culprit = NULL;
    char name[CHANGE_NAME_SIZE];
    struct error error;

    if (call == NULL)
        return;
    call->finish = finish;
    call->state = state;
    call->version = live->sum.version;
    call->is_conditional = change->is_conditional;
    if (is_leaving(live->service->gauges)) {
        format_error(request, 503, NULL, LEAVING);
    } else if (live_check(live, change, &culprit, &error) != 0) {
        format_error(request, 400, change_name(culprit, name), error.text);
    } else if (live_propose(live, change, &error) != 0) {
        format_error(request, 503, NULL, error.text);
    } else {
        live->awaits_conditional |= call->is_conditional;
        call->proposal = live->proposed;
        call->deadline_ns = clock_now_ns() + SETTLE_NS;
        await_settling(request, call);
    }
}

static void show_result(tpoold_request_t *request, void *state)
{
    (void)state;
    write_settings(request);
}

static bool is_admitted(tpoold_request_t *request)
{
    return access_admits(request, request_config(request)->control, "--control");
}

/* If-Match is judged here against what this worker has, and by the master against what it lacks.
 * Of two conditional calls that saw the same settings, only one can be made. */
static void change_settings(tpoold_request_t *request, struct change *change)
{
    const struct live *live = request_service(request)->live;
    struct etag etag = etag_of(live);
    struct http_resource settings = {.etag = span_of(etag.text)};
    struct span wanted = http_field_first(request_fields(request), SPAN("If-Match"));

    change->is_conditional = wanted.size > 0 && !span_equals(wanted, SPAN("*"));
    if ((change->is_conditional && live->awaits_conditional) ||
        http_select(&settings, request_method(request), request_fields(request), time(NULL))
                .status == 412)
        format_error(request, 412, NULL, OUTDATED);
    else
        control_propose(request, change, show_result, NULL);
}

void control_serve(tpoold_request_t *request)
{
    if (is_admitted(request))
        write_settings(request);
}

void control_patch(tpoold_request_t *request)
{
    struct change change = {0};
    char field[CHANGE_NAME_SIZE];
    struct error error;

    if (!is_admitted(request))
        return;
    if (patch_parse(&change, request_body(request), field, &error) != 0)
        format_error(request, 400, field[0] != '\0' ? field : NULL, error.text);
    else if (!change_sets_any(&change))
        write_settings(request);
    else
        change_settings(request, &change);
    change_clear(&change);
}

void control_reset(tpoold_request_t *request)
{
    struct change change = {0};

    change_reset_all(&change);
    if (is_admitted(request))
        change_settings(request, &change);
}
