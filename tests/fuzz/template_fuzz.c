/* The input is a template, a URL, and then both headers and body. Text with no tag renders as
 * itself, and a rendering gives back all that it took from its budget, however little that has. */
#include "server/stubs/expr/path_template.h"
#include "server/stubs/expr/template.h"
#include "tests/fuzz/fuzz.h"

#define STEPS 100000
#define PATH SPAN("/{a}/{b}-{c}.json")

void fuzz_one(struct span input)
{
    struct budget budget = {.limit = fuzz_draw(4) == 0 ? fuzz_draw(40000) : 1 << 24};
    struct arena loaded = {0}, arena = {.budget = &budget};
    struct effort effort = effort_start(&arena);
    struct error error;
    struct span text = span_cut(&input, '\n'), url = span_cut(&input, '\n');
    const struct template *template = template_compile(&loaded, text, &error);
    struct received received = {.url = url,
                                .authority = url,
                                .fields = input,
                                .peer = &(struct peer){0},
                                .body.text = input};
    struct template_request request = {&received, PATH,
                                       path_template_compile(&loaded, PATH, &error)};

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
