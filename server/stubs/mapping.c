#include "server/stubs/mapping.h"

#include <stdlib.h>

#include "proto/ascii.h"
#include "proto/utf8.h"
#include "server/endpoints/shared/random.h"
#include "server/stats/value.h"
#include "server/stubs/folder.h"

#define KEYS                                                                     \
    "request response id uuid name priority scenarioName requiredScenarioState " \
    "newScenarioState persistent metadata insertionIndex $schema"

#define DEFAULT_PRIORITY 5

/* One line of UTF-8, which the metrics can hold whole. */
static const char *make_label(struct reader *reader, const struct stub *stub)
{
    const struct criteria *criteria = &stub->criteria;
    struct span name = reader_text(reader, reader_get(stub->written, "name"));
    struct span parts[] = {criteria->method.size > 0 ? criteria->method : SPAN("ANY"), SPAN(" "),
                           criteria->url.size > 0 ? criteria->url : SPAN("/*")};
    char label[STATS_ROUTE_SIZE - 1];
    size_t size = 0;

    for (size_t i = 0; i < (name.size > 0 ? 1 : ARRAY_SIZE(parts)); i++) {
        struct span part = name.size > 0 ? name : parts[i];

        for (size_t at = 0; at < part.size && size < sizeof(label); at++)
            label[size++] = (char)(ascii_is_control(part.data[at]) ? ' ' : part.data[at]);
    }
    return reader_copy(reader, (struct span){label, utf8_valid_size((struct span){label, size})})
        .data;
}

struct stub *mapping_read(struct reader *reader, const struct json_value *object)
{
    struct stub *stub = reader_alloc(reader, 1, sizeof(*stub));
    const struct json_value *id = reader_get(object, "id");

    if (stub == NULL || !reader_is(reader, object, JSON_IS_OBJECT))
        return NULL;
    reader_check_keys(reader, object, KEYS);
    id = id != NULL ? id : reader_get(object, "uuid");
    *stub = (struct stub){
        .id = reader_text(reader, id),
        .file = reader->file,
        .written = object,
        .priority = (int)reader_number(reader, reader_get(object, "priority"), INT32_MIN, INT32_MAX,
                                       DEFAULT_PRIORITY),
        .scenario = reader_text(reader, reader_get(object, "scenarioName")),
        .required_state = reader_text(reader, reader_get(object, "requiredScenarioState")),
        .new_state = reader_text(reader, reader_get(object, "newScenarioState")),
    };
    if (id != NULL && stub->id.size == 0)
        reader_fail(reader, id, "an id cannot be empty");
    if (stub->scenario.data == NULL && (stub->required_state.data || stub->new_state.data))
        reader_warn(reader, object, "a scenario's state has no effect without \"scenarioName\"");
    criteria_read(reader, reader_get(object, "request"), &stub->criteria);
    stub->response = response_read(reader, reader_get(object, "response"));
    stub->label = make_label(reader, stub);
    return reader->has_failed ? NULL : stub;
}

void mapping_write(struct buffer *out, const struct stub *stub)
{
    buffer_append_text(out, "{\"id\":");
    json_write_string(out, stub->id);
    buffer_append_text(out, ",\"uuid\":");
    json_write_string(out, stub->id);
    if (json_member(stub->written, SPAN("request")) == NULL)
        buffer_append_text(out, ",\"request\":{\"method\":\"ANY\"}");
    if (json_member(stub->written, SPAN("response")) == NULL)
        buffer_append_text(out, ",\"response\":{\"status\":200}");
    JSON_EACH (member, stub->written) {
        if (span_equals(member->name, SPAN("id")) || span_equals(member->name, SPAN("uuid")))
            continue;
        buffer_append_text(out, ",");
        json_write_string(out, member->name);
        buffer_append_text(out, ":");
        json_write(out, member);
    }
    buffer_append_text(out, "}");
}

/* ---- Lists ---- */

struct stub_list *mapping_hold(struct stub_list *list)
{
    list->holds++;
    return list;
}

void mapping_release(struct stub_list *list)
{
    if (list == NULL || --list->holds > 0)
        return;
    arena_free(&list->arena);
    free(list->stubs);
    free(list);
}

static int compare_with_id(const void *id, const void *stub)
{
    return span_compare(*(const struct span *)id, (*(struct stub *const *)stub)->id);
}

static int compare_stubs(const void *one, const void *other)
{
    return compare_with_id(&(*(struct stub *const *)one)->id, other);
}

const struct stub *mapping_find(const struct stub_list *list, struct span id)
{
    struct stub **found = list->count > 0 ? bsearch(&id, list->stubs, list->count,
                                                    sizeof(struct stub *), compare_with_id)
                                          : NULL;

    return found != NULL ? *found : NULL;
}

static struct stub_list *begin_list(struct reader *reader)
{
    struct stub_list *list = calloc(1, sizeof(*list));

    if (list == NULL) {
        reader_lack_memory(reader);
        return NULL;
    }
    list->holds = 1;
    reader->arena = &list->arena;
    return list;
}

static struct stub_list *finish_list(struct reader *reader, struct stub_list *list)
{
    list->has_read_files = reader->has_read_files;
    if (!reader->has_failed)
        return list;
    mapping_release(list);
    return NULL;
}

/* NULL on failure. */
static struct stub *add(struct reader *reader, struct stub_list *list,
                        const struct json_value *object)
{
    struct stub *stub = mapping_read(reader, object);
    if (stub == NULL)
        return NULL;

    if (powerof2(list->count + 1)) {
        struct stub **stubs = reallocarray(list->stubs, 2 * list->count + 1, sizeof(struct stub *));
        if (stubs == NULL) {
            reader_lack_memory(reader);
            return NULL;
        }
        list->stubs = stubs;
    }
    list->stubs[list->count++] = stub;
    stub->order = list->count;
    return stub;
}

static void add_from_file(struct reader *reader, struct stub_list *list,
                          const struct json_value *object, uint64_t place)
{
    struct stub *stub = add(reader, list, object);
    char id[RANDOM_UUID_SIZE];

    if (stub == NULL || stub->id.data != NULL)
        return;

    uint64_t seed = random_hash_with(0, span_of(reader->file));
    uint64_t bits[] = {random_at(seed, 2 * place), random_at(seed, 2 * place + 1)};
    stub->id = reader_copy(reader, random_uuid_of(id, bits));
}

static void add_file(struct reader *reader, struct stub_list *list, const struct folder_file *file)
{
    reader->file = reader_copy(reader, span_of(file->path)).data;

    const struct json_value *root = reader_parse(reader, file->text);
    const struct json_value *mappings = reader_get(root, "mappings");
    uint64_t place = 0;

    if (root != NULL && root->type == JSON_IS_ARRAY) {
        reader_fail(reader, root, "a list of mappings must stand in {\"mappings\": [...]}");
    } else if (root != NULL && mappings == NULL) {
        add_from_file(reader, list, root, place);
    } else if (reader_is(reader, mappings, JSON_IS_ARRAY)) {
        reader_check_keys(reader, root, "mappings meta importOptions $schema");
        JSON_EACH (item, mappings)
            add_from_file(reader, list, item, place++);
    }
}

static void sort_by_id(struct reader *reader, struct stub_list *list)
{
    if (reader->has_failed || list->count == 0)
        return;
    qsort(list->stubs, list->count, sizeof(struct stub *), compare_stubs);
    for (size_t i = 1; i < list->count; i++) {
        const struct stub *one = list->stubs[i - 1];
        const struct stub *other = list->stubs[i];

        if (!span_equals(one->id, other->id))
            continue;
        reader->file = other->file;
        reader_fail(reader, other->written, "the id %.*s is also that of %s:%u", ERROR_QUOTE_BYTES,
                    one->id.data, one->file, one->written->line);
    }
}

struct stub_list *mapping_read_folder(struct reader *terms, struct span copy)
{
    struct stub_list *list = begin_list(terms);
    struct folder_file file;

    if (list == NULL)
        return NULL;
    while (!terms->has_failed && folder_next(&copy, &file))
        add_file(terms, list, &file);
    sort_by_id(terms, list);
    return finish_list(terms, list);
}

struct stub_list *mapping_read_one(struct reader *terms, struct span text, struct span id,
                                   uint64_t order)
{
    struct stub_list *list = begin_list(terms);
    if (list == NULL)
        return NULL;

    struct stub *stub = add(terms, list, reader_parse(terms, text));
    if (stub != NULL) {
        stub->id = reader_copy(terms, id);
        stub->order = order;
    }
    return finish_list(terms, list);
}
