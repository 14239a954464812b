/* /stubs: some of the stubs in force, with their hits and their scenarios' states. It leaves out
 * the mappings, so that it is cheap to poll. */
#include <stdlib.h>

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

/* ---- The states of the listed stubs' scenarios. Only a stub knows the name of one. ---- */

struct state {
    struct span scenario;
    uint64_t hash;
    struct span name; /* `data` is NULL if no stub names it */
};

struct listing {
    struct sequences *sequences;
    const struct stub **stubs;
    size_t count;
    struct state
        *states; /* by scenario; of those for one, only the one that state_of finds counts */
    size_t state_count;
};

static int compare_states(const void *one, const void *other)
{
    return span_compare(((const struct state *)one)->scenario,
                        ((const struct state *)other)->scenario);
}

static struct state *state_of(const struct listing *listing, const struct stub *stub)
{
    if (stub->scenario.data == NULL)
        return NULL;
    return bsearch(&(struct state){stub->scenario}, listing->states, listing->state_count,
                   sizeof(struct state), compare_states);
}

static void offer_name(struct state *state, struct span name)
{
    if (state != NULL && state->name.data == NULL && scenario_state_named(name) == state->hash)
        state->name = name;
}

static void find_states(struct listing *listing, const struct index *index)
{
    for (size_t i = 0; i < listing->count; i++) {
        struct state state = {listing->stubs[i]->scenario};

        if (state.scenario.data == NULL)
            continue;
        state.hash = scenario_state(listing->sequences, scenario_key(state.scenario));
        offer_name(&state, SPAN(SCENARIO_FIRST_NAME));
        listing->states[listing->state_count++] = state;
    }
    qsort(listing->states, listing->state_count, sizeof(struct state), compare_states);
    for (size_t i = 0; i < index->count; i++) {
        const struct stub *stub = index->entries[i].stub;
        struct state *state = state_of(listing, stub);

        offer_name(state, stub->new_state);
        offer_name(state, stub->required_state);
    }
}

/* ---- The list ---- */

static void write_stub(struct json *json, const struct listing *listing, const struct stub *stub)
{
    const struct state *state = state_of(listing, stub);
    const struct criteria *criteria = &stub->criteria;

    json_open_object(json);
    write_text(json, "id", stub->id);
    json_text_member(json, "route", stub->label);
    write_text(json, "method", criteria->method.size > 0 ? criteria->method : SPAN("ANY"));
    write_text(json, "url", criteria->url.size > 0 ? criteria->url : SPAN("/*"));
    json_text_member(json, "file", stub->file);
    json_number_member(json, "hits", hits_of(listing->sequences, stub));
    if (state != NULL) {
        write_text(json, "scenario", stub->scenario);
        write_text(json, "state", state->name);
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
    size_t most = MIN(limit, index->count);
    struct listing listing = {.sequences = request_service(request)->live->app->router.sequences,
                              .stubs = request_alloc(request, most * sizeof(struct stub *)),
                              .states = request_alloc(request, most * sizeof(struct state))};
    if (listing.stubs == NULL || listing.states == NULL)
        return;

    for (size_t i = 0; i < index->count; i++) {
        if (mentions(index->entries[i].stub, text) && matches++ >= offset && listing.count < most)
            listing.stubs[listing.count++] = index->entries[i].stub;
    }
    find_states(&listing, index);
    format_begin_json(&json, request);
    json_name(&json, "stubs");
    json_open_array(&json);
    for (size_t i = 0; i < listing.count; i++)
        write_stub(&json, &listing, listing.stubs[i]);
    json_close_array(&json);
    json_number_member(&json, "total", matches);
    json_end(&json);
}

size_t stubs_count(tpoold_request_t *request)
{
    const struct stubs *stubs = request_service(request)->live->app->stubs;

    return stubs != NULL ? stubs_in_force(stubs)->count : 0;
}
