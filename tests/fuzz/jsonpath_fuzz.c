/* The input is a path, a line end and a document. A tree that is written back is JSON, a document
 * with no placeholder equals itself, and a path that runs out of work finds nothing. */
#include "server/stubs/expr/json_pattern.h"
#include "server/stubs/expr/jsonpath.h"
#include "tests/fuzz/fuzz.h"

#define STEPS 100000

static void check_tree(const struct json_value *root, struct effort *effort)
{
    struct buffer first = {0}, second = {0};
    struct json_failure failure;
    struct error error;

    json_write(&first, root);

    const struct json_value *again =
        json_parse(effort->arena, buffer_span(&first), JSON_PLACES, &failure);
    assert(again != NULL);
    json_write_indented(&second, again);
    assert(json_parse(effort->arena, buffer_span(&second), 0, &failure)->count == again->count);

    const struct json_pattern *pattern =
        json_pattern_compile(effort->arena, root, (unsigned)fuzz_draw(4), &error);
    assert(pattern == NULL || json_pattern_matches(pattern, root, effort) ||
           effort->failure != EFFORT_OK ||
           memmem(first.data, first.size, "{json-unit.", strlen("{json-unit.")) != NULL);
    buffer_free(&first);
    buffer_free(&second);
}

void fuzz_one(struct span input)
{
    struct arena arena = {0};
    struct effort effort = effort_start(&arena);
    struct error error;
    const struct jsonpath *path = jsonpath_compile(&arena, span_cut(&input, '\n'), &error);
    const struct json_value *root = effort_parse_json(&effort, input);

    effort.steps_left = STEPS;
    if (root != NULL)
        check_tree(root, &effort);

    const struct json_value *found = path != NULL ? jsonpath_find(path, root, &effort) : NULL;
    assert(found == NULL || effort.failure == EFFORT_OK);
    if (found != NULL)
        effort_json_text(&effort, found);
    arena_free(&arena);
}
