/* The input is a template, a URL and a body, on a line each. Text with no tag renders as itself,
 * and a rendering gives back all that it took from its budget, however little that has. */
#include "server/stubs/expr/template.h"
#include "tests/fuzz/fuzz.h"

#define STEPS 100000

void fuzz_one(struct span input)
{
    struct budget budget = {.limit = fuzz_draw(4) == 0 ? fuzz_draw(40000) : 1 << 24};
    struct arena loaded = {0}, arena = {.budget = &budget};
    struct effort effort = effort_start(&arena);
    struct error error;
    struct span text = span_cut(&input, '\n'), url = span_cut(&input, '\n');
    const struct template *template = template_compile(&loaded, text, &error);
    const struct template_pair headers[] = {{SPAN("Cookie"), input}, {SPAN("X"), url}};
    struct template_request request = {
        .url = url,
        .authority = url,
        .body = input,
        .headers = headers,
        .header_count = ARRAY_SIZE(headers),
        .path_template = SPAN("/{a}/{b}-{c}.json"),
    };

    effort.steps_left = STEPS;
    assert(template != NULL || template_has_tags(text));
    if (template != NULL) {
        struct span result = template_render_text(template, &request, &effort);
        assert(template_has_tags(text) || effort.failure != EFFORT_OK || span_equals(result, text));
    }
    arena_free(&arena);
    arena_free(&loaded);
    assert(budget_used(&budget) == 0);
}
