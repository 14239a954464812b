/* Handlebars' syntax. */
#include "server/stubs/expr/parser.h"
#include "server/stubs/expr/template_private.h"

/* What ended a run of text and tags. */
enum ending {
    AT_END,
    AT_ELSE,
    AT_CLOSE,
    AT_FAILURE
};

/* For two bytes, memmem takes several instructions for each byte that it passes. */
static const char *find_tag(struct span text)
{
    for (;;) {
        span_cut(&text, '{');
        if (text.size == 0)
            return NULL;
        if (text.data[0] == '{')
            return text.data - 1;
    }
}

static inline bool take_here(struct parser *parser, const char *token)
{
    return span_take_prefix(&parser->rest, span_of(token));
}

static inline bool take(struct parser *parser, const char *token)
{
    peek_past_space(parser);
    return take_here(parser, token);
}

static struct span take_word(struct parser *parser)
{
    peek_past_space(parser);
    return take_until(parser, "{}()~=|'\"");
}

static struct span peek_word(const struct parser *parser)
{
    struct parser ahead = *parser;
    return take_word(&ahead);
}

/* ---- Inside a tag ---- */

static bool set_literal(struct parser *parser, struct term *term, enum json_type type,
                        struct span text)
{
    struct json_value *value = make(parser, sizeof(*value));
    if (value != NULL)
        *value = (struct json_value){.type = type, .text = text};
    term->literal = value;
    return value != NULL;
}

/* A backslash escapes the string's own quote, and is otherwise itself. */
static bool parse_string(struct parser *parser, struct term *term)
{
    struct span rest = parser->rest;
    char quote = rest.data[0];
    size_t end = 1;

    while (end < rest.size && (rest.data[end] != quote || rest.data[end - 1] == '\\'))
        end++;
    if (end == rest.size)
        return fail(parser, "a string has no closing quote");

    char *start = make(parser, end), *out = start;
    if (start == NULL)
        return false;
    for (size_t i = 1; i < end; i++)
        if (rest.data[i] != '\\' || rest.data[i + 1] != quote)
            *out++ = rest.data[i];
    parser->rest = span_after(rest, end + 1);
    return set_literal(parser, term, JSON_IS_STRING, span_between(start, out));
}

static bool parse_segment(struct parser *parser, struct segment *segment)
{
    if (take_here(parser, "[")) {
        segment->name = span_cut(&parser->rest, ']');
        if (parser->rest.data == NULL)
            return fail(parser, "expected ']'");
    } else if ((segment->name = take_until(parser, "{}()~=|'\"./[]!#%&*+,;<>\\^`")).size == 0) {
        return fail(parser, "expected a name");
    }
    if (!span_to_number(segment->name, &segment->index))
        segment->index = UINT64_MAX;
    return true;
}

/* WireMock gives these a value, so they must not pass for missing ones. */
static bool check_supported(struct parser *parser, const struct segment *first)
{
    static const char *const left_out[] = {"id", "multipart", "parts"};

    if (span_equals(first->name, SPAN("request")) && first->next != NULL)
        for (size_t i = 0; i < ARRAY_SIZE(left_out); i++)
            if (span_equals(first->next->name, span_of(left_out[i])))
                return error_set(parser->error, "request.%s is not supported", left_out[i]) == 0;
    return true;
}

static bool parse_path(struct parser *parser, struct term *term)
{
    while (take_here(parser, "../"))
        term->climb++;

    struct span word = peek_word(parser);
    if (span_equals(word, SPAN("this")) || span_equals(word, SPAN(".")) ||
        span_equals(word, SPAN(".."))) {
        term->climb += span_equals(take_word(parser), SPAN(".."));
        term->is_local = true;
        return true;
    }
    term->is_local = take_here(parser, "this.") || take_here(parser, "./");
    for (struct segment **link = &term->segments;; link = &(*link)->next) {
        if ((*link = make(parser, sizeof(**link))) == NULL || !parse_segment(parser, *link))
            return false;
        if (!take_here(parser, ".") && !take_here(parser, "/"))
            return check_supported(parser, term->segments);
    }
}

static bool parse_call(struct parser *parser, struct term *term, bool is_block);

static bool parse_argument(struct parser *parser, struct term *term)
{
    if (take(parser, "(")) {
        if (++parser->nesting > TEMPLATE_MAX_NESTING)
            return fail(parser, "it nests too deeply");
        if (!parse_call(parser, term, false))
            return false;
        parser->nesting--;
        return take(parser, ")") || fail(parser, "expected ')'");
    }
    if (peek(parser) == '\'' || peek(parser) == '"')
        return parse_string(parser, term);

    struct span word = peek_word(parser);
    enum json_type type = json_is_number(word)               ? JSON_IS_NUMBER
                          : span_equals(word, SPAN("true"))  ? JSON_IS_TRUE
                          : span_equals(word, SPAN("false")) ? JSON_IS_FALSE
                                                             : JSON_IS_NULL;
    if (type != JSON_IS_NULL)
        return set_literal(parser, term, type, take_word(parser));
    return parse_path(parser, term);
}

static bool arguments_end(struct parser *parser)
{
    char next = peek_past_space(parser);
    struct parser ahead = *parser;

    return parser->rest.size == 0 || next == '}' || next == ')' || next == '~' ||
           (take(&ahead, "as") && take(&ahead, "|"));
}

static bool parse_arguments(struct parser *parser, struct term *term)
{
    struct term **arguments = &term->arguments;

    while (!arguments_end(parser)) {
        struct term *argument = make(parser, sizeof(*argument));
        struct parser ahead = *parser;
        struct span key = take_word(&ahead);

        if (argument == NULL)
            return false;
        if (key.size > 0 && take(&ahead, "=")) {
            if (!span_has_item(span_of(term->helper->options), ' ', key))
                return error_set(parser->error, "the helper \"%s\" has no option \"%.*s\"",
                                 term->helper->name, ERROR_QUOTE(key)) == 0;
            *parser = ahead;
            *argument = (struct term){.key = key, .next = term->options};
            term->options = argument;
        } else {
            *arguments = argument;
            arguments = &argument->next;
            term->argument_count++;
        }
        if (!parse_argument(parser, argument))
            return false;
    }
    return true;
}

static bool parse_call(struct parser *parser, struct term *term, bool is_block)
{
    struct span name = take_word(parser);
    const struct helper *helper = term->helper = helper_find(name);

    if (helper == NULL)
        return error_set(parser->error, "unknown helper \"%.*s\"", ERROR_QUOTE(name)) == 0;
    if (is_block ? helper->kind == HELPER_INLINE
                 : helper->kind == HELPER_WITH || helper->kind == HELPER_EACH)
        return error_set(parser->error, "the helper \"%s\" %s be a block", helper->name,
                         is_block ? "cannot" : "must") == 0;
    if (!parse_arguments(parser, term))
        return false;

    unsigned count = term->argument_count + (is_block && helper->kind == HELPER_WRAPPER);
    if (count < helper->least || count > helper->most)
        return error_set(parser->error, "the helper \"%s\" has too %s arguments", helper->name,
                         count < helper->least ? "few" : "many") == 0;
    return helper->prepare == NULL || helper->prepare(parser->arena, term, parser->error) == 0;
}

/* A word alone is a path, unless it names a helper that needs no argument. */
static bool parse_output(struct parser *parser, struct term *term)
{
    struct parser ahead = *parser;
    struct span name = take_word(&ahead);
    const struct helper *helper = span_contains(name, '.') ? NULL : helper_find(name);

    /* WireMock has this one, so it must not pass for a missing value. */
    if (span_equals(name, SPAN("hostname")) || (helper != NULL && helper->least == 0) ||
        (name.size > 0 && !span_contains(name, '[') && !arguments_end(&ahead)))
        return parse_call(parser, term, false);
    return parse_argument(parser, term);
}

static bool close_tag(struct parser *parser, bool is_triple)
{
    if (is_triple && !take(parser, "}"))
        return fail(parser, "expected '}}}'");
    if (take(parser, "~}}"))
        peek_past_space(parser);
    else if (!take_here(parser, "}}"))
        return fail(parser, "expected '}}'");
    return true;
}

/* ---- Between tags ---- */

static enum ending parse_run(struct parser *parser, struct template **link);

/* Up to its closing tag's name. An {{else if}} is a block that shares that tag. */
static bool parse_block(struct parser *parser, struct template *node)
{
    const char *tag = parser->tag;

    if (++parser->nesting > TEMPLATE_MAX_NESTING)
        return fail(parser, "it nests too deeply");
    node->is_block = true;
    node->term = make(parser, sizeof(*node->term));
    if (node->term == NULL || !parse_call(parser, node->term, true))
        return false;
    if (take(parser, "as") && take(parser, "|")) {
        node->item_name = take_word(parser);
        node->key_name = take_word(parser);
        if (!take(parser, "|"))
            return fail(parser, "expected '|'");
    }

    enum ending ending = close_tag(parser, false) ? parse_run(parser, &node->body) : AT_FAILURE;
    if (ending == AT_ELSE && !arguments_end(parser)) {
        node->otherwise = make(parser, sizeof(*node));
        ending =
            node->otherwise != NULL && parse_block(parser, node->otherwise) ? AT_CLOSE : AT_FAILURE;
    } else if (ending == AT_ELSE) {
        ending = close_tag(parser, false) ? parse_run(parser, &node->otherwise) : AT_FAILURE;
    }
    if (ending == AT_ELSE)
        return fail(parser, "a block has a second {{else}}");
    if (ending == AT_END) {
        parser->tag = tag;
        return fail(parser, "the block is not closed");
    }
    parser->nesting--;
    return ending == AT_CLOSE;
}

static bool skip_comment(struct parser *parser)
{
    const char *closer = take_here(parser, "--") ? "--}}" : "}}";
    const char *end = memmem(parser->rest.data, parser->rest.size, closer, strlen(closer));

    if (end == NULL)
        return fail(parser, "the comment is not closed");
    parser->rest = span_after(parser->rest, (size_t)(end - parser->rest.data) + strlen(closer));
    return true;
}

static bool parse_tag(struct parser *parser, struct template *node, bool is_triple)
{
    if (take_here(parser, "!"))
        return skip_comment(parser);
    if (take_here(parser, "#")) {
        if (!parse_block(parser, node))
            return false;
        if (!span_equals(take_word(parser), span_of(node->term->helper->name)))
            return error_set(parser->error, "expected {{/%s}}", node->term->helper->name) == 0;
        return close_tag(parser, false);
    }
    is_triple = is_triple || take_here(parser, "{");
    take_here(parser, "&");
    node->term = make(parser, sizeof(*node->term));
    return node->term != NULL && parse_output(parser, node->term) && close_tag(parser, is_triple);
}

/* Takes the text before the next tag, and that tag's braces. False if there is no tag to parse. */
static bool take_text(struct parser *parser, struct span *text)
{
    struct span rest = parser->rest;
    bool is_escaped = span_take_prefix(&rest, SPAN("\\{{"));
    const char *end = rest.data + rest.size, *tag = find_tag(rest);
    bool escapes_next = tag != NULL && tag > rest.data && tag[-1] == '\\';

    *text = span_between(parser->rest.data + is_escaped, tag != NULL ? tag - escapes_next : end);
    parser->rest = span_between(text->data + text->size, end);
    if (tag == NULL || escapes_next)
        return false;
    parser->tag = tag;
    take_here(parser, "{{");
    return true;
}

static enum ending parse_run(struct parser *parser, struct template **link)
{
    for (; parser->rest.size > 0; link = &(*link)->next) {
        struct template *node = *link = make(parser, sizeof(*node));

        if (node == NULL)
            return AT_FAILURE;
        if (!take_text(parser, &node->text))
            continue;

        bool is_triple = take_here(parser, "{");
        if (take_here(parser, "~"))
            while (node->text.size > 0 && is_space(node->text.data[node->text.size - 1]))
                node->text.size--;
        if (take_here(parser, "/"))
            return AT_CLOSE;
        if (take_here(parser, "^") ||
            (span_equals(peek_word(parser), SPAN("else")) && take(parser, "else")))
            return AT_ELSE;
        if (!parse_tag(parser, node, is_triple))
            return AT_FAILURE;
    }
    return AT_END;
}

bool template_has_tags(struct span text)
{
    return find_tag(text) != NULL;
}

const struct template *template_compile(struct arena *arena, struct span text, struct error *error)
{
    struct parser parser = {.arena = arena, .error = error};
    struct template *template = make(&parser, sizeof(*template) + text.size);
    if (template == NULL)
        return NULL;

    char *copy = (char *)(template + 1);
    parser.rest = span_between(copy, span_put(copy, text));
    parser.tag = copy;

    enum ending ending = parse_run(&parser, &template->next);
    if (ending == AT_END)
        return template;
    if (ending != AT_FAILURE)
        fail(&parser, "this tag belongs to no block");

    size_t line = 1, column = 1;
    for (const char *at = copy; at < parser.tag; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + ((*at & 0xC0) != 0x80);
    }
    error_set(error, "line %zu, column %zu of the template: %s", line, column, error->text);
    return NULL;
}
