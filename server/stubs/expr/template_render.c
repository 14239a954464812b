#include "server/stubs/expr/template_private.h"

#define FEW_ARGUMENTS 8

/* The body of an {{#each}} or a {{#with}}. Outside them all, the scope is NULL. */
struct scope {
    const struct scope *outer;
    const struct template *block;
    const struct json_value *value;
    const struct json_value *collection; /* that {{#each}} goes through */
    uint32_t index;
};

static const struct json_value *key_of(struct effort *effort, const struct scope *scope)
{
    if (scope->collection->type == JSON_IS_OBJECT)
        return effort_value(effort, JSON_IS_STRING, scope->value->name);
    return effort_integer(effort, scope->index);
}

static const struct json_value *
find_in_scope(struct rendering *rendering, const struct scope *scope, const struct segment *segment)
{
    struct span name = segment->name;

    if (scope->block->item_name.size > 0 && span_equals(name, scope->block->item_name))
        return scope->value;
    if (scope->collection != NULL && name.size > 0) {
        if (span_equals(name, scope->block->key_name) || span_equals(name, SPAN("@key")))
            return key_of(rendering->effort, scope);
        if (span_equals(name, SPAN("@index")))
            return effort_integer(rendering->effort, scope->index);
        if (span_equals(name, SPAN("@first")))
            return value_of_truth(scope->index == 0);
        if (span_equals(name, SPAN("@last")))
            return value_of_truth(scope->index + 1 == scope->collection->count);
    }
    return value_child(rendering, scope->value, segment);
}

static const struct json_value *find_name(struct rendering *rendering, const struct scope *scope,
                                          const struct segment *segment)
{
    for (; scope != NULL; scope = scope->outer) {
        const struct json_value *value = find_in_scope(rendering, scope, segment);
        if (value != NULL)
            return value;
    }
    if (span_equals(segment->name, SPAN("request")))
        return &value_request;
    if (span_equals(segment->name, SPAN("parameters")))
        return rendering->request->parameters;

    const struct json_value *variable = rendering->variables;
    while (variable != NULL && effort_spend(rendering->effort, 1) &&
           !span_equals(variable->name, segment->name))
        variable = variable->next;
    return variable;
}

static const struct json_value *follow_path(struct rendering *rendering, const struct scope *scope,
                                            const struct term *term)
{
    const struct segment *segment = term->segments;
    const struct json_value *value;

    for (unsigned i = 0; i < term->climb && scope != NULL; i++)
        scope = scope->outer;
    if (segment != NULL && segment->next != NULL && span_equals(segment->name, SPAN("@root"))) {
        scope = NULL;
        segment = segment->next;
    }
    if (segment == NULL || (term->is_local && scope != NULL)) {
        value = scope != NULL ? scope->value : NULL;
    } else {
        value = find_name(rendering, scope, segment);
        segment = segment->next;
    }
    for (; segment != NULL && value != NULL; segment = segment->next)
        value = value_child(rendering, value, segment);
    return value;
}

/* `content` is what a wrapper's block gave, or NULL. */
static const struct json_value *evaluate(struct rendering *rendering, const struct scope *scope,
                                         const struct term *term, const struct json_value *content)
{
    const struct json_value *few[FEW_ARGUMENTS];
    struct call call = {rendering, rendering->effort, term, few, 0};
    size_t room = term->argument_count + 1;

    if (!effort_spend(call.effort, 4))
        return NULL;
    if (term->helper == NULL)
        return term->literal != NULL ? term->literal : follow_path(rendering, scope, term);

    for (const struct term *option = term->options; option != NULL; option = option->next)
        room++;
    if (room > FEW_ARGUMENTS &&
        (call.arguments = effort_alloc(call.effort, room * sizeof(void *))) == NULL)
        return NULL;
    for (const struct term *argument = term->arguments; argument != NULL; argument = argument->next)
        call.arguments[call.count++] = evaluate(rendering, scope, argument, NULL);
    if (content != NULL)
        call.arguments[call.count++] = content;

    const struct json_value **values = call.arguments + call.count;
    for (const struct term *option = term->options; option != NULL; option = option->next)
        *values++ = evaluate(rendering, scope, option, NULL);
    return call.effort->failure == EFFORT_OK ? term->helper->run(&call) : NULL;
}

static void put(struct rendering *rendering, struct span text)
{
    if (text.size > rendering->out_limit - rendering->out->size)
        effort_refuse(rendering->effort, "a template reached the limit on output");
    else if (effort_scan(rendering->effort, text.size) &&
             !buffer_append(rendering->out, text.data, text.size))
        effort_lack_memory(rendering->effort);
}

static void render(struct rendering *rendering, const struct scope *scope,
                   const struct template *node);

static const struct json_value *capture(struct rendering *rendering, const struct scope *scope,
                                        const struct template *body)
{
    size_t start = rendering->out->size;

    render(rendering, scope, body);

    struct span text =
        effort_copy(rendering->effort, span_after(buffer_span(rendering->out), start));
    rendering->out->size = start;
    return effort_value(rendering->effort, JSON_IS_STRING, text);
}

static void render_block(struct rendering *rendering, const struct scope *scope,
                         const struct template *block)
{
    enum helper_kind kind = block->term->helper->kind;
    const struct json_value *content =
        kind == HELPER_WRAPPER ? capture(rendering, scope, block->body) : NULL;
    const struct json_value *value = evaluate(rendering, scope, block->term, content);
    struct scope inner = {.outer = scope, .block = block, .value = value};

    if (kind == HELPER_WRAPPER) {
        put(rendering, value_text(rendering->effort, value));
    } else if (!value_is_true(value) || (kind == HELPER_EACH && !json_is_container(value))) {
        render(rendering, scope, block->otherwise);
    } else if (kind != HELPER_EACH) {
        render(rendering, kind == HELPER_WITH ? &inner : scope, block->body);
    } else {
        inner.collection = value;
        for (inner.value = value->first; inner.value != NULL && effort_spend(rendering->effort, 1);
             inner.value = inner.value->next, inner.index++)
            render(rendering, &inner, block->body);
    }
}

static void render(struct rendering *rendering, const struct scope *scope,
                   const struct template *node)
{
    for (; node != NULL && rendering->effort->failure == EFFORT_OK; node = node->next) {
        put(rendering, node->text);
        if (node->is_block)
            render_block(rendering, scope, node);
        else if (node->term != NULL)
            put(rendering,
                value_text(rendering->effort, evaluate(rendering, scope, node->term, NULL)));
    }
}

bool template_render(const struct template *template, const struct template_request *request,
                     struct buffer *out, struct effort *effort)
{
    struct rendering rendering = {
        .request = request,
        .effort = effort,
        .out = out,
        .out_limit = out->size + TEMPLATE_MAX_OUTPUT,
    };

    render(&rendering, NULL, template);
    return effort->failure == EFFORT_OK;
}

struct span template_render_text(const struct template *template,
                                 const struct template_request *request, struct effort *effort)
{
    struct buffer out = {.budget = effort->arena->budget};

    template_render(template, request, &out, effort);
    return effort_keep(effort, &out);
}
