/* The endpoints that play a script for one request. */
#include "proto/http_conditional.h"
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
#include "server/handler/dry_run.h"
#include "server/handler/upgrade.h"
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

/* `outcome` is a fault. */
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
    uint64_t seed; /* for a random body, or the pauses */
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

/* One request's way through a script. */
struct turn {
    const struct script *script;
    const struct route *front; /* whose script it is; NULL if it is the request's own route's */
    struct script_draw draw;
};

static bool lacks(const tpoold_request_t *request, const char *name)
{
    return reply_find_header(request, name).data == NULL;
}

static void add_unless_set(tpoold_request_t *request, const char *name, const char *value)
{
    if (lacks(request, name))
        tpoold_add_header(request, name, value);
}

/* They go first, as the server's own give way to them. What a route's script says is no client's
 * text, and needs no sandbox. */
static void add_headers(tpoold_request_t *request, const struct turn *turn)
{
    const struct script *script = turn->script;

    if (script->header_count > 0)
        content_add_headers(request, script, turn->draw.outcome);
    if (!script->is_clients && (request->input.route->flags & TPOOLD_SANDBOX) != 0)
        request->state.sandboxed = false;
    if (script->is_clients && script->header_count + script->body_count > 0)
        tpoold_sandbox(request);
}

static struct flow random_body(const struct turn *turn, uint64_t size)
{
    return (struct flow){.fill = turn->script->has_seed ? random_fill : random_fill_fast,
                         .seed = turn->draw.seed,
                         .size = size,
                         .piece_size = FLOW_PIECE_BYTES,
                         .status = script_outcome_status(turn->draw.outcome)};
}

static bool is_paced(const struct turn *turn)
{
    return turn->script->is_paced && content_is_for(turn->script, turn->draw.outcome);
}

/* A client's script is on the stack, and its pauses share --max-delay with its wait. */
static void send_in_pieces(tpoold_request_t *request, const struct turn *turn, enum piece_kind kind,
                           struct span bytes)
{
    const struct script *script = turn->script;
    uint64_t max_ns = request_config(request)->max_delay_ns;
    struct pieces pieces = {kind, bytes, turn->draw.seed, UINT64_MAX};

    if (script->is_clients) {
        struct script *copy = request_alloc(request, sizeof(*copy));
        if (copy == NULL)
            return;
        script = memcpy(copy, script, sizeof(*copy));
        if (max_ns > 0)
            pieces.left_ns = max_ns - turn->draw.ns;
    }
    pieces_send(request, script, pieces);
}

static void send_stream(tpoold_request_t *request, const struct turn *turn, struct span bytes)
{
    bool has_events = span_starts_with_nocase(reply_find_header(request, "Content-Type"),
                                              SPAN("text/event-stream"));

    if (has_events)
        add_unless_set(request, "Cache-Control", "no-cache");
    add_unless_set(request, "X-Accel-Buffering", "no"); /* or nginx holds the pieces back */
    send_in_pieces(request, turn, has_events ? PIECE_EVENT : PIECE_LINE, bytes);
}

/* The part of a file that the request asks for. A script that sets either header has its own idea.
 */
static struct span select_range(tpoold_request_t *request, struct span bytes)
{
    char range[HTTP_CONTENT_RANGE_MAX];

    if (!lacks(request, "Content-Range") ||
        span_equals_nocase(reply_find_header(request, "Accept-Ranges"), SPAN("none")))
        return bytes;
    add_unless_set(request, "Accept-Ranges", "bytes");
    if (request_header(request, "Range").data == NULL)
        return bytes;

    time_t now = time(NULL);
    struct http_resource file = {
        .etag = reply_find_header(request, "ETag"), .size = bytes.size, .serves_ranges = true};
    if (!lacks(request, "Last-Modified"))
        http_date_parse(reply_find_header(request, "Last-Modified"), now, &file.modified);

    struct http_selection part =
        http_select(&file, request_method(request), request_fields(request), now);
    if (part.status != 206 && part.status != 416)
        return bytes;
    tpoold_set_status(request, part.status);
    reply_add_header(request, SPAN("Content-Range"),
                     span_between(range, http_put_content_range(range, part, bytes.size)));
    return (struct span){bytes.data + part.offset, part.size};
}

/* What an endpoint says when its script has no body. */
static void write_own_text(tpoold_request_t *request, const struct turn *turn)
{
    enum script_manner manner = turn->script->manner;
    char time[UNITS_TEXT_SIZE] = "0";
    char line[sizeof("burned \n") + UNITS_TEXT_SIZE];

    if (manner >= SCRIPT_SLEEP) {
        if (turn->draw.ns > 0)
            units_format_duration(turn->draw.ns, time);

        char *end = span_put(line, manner == SCRIPT_SLEEP ? SPAN("slept ") : SPAN("burned "));
        end = span_put(span_put(end, span_of(time)), SPAN("\n"));
        tpoold_write(request, line, (size_t)(end - line));
    } else if (manner == SCRIPT_STATUS && turn->draw.outcome == 418) {
        tpoold_print(request, "I'm a teapot\n");
    } else if (manner == SCRIPT_DELAY && turn->draw.outcome == 200 && turn->front == NULL) {
        if (!request->state.sandboxed) {
            add_unless_set(request, "X-Content-Type-Options", "nosniff");
            add_unless_set(request, "Content-Security-Policy", "sandbox");
        }
        describe_reply(request, DESCRIBE_GET | DESCRIBE_BODY);
    }
}

static void reply_in_http(tpoold_request_t *request, const struct turn *turn,
                          const struct script_body *body)
{
    int status = script_outcome_status(turn->draw.outcome);

    if (body != NULL && body->random_size > 0 && chosen_status_allows_content(status)) {
        struct flow flow = random_body(turn, body->random_size);
        flow_start(request, &flow);
        return;
    }
    chosen_status_set(request, status);
    if (!chosen_status_allows_content(status))
        return;
    if (body == NULL) {
        write_own_text(request, turn);
        return;
    }

    if (body->file_type != NULL)
        reply_set_type(request, body->file_type);
    if (is_paced(turn))
        send_stream(request, turn, body->bytes);
    else if (body->file_type != NULL && status == 200)
        reply_borrow(request, select_range(request, body->bytes));
    else
        reply_borrow(request, body->bytes);
}

static void send_grpc_stream(tpoold_request_t *request, const struct turn *turn, struct span bytes)
{
    struct grpc_framing framing = {0};

    if (grpc_framing_read(&framing, bytes, SIZE_MAX) != GRPC_OK ||
        !grpc_framing_is_between_messages(&framing)) {
        grpc_finish(request, GRPC_INTERNAL,
                    "with every or cut-after, the body must be messages that each have their "
                    "5-byte prefix");
        return;
    }
    grpc_begin(request);
    send_in_pieces(request, turn, PIECE_GRPC_MESSAGE, bytes);
}

/* One message, which is empty unless the script has a body, as that is valid for any schema. */
static void reply_in_grpc(tpoold_request_t *request, const struct turn *turn,
                          const struct script_body *body)
{
    struct span bytes = body != NULL ? body->bytes : SPAN("");
    uint64_t random_size = body != NULL ? body->random_size : 0;
    char prefix[GRPC_PREFIX_BYTES];

    if (turn->draw.outcome > SCRIPT_OUTCOME_GRPC) {
        grpc_finish(request, (enum grpc_code)(turn->draw.outcome - SCRIPT_OUTCOME_GRPC),
                    lacks(request, "grpc-message") ? "a scripted failure" : NULL);
        return;
    }
    if (random_size > UINT32_MAX) {
        grpc_finish(request, GRPC_RESOURCE_EXHAUSTED, "size must be below 4G for a gRPC message");
        return;
    }
    if (body != NULL && is_paced(turn)) {
        send_grpc_stream(request, turn, bytes);
        return;
    }
    grpc_put_prefix(prefix, (uint32_t)(random_size + bytes.size));
    tpoold_write(request, prefix, sizeof(prefix));
    reply_borrow(request, bytes);
    grpc_finish(request, GRPC_OK, NULL);
    if (random_size > 0) {
        struct flow flow = random_body(turn, random_size);
        flow.chunked = true; /* so that it declares no length, which would leave out the prefix */
        flow_start(request, &flow);
    }
}

static void send_reply(tpoold_request_t *request, const struct turn *turn)
{
    uint64_t outcome = turn->draw.outcome;
    const struct script_body *body =
        turn->script->body_count > 0 ? content_body(turn->script, outcome) : NULL;

    add_headers(request, turn);

    /* Any other HTTP status is sent as it is, as by a proxy in front of the service. */
    if ((outcome == 200 || outcome >= SCRIPT_OUTCOME_GRPC) && grpc_is_call(request_head(request)))
        reply_in_grpc(request, turn, body);
    else if (body != NULL && outcome == 200 && body->random_size == 0 &&
             upgrade_is_asked(&request->input) && tpoold_accept_websocket(request))
        send_in_pieces(request, turn, PIECE_WEBSOCKET_MESSAGE, body->bytes);
    else
        reply_in_http(request, turn, body);
}

/* ---- Playing a script ---- */

static void play(tpoold_request_t *request, const struct script *script, const struct route *front);

/* The request has had the terms of the route behind all its fronts from the start, unless a stub
 * has passed it to a fallback. */
static void pass_on(tpoold_request_t *request, const struct route *front)
{
    const struct request_input *input = &request->input;
    const struct route *next = router_find_behind(input->router, &input->head, &input->sets, front);

    if ((next->flags & ROUTE_MAY_PASS) != 0)
        play(request, next->prepared, next);
    else if (input->route->front == NULL)
        request_pass(request, next);
    else
        next->handler(request);
}

static void conclude(tpoold_request_t *request, const struct turn *turn)
{
    if (script_outcome_is_reply(turn->draw.outcome))
        send_reply(request, turn);
    else if (turn->draw.outcome != SCRIPT_OUTCOME_PASS)
        commit_fault(request, turn->draw.outcome);
    else
        pass_on(request, turn->front);
}

/* A client's script is on the stack, so the turn takes a copy with it. */
struct delayed_turn {
    struct turn turn;
    struct script script;
};

static void conclude_after_delay(tpoold_request_t *request, void *state)
{
    if (!tpoold_cancelled(request))
        conclude(request, state);
}

static void delay(tpoold_request_t *request, const struct turn *turn)
{
    struct delayed_turn *later = request_alloc(request, sizeof(*later));
    if (later == NULL)
        return;

    later->turn = *turn;
    if (turn->script->is_clients)
        later->turn.script = memcpy(&later->script, turn->script, sizeof(later->script));
    tpoold_continue(request, conclude_after_delay, &later->turn, turn->draw.ns);
}

/* A wait on a thread stands for work that cannot be interrupted, so it lasts to its end even if the
 * request is cancelled. */
static void play(tpoold_request_t *request, const struct script *script, const struct route *front)
{
    struct turn turn = {script, front, draw_for(request, script)};

    if (script->manner == SCRIPT_DELAY) {
        delay(request, &turn);
        return;
    }
    if (turn.draw.ns > 0)
        pieces_spend(script->manner, turn.draw.ns);
    conclude(request, &turn);
}

static void play_front(tpoold_request_t *request)
{
    const struct route *route = request->input.route;
    const struct route *front = route->front != NULL ? route->front : route;

    play(request, front->prepared, front);
}

/* How long a call waits for its first message under --record. Its client may wait for ours. */
#define FIRST_MESSAGE_NS (100 * NS_PER_MS)

struct first_message {
    const struct script *script;
    struct grpc_framing framing;
    uint64_t deadline_ns;
};

static void await_first_message(tpoold_request_t *request, void *state)
{
    struct first_message *first = state;
    struct span bytes = request_body(request);
    uint64_t now_ns = clock_now_ns();

    if (tpoold_cancelled(request))
        return;

    bool has_come = grpc_framing_read(&first->framing, bytes, SIZE_MAX) != GRPC_OK ||
                    (bytes.size > 0 && grpc_framing_is_between_messages(&first->framing));
    if (!has_come && now_ns < first->deadline_ns &&
        tpoold_read(request, await_first_message, first))
        request->next.delay_ns = first->deadline_ns - now_ns;
    else
        play(request, first->script, NULL);
}

/* For a route that answers a call at its head, which could be before the record has its message. */
static void play_for_record(tpoold_request_t *request, const struct script *script)
{
    struct first_message *first = request_alloc(request, sizeof(*first));
    if (first == NULL)
        return;

    *first = (struct first_message){script, .deadline_ns = clock_now_ns() + FIRST_MESSAGE_NS};
    await_first_message(request, first);
}

static void play_own(tpoold_request_t *request, enum script_manner manner)
{
    struct script room;
    const struct script *script = script_of(request, manner, &room);

    if (script == NULL) {
        if (dry_run_of(request) != NULL)
            dry_run_of(request)->as_front = play_front;
    } else if ((request->input.route->flags & TPOOLD_STREAM_BODY) != 0 && !script->is_clients &&
               request_config(request)->record > 0) {
        play_for_record(request, script);
    } else {
        play(request, script, NULL);
    }
}

void play_sleep(tpoold_request_t *request)
{
    play_own(request, SCRIPT_SLEEP);
}

void play_burn(tpoold_request_t *request)
{
    play_own(request, SCRIPT_BURN);
}

void play_delay(tpoold_request_t *request)
{
    play_own(request, SCRIPT_DELAY);
}

void play_status(tpoold_request_t *request)
{
    play_own(request, SCRIPT_STATUS);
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
