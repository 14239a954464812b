/* Reading a script. */
#include "server/endpoints/script/script.h"

#include "server/endpoints/shared/random.h"
#include "server/handler/dry_run.h"

static bool make_room(struct param list, struct choices *choices)
{
    choices->items =
        dry_run_alloc(list.request, choices_count(list.text) * sizeof(*choices->items));
    return choices->items != NULL;
}

/* A draw is capped instead, as a curve has no end. */
static bool read_latency(struct param time, struct latency *latency)
{
    if (!make_room(time, &latency->points))
        return false;

    const char *expected = latency_parse(time.text, latency);
    if (expected != NULL)
        return param_refuse(time, expected);
    return latency->kind != LATENCY_FIXED || param_check_wait(time.request, time.name, latency->ns);
}

static bool may_pass(const struct script *script)
{
    for (size_t i = 0; i < script->outcomes.count; i++) {
        if (script->outcomes.items[i].value == SCRIPT_OUTCOME_PASS)
            return true;
    }
    return false;
}

static bool read_outcomes(struct param list, struct script *script,
                          const char *(*parse)(struct span text, struct choices *outcomes))
{
    if (list.text.data == NULL)
        return param_may_default(list);
    if (script->outcomes.count > 0)
        return param_refuse(list, "given without status, as each chooses the outcome");
    if (!make_room(list, &script->outcomes))
        return false;

    const char *expected = parse(list.text, &script->outcomes);
    if (expected != NULL)
        return param_refuse(list, expected);
    if (script->is_clients && may_pass(script))
        return param_refuse(list, "without pass, which only a route's target can have");

    for (size_t i = 0; i < script->outcomes.count; i++) {
        uint64_t outcome = script->outcomes.items[i].value;

        script->has_success |=
            script_outcome_is_reply(outcome) && script_outcome_status(outcome) < 400;
    }
    return true;
}

static bool read_seed(tpoold_request_t *request, struct script *script)
{
    struct param seed = param_from_query(request, "seed");

    script->has_seed = seed.text.data != NULL;
    return param_seed(seed, &script->seed);
}

static bool read_per(tpoold_request_t *request, struct script *script)
{
    struct param per = param_from_query(request, "per");

    if (per.text.data == NULL)
        return param_may_default(per);
    if (!script->is_sequence && !script->has_seed)
        return param_refuse(per, "given with sequence or seed");
    script->per = param_keep(request, span_trim(per.text));
    return param_check_name(request, "header", script->per);
}

/* A client's pauses and its wait must together be within --max-delay. */
static bool check_clients_pauses(tpoold_request_t *request, const struct script *script,
                                 struct span body)
{
    uint64_t pauses = script->is_cut;
    uint64_t total_ns = 0;

    for (size_t i = 0; i + 1 < body.size; i++)
        pauses += body.data[i] == '\n' && body.data[i + 1] != '\n' && body.data[i + 1] != '\r';
    if (script->is_cut)
        pauses = MIN(pauses, script->cut_after);
    if (script->pause.kind != LATENCY_FIXED || script->latency.kind != LATENCY_FIXED)
        return true;
    if (__builtin_mul_overflow(pauses, script->pause.ns, &total_ns) ||
        __builtin_add_overflow(total_ns, script->latency.ns, &total_ns))
        total_ns = UINT64_MAX;
    return param_check_wait(request, "the duration plus every pause", total_ns);
}

static bool check_paced_bodies(struct param pacing, const struct script *script)
{
    bool has_text = false;

    for (size_t i = 0; i < script->body_count; i++) {
        const struct script_body *body = &script->bodies[i];

        if (body->outcome != SCRIPT_PLAIN && !content_is_for(script, body->outcome))
            continue;
        if (body->random_size > 0)
            return param_refuse(pacing, "given without size, as random bytes have no pieces");
        if (script->is_clients && !check_clients_pauses(pacing.request, script, body->bytes))
            return false;
        has_text = true;
    }
    return has_text || param_refuse(pacing, "given with a body or a file to send in pieces");
}

static bool read_pacing(tpoold_request_t *request, struct script *script)
{
    struct param every = param_from_query(request, "every");
    struct param cut = param_from_query(request, "cut-after");

    script->is_cut = cut.text.data != NULL;
    script->is_paced = script->is_cut || every.text.data != NULL;
    if (!(every.text.data != NULL ? read_latency(every, &script->pause)
                                  : param_may_default(every)) ||
        !param_count(cut, 0, UINT32_MAX, &script->cut_after))
        return false;
    return !script->is_paced || check_paced_bodies(script->is_cut ? cut : every, script);
}

static bool read_list(tpoold_request_t *request, struct script *script)
{
    struct param status = param_from_query(request, "status");
    struct param sequence = param_from_query(request, "sequence");

    script->is_sequence = sequence.text.data != NULL;
    return read_outcomes(status, script, script_outcome_parse_weighted) &&
           read_outcomes(sequence, script, script_outcome_parse_sequence);
}

/* To /status and /delay, as to httpbin's, a client's parameters are its own. */
static bool read_script(tpoold_request_t *request, struct script *script)
{
    bool is_status = script->manner == SCRIPT_STATUS;

    if (!(is_status ? read_outcomes(param_from_path(request, "status"), script,
                                    script_outcome_parse_weighted)
                    : read_latency(param_from_path(request, "duration"), &script->latency)))
        return false;
    if (script->is_clients && (is_status || request_params(request).size == 0))
        return true;
    if (script->is_clients && script->manner == SCRIPT_DELAY)
        return read_seed(request, script);
    return (is_status || read_list(request, script)) && read_seed(request, script) &&
           read_per(request, script) && content_read(request, script) &&
           read_pacing(request, script);
}

static bool takes_no_time(const struct script *script)
{
    for (size_t i = 0; i < script->body_count; i++) {
        if (script->bodies[i].random_size > BUDGET_SMALL_BYTES)
            return false;
    }
    return script->manner >= SCRIPT_SLEEP && script->latency.kind == LATENCY_FIXED &&
           script->latency.ns == 0 && !script->is_paced;
}

static void prepare(tpoold_request_t *request, struct script *script)
{
    struct dry_run *run = dry_run_of(request);
    struct script *kept = dry_run_alloc(request, sizeof(*kept));

    script->key = random_hash_with(run->epoch, span_of(run->label));
    if (kept != NULL)
        *kept = *script;
    run->prepared = kept;
    run->flags = ROUTE_SPEAKS_GRPC | (takes_no_time(script) ? TPOOLD_QUICK : 0) |
                 (script->body_count > 0 ? TPOOLD_WEBSOCKET : 0) |
                 (may_pass(script) ? ROUTE_MAY_PASS : 0);
    tpoold_set_status(request, 200);
}

const struct script *script_of(tpoold_request_t *request, enum script_manner manner,
                               struct script *room)
{
    const struct script *prepared = dry_run_prepared(request);
    if (prepared != NULL)
        return prepared;

    *room = (struct script){.manner = manner, .is_clients = dry_run_of(request) == NULL};
    if (!read_script(request, room))
        return NULL;
    if (!room->is_clients) {
        prepare(request, room);
        return NULL;
    }
    if (room->is_sequence || room->per.size > 0)
        room->key =
            random_hash_with(random_hash_with(0, request_path(request)), request_query(request));
    return room;
}
