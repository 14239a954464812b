/* Chooses the stub for a request, and has it answer. The loop only asks the index whether some stub
 * may take the request: all else is a pool thread's work. */
#include "server/base/report.h"
#include "server/config/config.h"
#include "server/handler/builtin.h"
#include "server/handler/failure.h"
#include "server/stubs/hits.h"
#include "server/stubs/scenario.h"
#include "server/stubs/set.h"

/* A scenario's state, read once for all the stubs that one attempt tries. Otherwise a move between
 * two of them could make the request miss both. */
struct reading {
    struct reading *next;
    uint64_t key;
    uint64_t state;
};

struct choice_of_stub {
    struct sequences *sequences;
    struct received *received;
    struct effort *effort;
    struct reading *readings;
};

static uint64_t read_state(struct choice_of_stub *choice, uint64_t key)
{
    struct reading *reading = choice->readings;

    for (; reading != NULL; reading = reading->next) {
        if (reading->key == key)
            return reading->state;
    }

    uint64_t state = scenario_state(choice->sequences, key);
    if ((reading = effort_alloc(choice->effort, sizeof(*reading))) != NULL) {
        *reading = (struct reading){choice->readings, key, state};
        choice->readings = reading;
    }
    return state;
}

static bool takes(struct choice_of_stub *choice, const struct stub *stub)
{
    if (!criteria_take(&stub->criteria, choice->received, choice->effort))
        return false;
    return stub->scenario.data == NULL || stub->required_state.data == NULL ||
           read_state(choice, scenario_key(stub->scenario)) ==
               scenario_state_named(stub->required_state);
}

/* False if another request has moved the scenario since it was read. */
static bool claim(struct choice_of_stub *choice, const struct stub *stub)
{
    if (stub->scenario.data == NULL || stub->new_state.data == NULL)
        return true;

    uint64_t key = scenario_key(stub->scenario);
    return scenario_move(choice->sequences, key, read_state(choice, key),
                         scenario_state_named(stub->new_state));
}

/* The stub that takes the request, or the one at which the effort failed; or NULL. */
static const struct stub *choose(const struct stub_set *set, struct choice_of_stub *choice)
{
    const struct received *received = choice->received;
    const struct stub *stub;
    struct index_search search;

    do {
        choice->readings = NULL;
        index_search(&set->index, received->method, received->url, false, &search);
        while ((stub = index_next(&search)) != NULL && !takes(choice, stub) &&
               choice->effort->failure == EFFORT_OK)
            continue;
    } while (stub != NULL && choice->effort->failure == EFFORT_OK && !claim(choice, stub));
    return stub;
}

static struct received receive(tpoold_request_t *request)
{
    const struct head *head = request_head(request);

    return (struct received){
        .method = head->method,
        .url = received_url_of(head->target),
        .scheme = tpoold_tls(request, TPOOLD_TLS_VERSION) != NULL ? SPAN("https") : SPAN("http"),
        .authority = head->authority,
        .fields = head->fields,
        .peer = request_peer(request),
        .unpack_limit = request_config(request)->max_body_bytes,
        .body.text = request_body(request),
    };
}

static const struct stub_set *set_of(const tpoold_request_t *request)
{
    return (const struct stub_set *)request->input.sets.stubs;
}

static void explain_miss(tpoold_request_t *request, struct received *received)
{
    request_set_label(request, set_of(request)->hook.not_found.label);
    nearest_reply(request, set_of(request), received);
}

static void answer_not_found(tpoold_request_t *request)
{
    struct received received = receive(request);

    explain_miss(request, &received);
}

static void pass_on(tpoold_request_t *request, struct received *received)
{
    const struct request_input *input = &request->input;
    const struct route *next = router_find_past_stubs(input->router, &input->head, &input->sets);

    if (next == &set_of(request)->hook.not_found)
        explain_miss(request, received);
    else
        request_pass(request, next);
}

static void fail(tpoold_request_t *request, const struct stub *stub, const char *cause)
{
    static struct report_limit limit;
    struct error error;

    error_set(&error, "the stub \"%.*s\" failed: %s", ERROR_QUOTE_BYTES, stub->label, cause);
    report_limited(&limit, TPOOL_LOG_WARN, "%s", error_line(&error));
    tpoold_error(request, 500, "%s", error.text);
}

static void answer(tpoold_request_t *request)
{
    const struct stub_set *set = set_of(request);
    struct received received = receive(request);
    struct effort effort = effort_start(&request->arena);
    struct choice_of_stub choice = {request->input.router->sequences, &received, &effort, NULL};
    struct error error;
    int result = 0;

    const struct stub *stub = choose(set, &choice);
    if (stub == NULL) {
        pass_on(request, &received);
        return;
    }
    request_set_label(request, stub->label);
    if (effort.failure == EFFORT_OK) {
        hits_add(choice.sequences, stub);
        struct response_call call = {request, &stub->criteria, &received, &effort, set->files};
        result = response_send(stub->response, &call, &error);
    }
    if (effort.failure == EFFORT_NO_MEMORY)
        failure_set(request, FAILURE_MEMORY);
    else if (effort.failure != EFFORT_OK || result != 0)
        fail(request, stub, effort.failure != EFFORT_OK ? effort.cause : error.text);
}

/* To match a large body takes longer than a quick route may. */
static const struct route *find(const struct router_stubs *hook, const struct head *head,
                                bool only_named)
{
    const struct stub_set *set = (const struct stub_set *)hook;
    struct index_search search;

    index_search(&set->index, head->method, received_url_of(head->target), only_named, &search);
    if (search.count == 0)
        return NULL;
    return search.may_block || (uint64_t)head->length > BUDGET_SMALL_BYTES ? &set->blocking
                                                                           : &set->quick;
}

void serve_open(struct stub_set *set)
{
    set->blocking = (struct route){
        .method = SPAN(""),
        .path = SPAN("*"),
        .handler = answer,
        .label = "stubs",
    };
    set->quick = set->hook.not_found = set->blocking;
    set->blocking.flags = ROUTE_OF_STUBS;
    set->quick.flags = ROUTE_OF_STUBS | TPOOLD_QUICK;
    set->hook.not_found.flags = ROUTE_SPEAKS_GRPC;
    set->hook.not_found.handler = answer_not_found;
    set->hook.not_found.label = "none";
    set->hook.find = find;
}
