#include "server/stubs/expr/jsonpath.h"

#include "server/stubs/expr/parser.h"
#include "server/stubs/expr/regex.h"

/* These two bound the recursion. */
#define MAX_STEPS 64   /* in a path, with those of its filters */
#define MAX_NESTING 12 /* of filters, parentheses and negations */

enum step_kind {
    MEMBER,
    INDEXES,
    SLICE,
    EVERY,
    DESCEND,
    FILTER,
    LENGTH
};

struct index {
    int64_t value; /* from the end, if it is negative */
    struct index *next;
};

struct step {
    enum step_kind kind;
    struct span name;
    struct index *indexes;
    int64_t from, to;
    const struct test *test;
    struct step *next;
};

struct jsonpath {
    struct step *steps;
    bool is_relative; /* starts with '@' */
    bool finds_many;
};

enum test_kind {
    ANY_OF_TESTS,
    ALL_OF_TESTS,
    NOT,
    EXISTS,
    SAME,
    NOT_SAME,
    EQUAL,
    NOT_EQUAL,
    MATCHES,
    AT_MOST,
    AT_LEAST,
    LESS,
    MORE,
    IN,
    NOT_IN,
    SUBSET_OF,
    ANY_OF,
    NONE_OF,
    CONTAINS,
    SIZE,
    EMPTY,
};

/* In the order in which they are tried, so a longer one comes before its start. */
static const char *const operators[] = {
    [SAME] = "===",     [NOT_SAME] = "!==",   [EQUAL] = "==",          [NOT_EQUAL] = "!=",
    [MATCHES] = "=~",   [AT_MOST] = "<=",     [AT_LEAST] = ">=",       [LESS] = "<",
    [MORE] = ">",       [IN] = "in",          [NOT_IN] = "nin",        [SUBSET_OF] = "subsetof",
    [ANY_OF] = "anyof", [NONE_OF] = "noneof", [CONTAINS] = "contains", [SIZE] = "size",
    [EMPTY] = "empty",
};

/* One of the two is set. */
struct operand {
    const struct jsonpath *path;
    const struct json_value *literal;
};

struct test {
    enum test_kind kind;
    struct operand left, right;
    const struct regex *regex;
    struct test *first; /* of the tests that it joins or negates */
    struct test *next;
};

static bool finds_many(const struct step *step)
{
    if (step->kind == INDEXES)
        return step->indexes->next != NULL;
    return step->kind != MEMBER && step->kind != LENGTH;
}

/* ---- Parsing ---- */

static bool take(struct parser *parser, const char *token)
{
    peek_past_space(parser);
    return span_take_prefix_nocase(&parser->rest, span_of(token));
}

static bool expect(struct parser *parser, const char *token)
{
    return take(parser, token) || error_set(parser->error, "expected '%s'", token) == 0;
}

/* The size of the string or regex that `text` starts with, with both of its marks; or 0. */
static size_t quoted_size(struct span text)
{
    for (size_t i = 1; i < text.size; i += text.data[i] == '\\' ? 2 : 1)
        if (text.data[i] == text.data[0])
            return i + 1;
    return 0;
}

static size_t bracketed_size(struct span text)
{
    size_t depth = 0;

    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];

        if (byte == '"' || byte == '\'')
            i += MAX(quoted_size(span_after(text, i)), 1) - 1;
        else if (byte == '[' || byte == '{')
            depth++;
        else if ((byte == ']' || byte == '}') && --depth == 0)
            return i + 1;
    }
    return 0;
}

static const struct json_value *parse_literal(struct parser *parser)
{
    char first = peek_past_space(parser);
    struct span text = first == '"' || first == '\'' ? advance(parser, quoted_size(parser->rest))
                       : first == '[' || first == '{'
                           ? advance(parser, bracketed_size(parser->rest))
                           : take_until(parser, ")]&|=!<>");
    struct json_failure failure;
    const struct json_value *value = json_parse(parser->arena, text, JSON_LENIENT, &failure);

    if (value == NULL)
        fail(parser, failure.cause != NULL ? "expected a value" : "out of memory");
    return value;
}

static const struct regex *parse_regex(struct parser *parser)
{
    size_t size = peek_past_space(parser) == '/' ? quoted_size(parser->rest) : 0;
    if (size == 0) {
        fail(parser, "expected /REGEX/");
        return NULL;
    }

    struct span body = {advance(parser, size).data + 1, size - 2};
    struct span flags = take_until(parser, ")&|");
    char *pattern = make(parser, sizeof("(?-s)(?i)(?m)(?s)(?x)") + body.size);
    if (pattern == NULL)
        return NULL;

    char *end = stpcpy(pattern, "(?-s)");
    for (const char *flag = "imsx"; *flag != '\0'; flag++)
        if (span_contains(flags, *flag))
            end = span_put(end, (struct span){(char[]){'(', '?', *flag, ')'}, 4});
    return regex_compile(parser->arena, span_between(pattern, span_put(end, body)), parser->error);
}

static const struct jsonpath *parse_path(struct parser *parser, bool in_filter);
static struct test *parse_tests(struct parser *parser, enum test_kind kind);

static bool parse_operand(struct parser *parser, struct operand *operand)
{
    char first = peek_past_space(parser);

    if (first == '@' || first == '$')
        return (operand->path = parse_path(parser, true)) != NULL;
    return (operand->literal = parse_literal(parser)) != NULL;
}

static bool parse_comparison(struct parser *parser, struct test *test)
{
    if (!parse_operand(parser, &test->left))
        return false;
    test->kind = EXISTS;
    for (size_t kind = SAME; kind < ARRAY_SIZE(operators) && test->kind == EXISTS; kind++)
        if (take(parser, operators[kind]))
            test->kind = (enum test_kind)kind;
    if (test->kind == EXISTS)
        return test->left.path != NULL || fail(parser, "expected an operator");
    if (test->kind == MATCHES)
        return (test->regex = parse_regex(parser)) != NULL;
    return parse_operand(parser, &test->right);
}

static struct test *parse_test(struct parser *parser)
{
    struct test *test = NULL;
    bool parsed;

    if (++parser->nesting > MAX_NESTING) {
        parsed = fail(parser, "it nests too deeply");
    } else if (take(parser, "(")) {
        parsed = (test = parse_tests(parser, ANY_OF_TESTS)) != NULL && expect(parser, ")");
    } else if ((test = make(parser, sizeof(*test))) == NULL) {
        parsed = false;
    } else if (take(parser, "!")) {
        test->kind = NOT;
        parsed = (test->first = parse_test(parser)) != NULL;
    } else {
        parsed = parse_comparison(parser, test);
    }
    parser->nesting--;
    return parsed ? test : NULL;
}

static struct test *parse_tests(struct parser *parser, enum test_kind kind)
{
    struct test *first = NULL, **link = &first;

    do {
        *link = kind == ANY_OF_TESTS ? parse_tests(parser, ALL_OF_TESTS) : parse_test(parser);
        if (*link == NULL)
            return NULL;
        link = &(*link)->next;
    } while (take(parser, kind == ANY_OF_TESTS ? "||" : "&&"));
    if (first->next == NULL)
        return first;

    struct test *joined = make(parser, sizeof(*joined));
    if (joined != NULL)
        *joined = (struct test){.kind = kind, .first = first};
    return joined;
}

static bool parse_integer(struct parser *parser, int64_t *value)
{
    peek_past_space(parser);

    struct json_value number = {.type = JSON_IS_NUMBER, .text = take_until(parser, ":,]")};
    return json_to_integer(&number, value) ||
           fail(parser, "expected an index, or a name in quotes");
}

static bool parse_indexes(struct parser *parser, struct step *step)
{
    if (peek_past_space(parser) != ':' && !parse_integer(parser, &step->from))
        return false;
    if (take(parser, ":")) {
        step->kind = SLICE;
        step->to = INT64_MAX;
        return peek_past_space(parser) == ']' || parse_integer(parser, &step->to);
    }

    step->kind = INDEXES;
    for (struct index **link = &step->indexes;; link = &(*link)->next) {
        if ((*link = make(parser, sizeof(**link))) == NULL)
            return false;
        (*link)->value = step->from;
        if (!take(parser, ","))
            return true;
        if (!parse_integer(parser, &step->from))
            return false;
    }
}

static bool parse_brackets(struct parser *parser, struct step *step)
{
    if (take(parser, "*")) {
        step->kind = EVERY;
    } else if (take(parser, "?")) {
        step->kind = FILTER;
        if (!expect(parser, "(") || (step->test = parse_tests(parser, ANY_OF_TESTS)) == NULL ||
            !expect(parser, ")"))
            return false;
    } else if (peek(parser) == '\'' || peek(parser) == '"') {
        const struct json_value *name = parse_literal(parser);
        if (name == NULL)
            return false;
        step->name = name->text;
    } else if (!parse_indexes(parser, step)) {
        return false;
    }
    return expect(parser, "]");
}

static bool parse_name(struct parser *parser, struct step *step, bool in_filter)
{
    struct span name = take_until(parser, in_filter ? ".[()=!<>&|" : ".[(");

    if (name.size == 0)
        return fail(parser, "expected a name");
    if (span_take_prefix(&parser->rest, SPAN("("))) {
        step->kind = LENGTH;
        if (!span_equals(name, SPAN("length")) && !span_equals(name, SPAN("size")))
            return fail(parser, "the only functions are length() and size()");
        return expect(parser, ")");
    }
    if (span_equals(name, SPAN("*")))
        step->kind = EVERY;

    char *copy = make(parser, name.size);
    if (copy != NULL)
        step->name = span_between(copy, span_put(copy, name));
    return copy != NULL;
}

static bool parse_step(struct parser *parser, struct step *step, bool in_filter)
{
    if (++parser->steps > MAX_STEPS)
        return fail(parser, "it has too many steps");
    if (span_starts_with(parser->rest, SPAN(".."))) {
        advance(parser, 1);
        step->kind = DESCEND;
        return true;
    }
    span_take_prefix(&parser->rest, SPAN("."));
    if (span_take_prefix(&parser->rest, SPAN("[")))
        return parse_brackets(parser, step);
    return parse_name(parser, step, in_filter);
}

static const struct jsonpath *parse_path(struct parser *parser, bool in_filter)
{
    struct jsonpath *path = make(parser, sizeof(*path));
    if (path == NULL)
        return NULL;

    path->is_relative = take(parser, "@");
    bool starts_with_name = !path->is_relative && !take(parser, "$");
    for (struct step **link = &path->steps;
         starts_with_name || peek(parser) == '.' || peek(parser) == '['; link = &(*link)->next) {
        struct step *step = *link = make(parser, sizeof(*step));

        if (step == NULL || !parse_step(parser, step, in_filter))
            return NULL;
        starts_with_name = false;
        path->finds_many |= finds_many(step);
    }
    return path;
}

const struct jsonpath *jsonpath_compile(struct arena *arena, struct span text, struct error *error)
{
    struct parser parser = {.arena = arena, .rest = text, .error = error};
    const struct jsonpath *path = parse_path(&parser, false);

    peek_past_space(&parser);
    if (path != NULL && parser.rest.size == 0)
        return path;
    error_set(error, "the JSONPath \"%.*s\" is not valid at character %zu: %s", ERROR_QUOTE(text),
              text.size - parser.rest.size + 1, path != NULL ? "expected '.' or '['" : error->text);
    return NULL;
}

/* ---- Comparing ---- */

static const struct json_value *find(const struct jsonpath *path, const struct json_value *root,
                                     const struct json_value *current, struct effort *effort);

/* Unless it is `strict`, a number equals a string that spells it. */
static bool equal(const struct json_value *a, const struct json_value *b, bool strict,
                  struct effort *effort)
{
    if (a == NULL || b == NULL || !effort_scan(effort, a->text.size + b->text.size))
        return false;
    if (a->type == JSON_IS_NUMBER && (b->type == a->type || (!strict && b->type == JSON_IS_STRING)))
        return json_is_number(b->text) && json_compare_numbers(a->text, b->text) == 0;
    if (!strict && a->type == JSON_IS_STRING && b->type == JSON_IS_NUMBER)
        return span_equals(a->text, b->text);
    if (a->type != b->type || a->count != b->count || !span_equals(a->text, b->text))
        return false;

    const struct json_value *other = b->first;
    JSON_EACH (child, a) {
        if (!equal(child, a->type == JSON_IS_ARRAY ? other : effort_member(effort, b, child->name),
                   true, effort))
            return false;
        other = other->next;
    }
    return true;
}

static bool is_a(const struct json_value *value, enum json_type type)
{
    return value != NULL && value->type == type;
}

static bool has_item(const struct json_value *array, const struct json_value *value,
                     struct effort *effort)
{
    if (is_a(array, JSON_IS_ARRAY) && effort_spend(effort, array->count))
        JSON_EACH (item, array)
            if (equal(value, item, false, effort))
                return true;
    return false;
}

static bool is_ordered(enum test_kind kind, const struct json_value *a, const struct json_value *b)
{
    int order;

    if (is_a(a, JSON_IS_NUMBER) && is_a(b, JSON_IS_NUMBER))
        order = json_compare_numbers(a->text, b->text);
    else if (is_a(a, JSON_IS_STRING) && is_a(b, JSON_IS_STRING))
        order = span_compare(a->text, b->text);
    else
        return false;
    if (order == 0)
        return kind == AT_MOST || kind == AT_LEAST;
    return (order < 0) == (kind == LESS || kind == AT_MOST);
}

static bool sets_relate(enum test_kind kind, const struct json_value *a, const struct json_value *b,
                        struct effort *effort)
{
    uint32_t shared = 0;

    if (!is_a(a, JSON_IS_ARRAY) || !is_a(b, JSON_IS_ARRAY) || !effort_spend(effort, a->count))
        return false;
    JSON_EACH (item, a)
        shared += has_item(b, item, effort);
    return kind == SUBSET_OF ? shared == a->count : (shared > 0) == (kind == ANY_OF);
}

/* Of a string in Java's units, or of an array; else -1. */
static int64_t size_of(const struct json_value *value)
{
    int64_t size = 0;

    if (!is_a(value, JSON_IS_STRING))
        return is_a(value, JSON_IS_ARRAY) ? (int64_t)value->count : -1;
    for (size_t i = 0; i < value->text.size; i++)
        size += ((value->text.data[i] & 0xC0) != 0x80) + ((uint8_t)value->text.data[i] >= 0xF0);
    return size;
}

static bool text_matches(const struct regex *regex, const struct json_value *value,
                         struct effort *effort)
{
    bool has_text = value != NULL && value->type != JSON_IS_NULL && !json_is_container(value);
    return regex_matches(regex, has_text ? value->text : SPAN(""), effort);
}

static bool compare(const struct test *test, const struct json_value *a, const struct json_value *b,
                    struct effort *effort)
{
    int64_t size;

    switch (test->kind) {
    case SAME:
    case NOT_SAME:
        return equal(a, b, true, effort) == (test->kind == SAME);
    case EQUAL:
    case NOT_EQUAL:
        return equal(a, b, false, effort) == (test->kind == EQUAL);
    case MATCHES:
        if (!is_a(a, JSON_IS_ARRAY))
            return text_matches(test->regex, a, effort);
        for (a = a->first; a != NULL && effort->failure == EFFORT_OK; a = a->next)
            if (text_matches(test->regex, a, effort))
                return true;
        return false;
    case IN:
    case NOT_IN:
        return has_item(b, a, effort) == (test->kind == IN);
    case SUBSET_OF:
    case ANY_OF:
    case NONE_OF:
        return sets_relate(test->kind, a, b, effort);
    case CONTAINS:
        if (is_a(a, JSON_IS_STRING) && is_a(b, JSON_IS_STRING))
            return memmem(a->text.data, a->text.size, b->text.data, b->text.size) != NULL;
        return has_item(a, b, effort);
    case SIZE:
        return json_to_integer(b, &size) && size >= 0 && size_of(a) == size;
    case EMPTY:
        size = size_of(a);
        return size >= 0 && is_a(b, size == 0 ? JSON_IS_TRUE : JSON_IS_FALSE);
    default:
        return is_ordered(test->kind, a, b);
    }
}

/* ---- Finding ---- */

struct search {
    const struct json_value *root;
    struct effort *effort;
    struct effort_list *many; /* or NULL, for a path that names one place */
    const struct json_value *one;
    bool has_spread; /* it has come as far as a step that finds many */
};

static const struct json_value *value_of(const struct operand *operand,
                                         const struct json_value *current, struct search *search)
{
    const struct json_value *value =
        operand->path != NULL ? find(operand->path, search->root, current, search->effort)
                              : operand->literal;

    /* A comparison may read all of it. */
    return value != NULL && effort_scan(search->effort, value->text.size) ? value : NULL;
}

static bool passes(const struct test *test, const struct json_value *current, struct search *search)
{
    if (!effort_spend(search->effort, 2))
        return false;
    if (test->kind == NOT)
        return !passes(test->first, current, search);
    if (test->kind == ANY_OF_TESTS || test->kind == ALL_OF_TESTS) {
        bool decisive = test->kind == ANY_OF_TESTS;

        for (const struct test *part = test->first; part != NULL; part = part->next)
            if (passes(part, current, search) == decisive)
                return decisive;
        return !decisive;
    }

    const struct json_value *left = value_of(&test->left, current, search);
    if (test->kind == EXISTS)
        return left != NULL;
    return compare(test, left, value_of(&test->right, current, search), search->effort);
}

static int64_t position_in(const struct json_value *array, int64_t index)
{
    return index < 0 ? index + array->count : index;
}

static bool selects(const struct step *step, const struct json_value *parent, int64_t position,
                    const struct json_value *child, struct search *search)
{
    if (step->kind == SLICE)
        return parent->type == JSON_IS_ARRAY && position >= position_in(parent, step->from) &&
               position < position_in(parent, step->to);
    return step->kind != FILTER || passes(step->test, child, search);
}

static void follow(const struct step *step, const struct json_value *value, struct search *search)
{
    struct effort *effort = search->effort;
    int64_t position = 0;

    if (value == NULL || !effort_spend(effort, 1))
        return;
    search->has_spread |= step != NULL && finds_many(step);
    if (step == NULL) {
        search->one = search->many != NULL ? effort_append(effort, search->many, value) : value;
    } else if (step->kind == MEMBER) {
        follow(step->next, effort_member(effort, value, step->name), search);
    } else if (step->kind == LENGTH) {
        if (json_is_container(value))
            follow(step->next, effort_integer(effort, value->count), search);
    } else if (step->kind == INDEXES) {
        for (const struct index *index = step->indexes; index != NULL; index = index->next)
            follow(step->next, effort_item(effort, value, (size_t)position_in(value, index->value)),
                   search);
    } else if (step->kind == FILTER && value->type == JSON_IS_OBJECT) {
        if (passes(step->test, value, search))
            follow(step->next, value, search);
    } else {
        if (step->kind == DESCEND)
            follow(step->next, value, search);
        for (const struct json_value *child = value->first;
             child != NULL && effort_spend(effort, 1); child = child->next)
            if (selects(step, value, position++, child, search))
                follow(step->kind == DESCEND ? step : step->next, child, search);
    }
}

static const struct json_value *find(const struct jsonpath *path, const struct json_value *root,
                                     const struct json_value *current, struct effort *effort)
{
    struct search search = {.root = root, .effort = effort};

    if (path->finds_many && (search.many = effort_new_list(effort, JSON_IS_ARRAY)) == NULL)
        return NULL;
    follow(path->steps, path->is_relative ? current : root, &search);
    if (effort->failure != EFFORT_OK)
        return NULL;
    return search.has_spread && search.many != NULL ? &search.many->value : search.one;
}

const struct json_value *jsonpath_find(const struct jsonpath *path, const struct json_value *root,
                                       struct effort *effort)
{
    return root != NULL ? find(path, root, root, effort) : NULL;
}

bool jsonpath_matches(const struct jsonpath *path, const struct json_value *root,
                      struct effort *effort)
{
    const struct json_value *found = jsonpath_find(path, root, effort);

    return found != NULL && found->type != JSON_IS_NULL &&
           (!json_is_container(found) || found->count > 0);
}
