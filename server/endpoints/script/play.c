/* The endpoints that play a script for one request. */
#include "proto/http_reply.h"
#include "server/base/clock.h"
#include "server/config/config.h"
#include "server/config/units.h"
#include "server/endpoints/script/draws.h"
#include "server/endpoints/script/script.h"
#include "server/endpoints/shared/chosen.h"
#include "server/endpoints/shared/describe.h"
#include "server/endpoints/shared/flow.h"
#include "server/endpoints/shared/random.h"
#include "server/handler/builtin.h"
#include "server/route/sequences.h"

/* ---- Misbehaving, as failing servers do ---- */

void play_reset(tpoold_request_t *request)
{
    reply_fault(request, REPLY_RESET);
}

void play_close(tpoold_request_t *request)
{
    reply_fault(request, REPLY_DROP);
}

void play_hang(tpoold_request_t *request)
{
    reply_fault(request, REPLY_HANG);
}

void play_truncate(tpoold_request_t *request)
{
    struct span half = SPAN("This is half of the body that Content-Length promised.\n");

    tpoold_set_length(request, 2 * half.size);
    reply_borrow(request, half);
    reply_fault(request, REPLY_DROP);
}

void play_stream_reset(tpoold_request_t *request)
{
    reply_fault(request, REPLY_CUT);
}

void play_goaway(tpoold_request_t *request)
{
    reply_fault(request, REPLY_GOAWAY);
}

/* `outcome` is SCRIPT_OUTCOME_FAULT or above. */
static void commit_fault(tpoold_request_t *request, uint64_t outcome)
{
    static void (*const handlers[])(tpoold_request_t * request) = {
        [SCRIPT_OUTCOME_RESET - SCRIPT_OUTCOME_FAULT] = play_reset,
        [SCRIPT_OUTCOME_CLOSE - SCRIPT_OUTCOME_FAULT] = play_close,
        [SCRIPT_OUTCOME_HANG - SCRIPT_OUTCOME_FAULT] = play_hang,
        [SCRIPT_OUTCOME_TRUNCATE - SCRIPT_OUTCOME_FAULT] = play_truncate,
        [SCRIPT_OUTCOME_STREAM_RESET - SCRIPT_OUTCOME_FAULT] = play_stream_reset,
        [SCRIPT_OUTCOME_GOAWAY - SCRIPT_OUTCOME_FAULT] = play_goaway,
    };

    handlers[outcome - SCRIPT_OUTCOME_FAULT](request);
}

/* ---- Drawing and replying ---- */

struct script_draw {
    uint64_t ns;
    uint64_t outcome;
    uint64_t seed; /* for a random body */
};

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

/* Once for each request, as it takes a turn of the sequence. */
static struct script_draw draw_for(tpoold_request_t *request, const struct script *script)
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
    return (struct flow){.fill = script->has_seed ? random_fill : random_fill_fast,
                         .seed = draw->seed,
                         .size = script->size,
                         .piece_size = FLOW_PIECE_BYTES,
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

/* Makes the reply. `text` is the body, unless the script has one. */
static void send_reply(tpoold_request_t *request, const struct script *script,
                       const struct script_draw *draw, struct span text)
{
    if (draw->outcome >= SCRIPT_OUTCOME_FAULT) {
        commit_fault(request, draw->outcome);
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

/* ---- Endpoints that answer with the status that they are asked for ---- */

void play_status(tpoold_request_t *request)
{
    struct script room;
    const struct script *script = script_of(request, SCRIPT_STATUS, &room);
    if (script == NULL)
        return;

    struct script_draw draw = draw_for(request, script);
    send_reply(request, script, &draw, draw.outcome == 418 ? SPAN("I'm a teapot\n") : SPAN(""));
}

void play_unstable(tpoold_request_t *request)
{
    struct param rate = param_from_query(request, "failure_rate");
    uint64_t seed = random_next();
    double fraction = 0.5;

    if (rate.text.data == NULL && !param_may_default(rate))
        return;
    if (rate.text.data != NULL &&
        (!choices_parse_weight(span_trim(rate.text), &fraction) || fraction > 1))
        param_refuse(rate, "a number from 0 to 1");
    else if (param_seed(param_from_query(request, "seed"), &seed))
        tpoold_set_status(request, random_fraction_of(seed) < fraction ? 500 : 200);
}

/* ---- Endpoints that take time ---- */

/* Reading a thread's CPU clock is a system call. This much work between readings, a few
 * microseconds, keeps most of the time in user space. */
#define SPINS_PER_READING 2000

static void burn_for(uint64_t ns)
{
    uint64_t end = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + ns;

    while (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < end) {
        for (volatile int spins = 0; spins < SPINS_PER_READING; spins++)
            continue;
    }
}

/* This stands for work that cannot be interrupted, so it keeps its thread to the end even if the
 * request is cancelled. */
static void hold_thread(tpoold_request_t *request, void (*spend)(uint64_t ns), struct span verb)
{
    struct script room;
    const struct script *script = script_of(request, SCRIPT_WHOLE, &room);
    if (script == NULL)
        return;

    struct script_draw draw = draw_for(request, script);
    char time[UNITS_TEXT_SIZE] = "0";
    char line[sizeof("burned \n") + UNITS_TEXT_SIZE];

    if (draw.ns > 0) {
        spend(draw.ns);
        units_format_duration(draw.ns, time);
    }
    char *end = span_put(span_put(span_put(line, verb), span_of(time)), SPAN("\n"));
    send_reply(request, script, &draw, span_between(line, end));
}

void play_sleep(tpoold_request_t *request)
{
    hold_thread(request, clock_sleep_ns, SPAN("slept "));
}

void play_burn(tpoold_request_t *request)
{
    hold_thread(request, burn_for, SPAN("burned "));
}

static void answer_after_delay(tpoold_request_t *request, void *state)
{
    static const char empty_message[GRPC_PREFIX_BYTES] = {0};

    (void)state;
    if (tpoold_cancelled(request))
        return;
    if (grpc_is_call(request_head(request))) {
        tpoold_write(request, empty_message, sizeof(empty_message));
        grpc_finish(request, GRPC_OK, NULL);
    } else {
        describe_reply(request, DESCRIBE_GET | DESCRIBE_BODY);
    }
}

void play_delay(tpoold_request_t *request)
{
    struct script room;
    const struct script *script = script_of(request, SCRIPT_TIME, &room);

    if (script != NULL)
        tpoold_continue(request, answer_after_delay, NULL, draw_for(request, script).ns);
}
