/* Reading a script. */
#include "server/endpoints/script.h"

#include "server/config/config.h"
#include "server/endpoints/random.h"
#include "server/endpoints/script_content.h"
#include "server/endpoints/script_outcome.h"
#include "server/handler/dry_run.h"

static bool make_room(struct param list, struct choices *choices)
{
    choices->items =
        dry_run_alloc(list.request, choices_count(list.text) * sizeof(*choices->items));
    return choices->items != NULL;
}

/* A draw is capped instead, as a curve has no end. */
static bool read_latency(tpoold_request_t *request, struct latency *latency)
{
    struct param time = param_from_path(request, "duration");
    if (!make_room(time, &latency->points))
        return false;

    const char *expected = latency_parse(time.text, latency);
    if (expected != NULL)
        return param_refuse(time, expected);
    return latency->kind != LATENCY_FIXED || param_check_wait(request, time.name, latency->ns);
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
    return expected == NULL || param_refuse(list, expected);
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

static bool read_query(tpoold_request_t *request, struct script *script)
{
    if (script->is_clients && request_params(request).size == 0)
        return true;

    struct param status = param_from_query(request, "status");
    struct param sequence = param_from_query(request, "sequence");

    script->is_sequence = sequence.text.data != NULL;
    return read_outcomes(status, script, script_outcome_parse_weighted) &&
           read_outcomes(sequence, script, script_outcome_parse_sequence) &&
           read_seed(request, script) && read_per(request, script) &&
           script_content_read(request, script);
}

static bool read_parts(tpoold_request_t *request, enum script_parts parts, struct script *script)
{
    if (parts == SCRIPT_STATUS)
        return read_outcomes(param_from_path(request, "status"), script,
                             script_outcome_parse_weighted);
    if (!read_latency(request, &script->latency))
        return false;
    return parts == SCRIPT_TIME ? read_seed(request, script) : read_query(request, script);
}

static bool takes_no_time(const struct script *script)
{
    return script->latency.kind == LATENCY_FIXED && script->latency.ns == 0 &&
           script->size <= BUDGET_SMALL_BYTES;
}

static void prepare(tpoold_request_t *request, enum script_parts parts, struct script *script)
{
    struct dry_run *run = dry_run_of(request);
    struct script *kept = dry_run_alloc(request, sizeof(*kept));

    script->key = random_hash_with(run->epoch, span_of(run->label));
    if (kept != NULL)
        *kept = *script;
    run->prepared = kept;
    run->is_quick = parts == SCRIPT_WHOLE && takes_no_time(script);
    tpoold_set_status(request, 200);
}

const struct script *script_of(tpoold_request_t *request, enum script_parts parts,
                               struct script *room)
{
    const struct script *prepared = dry_run_prepared(request);
    if (prepared != NULL)
        return prepared;

    *room = (struct script){.is_clients = dry_run_of(request) == NULL};
    if (!read_parts(request, parts, room))
        return NULL;
    if (!room->is_clients) {
        prepare(request, parts, room);
        return NULL;
    }
    if (room->is_sequence || room->per.size > 0)
        room->key =
            random_hash_with(random_hash_with(0, request_path(request)), request_query(request));
    return room;
}
