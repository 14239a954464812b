/* /stubs: some of the stubs in force, with their hits and their scenarios' states. It leaves out
 * the mappings, so that it is cheap to poll. */
#include "server/admin/live.h"
#include "server/admin/wiremock.h"
#include "server/app/app.h"
#include "server/exchange/exchange.h"
#include "server/stubs/hits.h"
#include "server/stubs/scenario.h"

#define DEFAULT_LIMIT 100

static bool mentions(const struct stub *stub, const char *text)
{
    const struct span parts[] = {span_of(stub->label), stub->criteria.url, stub->scenario, stub->id,
                                 span_of(stub->file != NULL ? stub->file : "")};
    struct span wanted = span_of(text != NULL ? text : "");

    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
        for (struct span rest = parts[i]; rest.size >= MAX(wanted.size, 1);
             rest = span_after(rest, 1)) {
            if (span_starts_with_nocase(rest, wanted))
                return true;
        }
    }
    return wanted.size == 0;
}

/* With NULL `data`, it is null. */
static void write_text(struct json *json, const char *name, struct span text)
{
    json_name(json, name);
    if (text.data != NULL)
        json_bytes(json, text);
    else
        json_null(json);
}

static struct span present_state(struct sequences *sequences, const struct index *index,
                                 struct span scenario)
{
    uint64_t state = scenario_state(sequences, scenario_key(scenario));

    if (state == SCENARIO_FIRST)
        return SPAN(SCENARIO_FIRST_NAME);
    for (size_t i = 0; i < index->count; i++) {
        const struct stub *stub = index->entries[i].stub;

        if (!span_equals(stub->scenario, scenario))
            continue;
        if (scenario_state_named(stub->new_state) == state)
            return stub->new_state;
        if (scenario_state_named(stub->required_state) == state)
            return stub->required_state;
    }
    return (struct span){NULL, 0};
}

static void write_stub(struct json *json, const struct index *index, const struct stub *stub)
{
    struct sequences *sequences = request_service(json->request)->live->app->router.sequences;
    const struct criteria *criteria = &stub->criteria;

    json_open_object(json);
    write_text(json, "id", stub->id);
    json_text_member(json, "route", stub->label);
    write_text(json, "method", criteria->method.size > 0 ? criteria->method : SPAN("ANY"));
    write_text(json, "url", criteria->url.size > 0 ? criteria->url : SPAN("/*"));
    json_text_member(json, "file", stub->file);
    json_number_member(json, "hits", hits_of(sequences, stub));
    if (stub->scenario.data != NULL) {
        write_text(json, "scenario", stub->scenario);
        write_text(json, "state", present_state(sequences, index, stub->scenario));
        write_text(json, "required_state", stub->required_state);
        write_text(json, "new_state", stub->new_state);
    }
    json_close_object(json);
}

void stubs_serve(tpoold_request_t *request)
{
    const struct stubs *stubs = wiremock_admit_reader(request);
    const char *text = tpoold_param(request, "text");
    uint64_t offset = 0;
    uint64_t limit = DEFAULT_LIMIT;
    uint64_t matches = 0;
    struct json json;

    if (stubs == NULL || !wiremock_read_count(request, "offset", &offset) ||
        !wiremock_read_count(request, "limit", &limit))
        return;

    const struct index *index = stubs_in_force(stubs);
    format_begin_json(&json, request);
    json_name(&json, "stubs");
    json_open_array(&json);
    for (size_t i = 0; i < index->count; i++) {
        if (!mentions(index->entries[i].stub, text))
            continue;
        if (matches >= offset && matches - offset < limit)
            write_stub(&json, index, index->entries[i].stub);
        matches++;
    }
    json_close_array(&json);
    json_number_member(&json, "total", matches);
    json_end(&json);
}

size_t stubs_count(tpoold_request_t *request)
{
    const struct stubs *stubs = request_service(request)->live->app->stubs;

    return stubs != NULL ? stubs_in_force(stubs)->count : 0;
}
