/* /__admin/mappings. A call that changes the stubs becomes edits, which travel as /control's
 * changes do. Its mappings are read here first, so that no worker is sent one that it would refuse.
 */
#include <unistd.h>

#include "server/admin/live.h"
#include "server/admin/wiremock.h"
#include "server/app/app.h"
#include "server/endpoints/shared/random.h"
#include "server/exchange/exchange.h"
#include "server/handler/failure.h"
#include "server/stats/record.h"
#include "server/stubs/folder.h"
#include "server/stubs/hits.h"

/* ---- Reading ---- */

static void write_list(tpoold_request_t *request, const struct index_entry *entries, size_t count,
                       size_t total)
{
    struct buffer *out = wiremock_begin(request, 200);

    buffer_append_text(out, "{\"mappings\":[");
    for (size_t i = 0; i < count; i++) {
        buffer_append_text(out, i > 0 ? "," : "");
        mapping_write(out, entries[i].stub);
    }
    tpoold_printf(request, "],\"meta\":{\"total\":%zu}}\n", total);
}

void wiremock_list_mappings(tpoold_request_t *request)
{
    const struct stubs *stubs = wiremock_admit_reader(request);
    uint64_t offset = 0;
    uint64_t limit = UINT64_MAX;

    if (stubs == NULL || !wiremock_read_count(request, "offset", &offset) ||
        !wiremock_read_count(request, "limit", &limit))
        return;

    const struct index *index = stubs_in_force(stubs);
    offset = MIN(offset, index->count);
    write_list(request, index->entries + offset, MIN(limit, index->count - offset), index->count);
}

/* The stub that the path names. If there is none, the request has been answered. */
static const struct stub *find_named(tpoold_request_t *request, const struct stubs *stubs)
{
    const struct stub *stub =
        stubs != NULL ? stubs_find(stubs, span_of(tpoold_arg(request, "id"))) : NULL;

    if (stubs != NULL && stub == NULL)
        wiremock_refuse(request, 404, "no stub has this id");
    return stub;
}

void wiremock_get_mapping(tpoold_request_t *request)
{
    const struct stub *stub = find_named(request, wiremock_admit_reader(request));

    if (stub != NULL)
        mapping_write(wiremock_begin(request, 200), stub);
}

/* The stubs whose metadata the body's matcher takes. NULL once the request has been answered. */
static struct index_entry *select_by_metadata(tpoold_request_t *request, const struct stubs *stubs,
                                              size_t *count)
{
    const struct index *index = stubs_in_force(stubs);
    struct error error;
    struct reader reader = {.arena = &request->arena, .error = &error};
    struct effort effort = effort_start(&request->arena);
    const struct matcher *matcher =
        matcher_read(&reader, reader_parse(&reader, request_body(request)));
    struct index_entry *found = reader_alloc(&reader, index->count, sizeof(*found));

    if (wiremock_refuse_for_reader(request, &reader))
        return NULL;
    for (size_t i = 0; i < index->count; i++) {
        const struct json_value *metadata = reader_get(index->entries[i].stub->written, "metadata");

        if (metadata != NULL &&
            matcher_takes(matcher,
                          &(struct subject){effort_json_text(&effort, metadata), true, metadata},
                          &effort))
            found[(*count)++] = index->entries[i];
    }
    return wiremock_refuse_for_effort(request, &effort) ? NULL : found;
}

void wiremock_find_by_metadata(tpoold_request_t *request)
{
    const struct stubs *stubs = wiremock_admit_reader(request);
    size_t count = 0;
    struct index_entry *found = stubs != NULL ? select_by_metadata(request, stubs, &count) : NULL;

    if (found != NULL)
        write_list(request, found, count, count);
}

/* ---- A call that changes them ---- */

/* In the request's memory. */
struct call {
    tpoold_request_t *request;
    struct stubs *stubs;
    struct reader reader;
    struct error error;

    struct edit *edits; /* with room for as many as begin_edits was told */
    size_t count;
    bool forgets_all;
    struct span *scenarios; /* of the stubs that it adds; with as much room */
    size_t scenario_count;

    int status;
    struct span reply;
    bool is_reset;
};

static void log_warning(const char *text)
{
    static struct report_limit limit;

    report_limited(&limit, TPOOL_LOG_WARN, "a stub from /__admin: %s", text);
}

/* NULL once the request has been answered. Otherwise end_call must follow. */
static struct call *begin_call(tpoold_request_t *request)
{
    struct stubs *stubs = wiremock_admit_writer(request);
    struct call *call = stubs != NULL ? tpoold_alloc(request, sizeof(*call)) : NULL;

    if (call == NULL)
        return NULL;
    call->request = request;
    call->stubs = stubs;
    call->reader = stubs_reader(stubs, &call->error);
    call->reader.arena = &request->arena;
    call->reader.warn = log_warning;
    call->status = 200;
    call->reply = SPAN("{}\n");
    return call;
}

static bool begin_edits(struct call *call, size_t most)
{
    call->scenarios = reader_alloc(&call->reader, most, sizeof(*call->scenarios));
    call->edits = reader_alloc(&call->reader, most, sizeof(*call->edits));
    return call->edits != NULL;
}

static void finish(tpoold_request_t *request, void *state)
{
    const struct call *call = state;
    struct record *record = request_service(request)->record;

    report(TPOOL_LOG_INFO, "stubs: %zu in force after %s", stubs_in_force(call->stubs)->count,
           request->input.route->label);
    if (call->is_reset) {
        const struct index *index = stubs_in_force(call->stubs);

        wiremock_restart_scenarios(request, call->stubs);
        for (size_t i = 0; i < index->count; i++)
            hits_forget(request_service(request)->live->app->router.sequences,
                        index->entries[i].stub);
    }
    if (call->is_reset && record != NULL)
        record_clear(record);
    buffer_append(wiremock_begin(request, call->status), call->reply.data, call->reply.size);
}

static void propose(struct call *call)
{
    const struct edits *sum = &request_service(call->request)->live->sum.edits;
    struct change change = {.edits.forgets_all = call->forgets_all};
    bool only_removes = true;

    (void)snprintf(change.name, sizeof(change.name), "%s", call->request->input.route->label);
    for (size_t i = 0; i < call->count; i++)
        only_removes &= call->edits[i].text.size == 0;
    if (!edits_make_call(&change.edits, call->edits, call->count))
        failure_set(call->request, FAILURE_MEMORY);
    else if (!only_removes &&
             change.edits.bytes.size + (call->forgets_all ? 0 : sum->bytes.size) > EDITS_MAX_BYTES)
        wiremock_refuse(call->request, 413, "the stubs that calls have added would pass 64 MiB");
    else if (call->scenario_count == 0 ||
             wiremock_prepare_scenarios(call->request, call->stubs, call->scenarios,
                                        call->scenario_count))
        control_propose(call->request, &change, finish, call);
    change_clear(&change);
}

/* Without edits, and unless the reader has failed, the request has been answered already. */
static void end_call(struct call *call)
{
    if (call->reader.files >= 0)
        close(call->reader.files);
    if (!wiremock_refuse_for_reader(call->request, &call->reader) && call->edits != NULL)
        propose(call);
}

static struct span new_id(struct call *call)
{
    char *id = reader_alloc(&call->reader, RANDOM_UUID_SIZE, 1);
    uint64_t bits[2];

    random_entropy(bits, sizeof(bits));
    return id != NULL ? random_uuid_of(id, bits) : SPAN("");
}

/* A stub that takes another's place is as old as that one. Returns its mapping. */
static struct span put(struct call *call, struct stub *stub, const struct stub *replaced)
{
    struct buffer text = {0};

    if (replaced != NULL)
        stub->id = replaced->id;
    else if (stub->id.data == NULL)
        stub->id = new_id(call);
    mapping_write(&text, stub);
    if (stub->scenario.data != NULL)
        call->scenarios[call->scenario_count++] = stub->scenario;
    call->edits[call->count] = (struct edit){stub->id, reader_keep(&call->reader, &text),
                                             .order = replaced != NULL ? replaced->order : 0};
    return call->edits[call->count++].text;
}

static struct stub *read_body(struct call *call)
{
    struct stub *stub =
        mapping_read(&call->reader, reader_parse(&call->reader, request_body(call->request)));

    return stub != NULL && begin_edits(call, 1) ? stub : NULL;
}

static const struct stub *find_same(const struct call *call, const struct stub *stub)
{
    return stub->id.data != NULL ? stubs_find(call->stubs, stub->id) : NULL;
}

void wiremock_add_mapping(tpoold_request_t *request)
{
    struct call *call = begin_call(request);
    if (call == NULL)
        return;

    struct stub *stub = read_body(call);
    call->status = 201;
    if (stub != NULL && find_same(call, stub) != NULL)
        reader_fail(&call->reader, stub->written, "a stub has this id already; PUT replaces it");
    else if (stub != NULL)
        call->reply = put(call, stub, NULL);
    end_call(call);
}

void wiremock_replace_mapping(tpoold_request_t *request)
{
    struct call *call = begin_call(request);
    if (call == NULL)
        return;

    const struct stub *replaced = find_named(request, call->stubs);
    struct stub *stub = replaced != NULL ? read_body(call) : NULL;
    if (stub != NULL)
        call->reply = put(call, stub, replaced);
    end_call(call);
}

static void remove_stubs(struct call *call, const struct index_entry *entries, size_t count)
{
    for (size_t i = 0; i < count; i++)
        call->edits[call->count++] = stubs_removal(call->stubs, entries[i].stub);
}

/* From the last to the first, so that the first is the newest. */
static void import(struct call *call, const struct json_value *list,
                   const struct json_value *options)
{
    struct reader *reader = &call->reader;
    const struct index *index = stubs_in_force(call->stubs);
    const struct json_value *policy = reader_get(options, "duplicatePolicy");
    bool keeps_same = span_equals(reader_text(reader, policy), SPAN("IGNORE"));
    bool removes_others = reader_flag(reader, reader_get(options, "deleteAllNotInImport"));
    struct stub **stubs = reader_alloc(reader, list->count, sizeof(struct stub *));
    size_t count = 0;

    if (policy != NULL && !keeps_same && !span_equals(policy->text, SPAN("OVERWRITE")))
        reader_fail(reader, policy, "\"duplicatePolicy\" must be OVERWRITE or IGNORE");
    JSON_EACH (item, list) {
        if (!reader->has_failed)
            stubs[count++] = mapping_read(reader, item);
    }
    if (!begin_edits(call, count + index->count))
        return;
    if (removes_others)
        remove_stubs(call, index->entries, index->count);
    while (count > 0) {
        struct stub *stub = stubs[--count];
        const struct stub *same = find_same(call, stub);

        if (same == NULL || !keeps_same)
            put(call, stub, same);
        else if (removes_others)
            put(call, &(struct stub){.written = same->written}, same);
    }
}

void wiremock_import_mappings(tpoold_request_t *request)
{
    struct call *call = begin_call(request);
    if (call == NULL)
        return;

    struct reader *reader = &call->reader;
    const struct json_value *root = reader_parse(reader, request_body(request));
    const struct json_value *list = reader_get(root, "mappings");
    const struct json_value *options = reader_get(root, "importOptions");
    if (reader_is(reader, root, JSON_IS_OBJECT))
        reader_check_keys(reader, root, "mappings importOptions meta $schema");
    if (reader_is(reader, options, JSON_IS_OBJECT))
        reader_check_keys(reader, options, "duplicatePolicy deleteAllNotInImport");
    if (root != NULL && list == NULL)
        reader_fail(reader, root, "expected {\"mappings\": [...]}");
    if (list != NULL && reader_is(reader, list, JSON_IS_ARRAY))
        import(call, list, options);
    end_call(call);
}

void wiremock_remove_mapping(tpoold_request_t *request)
{
    struct call *call = begin_call(request);
    if (call == NULL)
        return;

    struct index_entry entry = {find_named(request, call->stubs), NULL};
    if (entry.stub != NULL && begin_edits(call, 1))
        remove_stubs(call, &entry, 1);
    end_call(call);
}

void wiremock_remove_by_metadata(tpoold_request_t *request)
{
    struct call *call = begin_call(request);
    size_t count = 0;
    if (call == NULL)
        return;

    const struct index_entry *found = select_by_metadata(request, call->stubs, &count);
    if (found != NULL && begin_edits(call, count))
        remove_stubs(call, found, count);
    end_call(call);
}

void wiremock_remove_mappings(tpoold_request_t *request)
{
    struct call *call = begin_call(request);
    if (call == NULL)
        return;

    call->forgets_all = true;
    if (begin_edits(call, 1))
        call->edits[call->count++] = (struct edit){STUBS_FOLDER_KEY};
    end_call(call);
}

/* Whether every worker could load it. */
static bool check_folder(struct call *call, struct span copy)
{
    struct reader terms = call->reader;
    struct stub_list *list = mapping_read_folder(&terms, copy);

    mapping_release(list);
    return !wiremock_refuse_for_reader(call->request, &terms);
}

void wiremock_reset(tpoold_request_t *request)
{
    struct call *call = begin_call(request);
    struct buffer copy = {0};
    if (call == NULL)
        return;

    call->forgets_all = call->is_reset = true;
    if (folder_copy(request_config(request), &copy, &call->error) != 0)
        wiremock_refuse(request, 500, call->error.text);
    else if (stubs_are_configured(call->stubs, buffer_span(&copy)))
        begin_edits(call, 0);
    else if (check_folder(call, buffer_span(&copy)) && begin_edits(call, 1))
        call->edits[call->count++] = (struct edit){STUBS_FOLDER_KEY, buffer_span(&copy)};
    end_call(call);
    buffer_free(&copy);
}
