/* /__admin/scenarios. A scenario exists while a stub in force names it. */
#include <stdlib.h>

#include "server/admin/live.h"
#include "server/admin/wiremock.h"
#include "server/app/app.h"
#include "server/exchange/exchange.h"
#include "server/stubs/scenario.h"

static struct sequences *sequences_of(tpoold_request_t *request)
{
    return request_service(request)->live->app->router.sequences;
}

static bool is_in(const struct stub *stub, struct span scenario)
{
    return stub->scenario.data != NULL && span_equals(stub->scenario, scenario);
}

static bool exists(const struct index *index, struct span scenario)
{
    for (size_t i = 0; i < index->count; i++) {
        if (is_in(index->entries[i].stub, scenario))
            return true;
    }
    return false;
}

static void restart(tpoold_request_t *request, struct span scenario)
{
    if (scenario.data != NULL)
        scenario_set(sequences_of(request), scenario_key(scenario), SCENARIO_FIRST);
}

void wiremock_restart_scenarios(tpoold_request_t *request, const struct stubs *stubs)
{
    const struct index *index = stubs_in_force(stubs);

    for (size_t i = 0; i < index->count; i++)
        restart(request, index->entries[i].stub->scenario);
}

static int compare_stubs(const void *one, const void *other)
{
    const struct stub *a = *(const struct stub *const *)one;
    const struct stub *b = *(const struct stub *const *)other;
    int order = span_compare(a->scenario, b->scenario);

    return order != 0 ? order : (a->order > b->order) - (a->order < b->order);
}

/* The stubs that have a scenario, by its name and then the oldest first. NULL without memory. */
static const struct stub **sort_members(tpoold_request_t *request, const struct stubs *stubs,
                                        size_t *count)
{
    const struct index *index = stubs_in_force(stubs);
    const struct stub **members = request_alloc(request, index->count * sizeof(struct stub *));
    if (members == NULL)
        return NULL;

    *count = 0;
    for (size_t i = 0; i < index->count; i++) {
        if (index->entries[i].stub->scenario.data != NULL)
            members[(*count)++] = index->entries[i].stub;
    }
    qsort(members, *count, sizeof(struct stub *), compare_stubs);
    return members;
}

static int compare_with_name(const void *name, const void *stub)
{
    return span_compare(*(const struct span *)name, (*(const struct stub *const *)stub)->scenario);
}

bool wiremock_prepare_scenarios(tpoold_request_t *request, const struct stubs *stubs,
                                const struct span *names, size_t count)
{
    size_t known = 0;
    const struct stub **members = sort_members(request, stubs, &known);

    for (size_t i = 0; members != NULL && i < count; i++) {
        if (bsearch(&names[i], members, known, sizeof(struct stub *), compare_with_name) == NULL)
            restart(request, names[i]);
    }
    return members != NULL;
}

void wiremock_reset_scenarios(tpoold_request_t *request)
{
    const struct stubs *stubs = wiremock_admit_writer(request);

    if (stubs == NULL)
        return;
    wiremock_restart_scenarios(request, stubs);
    buffer_append_text(wiremock_begin(request, 200), "{}\n");
}

static bool names_state(const struct stub *stub, struct span state)
{
    return (stub->required_state.data != NULL && span_equals(stub->required_state, state)) ||
           (stub->new_state.data != NULL && span_equals(stub->new_state, state));
}

static bool has_state(const struct index *index, struct span scenario, struct span state)
{
    for (size_t i = 0; i < index->count; i++) {
        if (is_in(index->entries[i].stub, scenario) && names_state(index->entries[i].stub, state))
            return true;
    }
    return span_equals(state, SPAN(SCENARIO_FIRST_NAME));
}

void wiremock_set_scenario(tpoold_request_t *request)
{
    const struct stubs *stubs = wiremock_admit_writer(request);
    struct error error;
    struct reader reader = {.arena = &request->arena, .error = &error};
    const struct json_value *root = NULL;

    if (stubs == NULL)
        return;
    if (request_body(request).size > 0)
        root = reader_parse(&reader, request_body(request));
    if (reader_is(&reader, root, JSON_IS_OBJECT))
        reader_check_keys(&reader, root, "state");

    struct span scenario = span_of(tpoold_arg(request, "name"));
    struct span state = reader_text(&reader, reader_get(root, "state"));
    state = state.data != NULL ? state : SPAN(SCENARIO_FIRST_NAME);
    if (wiremock_refuse_for_reader(request, &reader))
        return;
    if (!exists(stubs_in_force(stubs), scenario)) {
        wiremock_refuse(request, 404, "no stub has this scenario");
    } else if (!has_state(stubs_in_force(stubs), scenario, state)) {
        wiremock_refuse(request, 422, "no stub of this scenario names this state");
    } else {
        scenario_set(sequences_of(request), scenario_key(scenario), scenario_state_named(state));
        buffer_append_text(wiremock_begin(request, 200), "{}\n");
    }
}

/* ---- The list ---- */

static int compare_names(const void *one, const void *other)
{
    return span_compare(*(const struct span *)one, *(const struct span *)other);
}

/* `states` has room for two for each stub, and one more. */
static void write_states(tpoold_request_t *request, const struct stub **members, size_t count,
                         struct span *states)
{
    uint64_t state = scenario_state(sequences_of(request), scenario_key(members[0]->scenario));
    struct span present = SPAN("(one that no stub names any more)");
    struct buffer *out = reply_body(request);
    size_t known = 0;

    states[known++] = SPAN(SCENARIO_FIRST_NAME);
    for (size_t i = 0; i < count; i++) {
        if (members[i]->required_state.data != NULL)
            states[known++] = members[i]->required_state;
        if (members[i]->new_state.data != NULL)
            states[known++] = members[i]->new_state;
    }
    qsort(states, known, sizeof(*states), compare_names);
    buffer_append_text(out, ",\"possibleStates\":[");
    for (size_t i = 0; i < known; i++) {
        if (i > 0 && span_equals(states[i], states[i - 1]))
            continue;
        buffer_append_text(out, i > 0 ? "," : "");
        json_write_string(out, states[i]);
        if (scenario_state_named(states[i]) == state)
            present = states[i];
    }
    buffer_append_text(out, "],\"state\":");
    json_write_string(out, present);
}

static void write_scenario(tpoold_request_t *request, const struct stub **members, size_t count,
                           struct span *states)
{
    struct buffer *out = reply_body(request);

    buffer_append_text(out, "{\"id\":");
    json_write_string(out, members[0]->scenario);
    buffer_append_text(out, ",\"name\":");
    json_write_string(out, members[0]->scenario);
    write_states(request, members, count, states);
    buffer_append_text(out, ",\"mappings\":[");
    for (size_t i = 0; i < count; i++) {
        buffer_append_text(out, i > 0 ? "," : "");
        mapping_write(out, members[i]);
    }
    buffer_append_text(out, "]}");
}

void wiremock_list_scenarios(tpoold_request_t *request)
{
    const struct stubs *stubs = wiremock_admit_reader(request);
    if (stubs == NULL)
        return;

    size_t count = 0;
    const struct stub **members = sort_members(request, stubs, &count);
    struct span *states = request_alloc(request, (2 * count + 1) * sizeof(*states));
    if (members == NULL || states == NULL)
        return;

    buffer_append_text(wiremock_begin(request, 200), "{\"scenarios\":[");
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && is_in(members[end], members[first]->scenario))
            end++;
        tpoold_print(request, first > 0 ? "," : "");
        write_scenario(request, members + first, end - first, states);
    }
    tpoold_print(request, "]}\n");
}
