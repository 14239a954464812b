/* Playing a script for one request. */
#include "server/config/config.h"
#include "server/endpoints/chosen_status.h"
#include "server/endpoints/fault.h"
#include "server/endpoints/flow.h"
#include "server/endpoints/random.h"
#include "server/endpoints/script.h"
#include "server/endpoints/script_outcome.h"
#include "server/handler/builtin.h"
#include "server/route/sequences.h"

/* Each has a seed of its own, so that a slow request is no likelier to fail. */
enum draw {
    DRAW_TIME,
    DRAW_OUTCOME,
    DRAW_BODY,
};

/* A client that gives a seed alone gets the same draw each time, as from /bytes. */
static bool takes_turns(const struct script *script)
{
    return script->is_sequence || script->per.size > 0 || (script->has_seed && !script->is_clients);
}

static uint64_t take_turn(tpoold_request_t *request, const struct script *script, struct span value)
{
    bool is_clients = script->is_clients || value.size > 0;

    return sequences_next(request->input.router->sequences,
                          is_clients ? SEQUENCE_OF_CLIENT : SEQUENCE_OF_SERVER,
                          random_hash_with(script->key, value));
}

static uint64_t draw_outcome(const struct script *script, uint64_t turn, uint64_t seed)
{
    const struct choices *outcomes = &script->outcomes;

    if (outcomes->count == 0)
        return 200;
    if (script->is_sequence)
        return outcomes->items[MIN(turn, outcomes->count - 1)].value;
    return choices_pick(outcomes, random_fraction_of(seed));
}

struct script_draw script_draw(tpoold_request_t *request, const struct script *script)
{
    uint64_t cap_ns = request_config(request)->max_delay_ns;
    struct span value = SPAN("");

    if (script->per.size > 0)
        value = http_field_first(request_fields(request), script->per);

    uint64_t turn = takes_turns(script) ? take_turn(request, script, value) : 0;
    uint64_t seed =
        script->has_seed ? random_at(random_hash_with(script->seed, value), turn) : random_next();
    return (struct script_draw){
        .ns = latency_draw(&script->latency, random_at(seed, DRAW_TIME),
                           cap_ns > 0 ? cap_ns : INT64_MAX),
        .outcome = draw_outcome(script, turn, random_at(seed, DRAW_OUTCOME)),
        .seed = random_at(seed, DRAW_BODY),
    };
}

/* They go first, as the server's own give way to them. */
static void add_headers(tpoold_request_t *request, const struct script *script)
{
    for (size_t i = 0; i < script->header_count; i++)
        reply_add_header(request, script->headers[i].name, script->headers[i].value);
    if (script->is_clients && (script->header_count > 0 || script->body.size > 0))
        tpoold_sandbox(request);
}

static struct flow random_body(const struct script *script, const struct script_draw *draw)
{
    return (struct flow){.fill = random_fill,
                         .seed = draw->seed,
                         .size = script->size,
                         .piece_size = FLOW_STEP_BYTES,
                         .status = script_outcome_status(draw->outcome)};
}

static void reply_in_http(tpoold_request_t *request, const struct script *script,
                          const struct script_draw *draw, struct span text)
{
    int status = script_outcome_status(draw->outcome);

    if (script->size > 0 && chosen_status_allows_content(status)) {
        struct flow flow = random_body(script, draw);
        flow_start(request, &flow);
        return;
    }
    chosen_status_set(request, status);
    if (!chosen_status_allows_content(status))
        return;
    if (script->type != NULL)
        reply_set_type(request, script->type);
    if (script->body.data != NULL)
        reply_borrow(request, script->body);
    else
        tpoold_write(request, text.data, text.size);
}

/* One message, which is empty unless the script has a body, as that is valid for any schema. */
static void reply_in_grpc(tpoold_request_t *request, const struct script *script,
                          const struct script_draw *draw)
{
    char prefix[GRPC_PREFIX_BYTES];

    if (draw->outcome > SCRIPT_OUTCOME_GRPC) {
        struct span own = reply_find_header(request, "grpc-message");

        grpc_finish(request, (enum grpc_code)(draw->outcome - SCRIPT_OUTCOME_GRPC),
                    own.data == NULL ? "a scripted failure" : NULL);
        return;
    }
    if (script->size > UINT32_MAX) {
        grpc_finish(request, GRPC_RESOURCE_EXHAUSTED, "size must be below 4G for a gRPC message");
        return;
    }
    grpc_put_prefix(prefix, (uint32_t)(script->size + script->body.size));
    tpoold_write(request, prefix, sizeof(prefix));
    reply_borrow(request, script->body);
    grpc_finish(request, GRPC_OK, NULL);
    if (script->size > 0) {
        struct flow flow = random_body(script, draw);
        flow.chunked = true; /* so that it declares no length, which would leave out the prefix */
        flow_start(request, &flow);
    }
}

void script_reply(tpoold_request_t *request, const struct script *script,
                  const struct script_draw *draw, struct span text)
{
    if (draw->outcome >= SCRIPT_OUTCOME_FAULT) {
        fault_commit(request, draw->outcome);
        return;
    }
    add_headers(request, script);

    /* Any other HTTP status is sent as it is, as by a proxy in front of the service. */
    if ((draw->outcome == 200 || draw->outcome >= SCRIPT_OUTCOME_GRPC) &&
        grpc_is_call(request_head(request)))
        reply_in_grpc(request, script, draw);
    else
        reply_in_http(request, script, draw, text);
}
