#include "server/stubs/matcher.h"

#include "proto/utf8.h"
#include "server/stubs/expr/json_pattern.h"
#include "server/stubs/expr/jsonpath.h"
#include "server/stubs/expr/regex.h"

#define KEYS                                                                              \
    "equalTo caseInsensitive binaryEqualTo contains doesNotContain matches doesNotMatch " \
    "absent anything and or not hasExactly includes equalToJson ignoreArrayOrder "        \
    "ignoreExtraElements matchesJsonPath"

enum kind {
    EQUAL,
    EQUAL_IN_ANY_CASE,
    EQUAL_BYTES,
    CONTAINS,
    REGEX,
    ABSENT,
    ANYTHING,
    ALL,
    ANY,
    NOT,
    HAS_EXACTLY,
    INCLUDES,
    EQUAL_JSON,
    JSON_PATH,
};

struct matcher {
    enum kind kind;
    bool is_negated;
    struct span text;
    union {
        const struct regex *regex;
        const struct json_pattern *pattern;
        const struct jsonpath *path;
    };
    const struct matcher *parts; /* the first; or NULL */
    const struct matcher *next;
};

/* ---- Reading ---- */

static const struct {
    const char *key;
    enum kind kind;
    bool is_negated;
} operators[] = {
    {"equalTo", EQUAL, false},
    {"binaryEqualTo", EQUAL_BYTES, false},
    {"contains", CONTAINS, false},
    {"doesNotContain", CONTAINS, true},
    {"matches", REGEX, false},
    {"doesNotMatch", REGEX, true},
    {"absent", ABSENT, false},
    {"anything", ANYTHING, false},
    {"and", ALL, false},
    {"or", ANY, false},
    {"not", NOT, true},
    {"hasExactly", HAS_EXACTLY, false},
    {"includes", INCLUDES, false},
    {"equalToJson", EQUAL_JSON, false},
    {"matchesJsonPath", JSON_PATH, false},
};

static struct matcher *read_matcher(struct reader *reader, const struct json_value *object,
                                    const char *keys);

static void read_parts(struct reader *reader, struct matcher *matcher,
                       const struct json_value *list)
{
    const struct matcher **link = &matcher->parts;

    if (!reader_is(reader, list, JSON_IS_ARRAY))
        return;
    JSON_EACH (item, list) {
        struct matcher *part = read_matcher(reader, item, KEYS);
        if (part == NULL)
            return;
        *link = part;
        link = &part->next;
    }
}

static void read_regex(struct reader *reader, struct matcher *matcher,
                       const struct json_value *operand)
{
    struct error error;

    matcher->regex = regex_compile(reader->arena, reader_text(reader, operand), &error);
    if (matcher->regex == NULL)
        reader_fail(reader, operand, "%s: %s", operand->name.data, error.text);
}

/* Beyond ASCII, only a regex knows the cases of a letter. */
static void ignore_case(struct reader *reader, struct matcher *matcher,
                        const struct json_value *operand)
{
    bool is_ascii = true;
    struct error error;

    matcher->kind = EQUAL_IN_ANY_CASE;
    for (size_t i = 0; i < matcher->text.size; i++)
        is_ascii &= (uint8_t)matcher->text.data[i] < 0x80;
    matcher->regex = is_ascii ? NULL : regex_compile_all(reader->arena, &error);
    if (!is_ascii && matcher->regex == NULL)
        reader_fail(reader, operand, "%s", error.text);
}

/* The document stands in the mapping as it is, or in a string. */
static void read_document(struct reader *reader, struct matcher *matcher,
                          const struct json_value *object, const struct json_value *operand)
{
    const struct json_value *document = operand;
    struct json_failure failure = {0};
    struct error error;
    unsigned flags = 0;

    if (reader_flag(reader, reader_get(object, "ignoreArrayOrder")))
        flags |= JSON_PATTERN_ANY_ORDER;
    if (reader_flag(reader, reader_get(object, "ignoreExtraElements")))
        flags |= JSON_PATTERN_EXTRAS;
    if (operand->type == JSON_IS_STRING)
        document = json_parse(reader->arena, operand->text, JSON_LENIENT | JSON_PLACES, &failure);

    if (document == NULL && failure.cause == NULL)
        reader_lack_memory(reader);
    else if (document == NULL)
        reader_fail(reader, operand, "equalToJson: line %u, column %u of its text: %s",
                    failure.line, failure.column, failure.cause);
    else if ((matcher->pattern = json_pattern_compile(reader->arena, document, flags, &error)) ==
             NULL)
        reader_fail(reader, operand, "equalToJson: %s", error.text);
}

static void read_path(struct reader *reader, struct matcher *matcher,
                      const struct json_value *operand)
{
    const struct json_value *expression = operand;
    struct error error;

    if (operand->type == JSON_IS_OBJECT) {
        if ((expression = reader_get(operand, "expression")) == NULL) {
            reader_fail(reader, operand, "matchesJsonPath lacks its \"expression\"");
            return;
        }
        if (operand->count > 1)
            matcher->parts = read_matcher(reader, operand, "expression " KEYS);
    }
    matcher->path = jsonpath_compile(reader->arena, reader_text(reader, expression), &error);
    if (matcher->path == NULL)
        reader_fail(reader, expression, "matchesJsonPath: %s", error.text);
}

static void read_operand(struct reader *reader, struct matcher *matcher,
                         const struct json_value *object, const struct json_value *operand)
{
    switch (matcher->kind) {
    case EQUAL:
    case EQUAL_IN_ANY_CASE:
        matcher->text = reader_text(reader, operand);
        if (reader_flag(reader, reader_get(object, "caseInsensitive")))
            ignore_case(reader, matcher, operand);
        break;
    case CONTAINS:
        matcher->text = reader_text(reader, operand);
        break;
    case EQUAL_BYTES:
        matcher->text = reader_base64(reader, operand);
        break;
    case REGEX:
        read_regex(reader, matcher, operand);
        break;
    case ABSENT:
        matcher->is_negated = span_equals(operand->text, SPAN("false"));
        break;
    case ANYTHING:
        break;
    case NOT:
        matcher->parts = read_matcher(reader, operand, KEYS);
        break;
    case ALL:
    case ANY:
    case HAS_EXACTLY:
    case INCLUDES:
        read_parts(reader, matcher, operand);
        break;
    case EQUAL_JSON:
        read_document(reader, matcher, object, operand);
        break;
    case JSON_PATH:
        read_path(reader, matcher, operand);
        break;
    }
}

static struct matcher *read_matcher(struct reader *reader, const struct json_value *object,
                                    const char *keys)
{
    struct matcher *matcher = reader_alloc(reader, 1, sizeof(*matcher));
    const struct json_value *chosen = NULL;

    if (matcher == NULL || !reader_is(reader, object, JSON_IS_OBJECT))
        return NULL;
    reader_check_keys(reader, object, keys);
    JSON_EACH (member, object) {
        for (size_t i = 0; i < ARRAY_SIZE(operators) && member->type != JSON_IS_NULL; i++) {
            if (!span_equals(member->name, span_of(operators[i].key)))
                continue;
            if (chosen != NULL) {
                reader_warn(reader, member, "\"%s\" has no effect beside \"%s\"; use \"and\"",
                            member->name.data, chosen->name.data);
                continue;
            }
            chosen = member;
            matcher->kind = operators[i].kind;
            matcher->is_negated = operators[i].is_negated;
        }
    }
    if (chosen == NULL)
        reader_fail(reader, object, "expected a matcher, such as {\"equalTo\": \"text\"}");
    else
        read_operand(reader, matcher, object, chosen);
    return reader->has_failed ? NULL : matcher;
}

const struct matcher *matcher_read(struct reader *reader, const struct json_value *object)
{
    return read_matcher(reader, object, KEYS);
}

/* ---- Testing ---- */

bool matcher_wants_absence(const struct matcher *matcher)
{
    return matcher->kind == ABSENT && !matcher->is_negated;
}

static bool takes_found(const struct matcher *matcher, const struct json_value *found,
                        struct effort *effort)
{
    struct subject subject = {effort_json_text(effort, found), found->type != JSON_IS_STRING,
                              found};

    return effort->failure == EFFORT_OK && matcher_takes(matcher, &subject, effort);
}

/* Any one item of a list may match, but equalToJson is shown the whole. To find nothing matches
 * only `absent`. */
static bool takes_at_path(const struct matcher *matcher, const struct json_value *root,
                          struct effort *effort)
{
    const struct matcher *part = matcher->parts;

    if (part == NULL)
        return jsonpath_matches(matcher->path, root, effort);

    const struct json_value *found = jsonpath_find(matcher->path, root, effort);
    bool is_list = found != NULL && found->type == JSON_IS_ARRAY && part->kind != EQUAL_JSON;
    if (found == NULL || found->type == JSON_IS_NULL || (is_list && found->count == 0))
        return matcher_wants_absence(part);
    if (!is_list)
        return takes_found(part, found, effort);
    JSON_EACH (item, found) {
        if (takes_found(part, item, effort))
            return true;
    }
    return false;
}

static bool some_part_gives(bool answer, const struct matcher *matcher, struct subject *subject,
                            struct effort *effort)
{
    for (const struct matcher *part = matcher->parts; part != NULL; part = part->next) {
        if (matcher_takes(part, subject, effort) == answer)
            return true;
    }
    return false;
}

static bool equals_in_any_case(const struct matcher *matcher, struct span text,
                               struct effort *effort)
{
    if (matcher->regex == NULL)
        return span_equals_nocase(text, matcher->text);
    return text.size <= UTF8_CHAR_MAX * matcher->text.size &&
           span_equals(regex_fold_case(matcher->regex, text, effort),
                       regex_fold_case(matcher->regex, matcher->text, effort));
}

static bool holds(const struct matcher *matcher, struct subject *subject, struct effort *effort)
{
    struct span text = subject->text;
    bool is_there = text.data != NULL;

    switch (matcher->kind) {
    case EQUAL:
        return is_there && span_equals(text, matcher->text);
    case EQUAL_IN_ANY_CASE:
        return is_there && equals_in_any_case(matcher, text, effort);
    case EQUAL_BYTES:
        return is_there ? span_equals(text, matcher->text) : matcher->text.size == 0;
    case CONTAINS:
        return is_there && effort_contains(effort, text, matcher->text);
    case REGEX:
        return is_there && regex_matches(matcher->regex, text, effort);
    case ABSENT:
        return !is_there;
    case ANYTHING:
        return true;
    case ALL:
    case NOT:
        return !some_part_gives(false, matcher, subject, effort);
    case ANY:
        return some_part_gives(true, matcher, subject, effort);
    case HAS_EXACTLY:
    case INCLUDES:
        return matcher_takes_values(matcher, subject, is_there, effort);
    case EQUAL_JSON:
        return json_pattern_matches(matcher->pattern, subject_json(subject, effort), effort);
    case JSON_PATH:
        return takes_at_path(matcher, subject_json(subject, effort), effort);
    }
    return false;
}

bool matcher_takes(const struct matcher *matcher, struct subject *subject, struct effort *effort)
{
    return effort_spend(effort, 1) && holds(matcher, subject, effort) != matcher->is_negated;
}

static bool takes_any(const struct matcher *matcher, struct subject *values, size_t count,
                      struct effort *effort)
{
    for (size_t i = 0; i < count; i++) {
        if (matcher_takes(matcher, &values[i], effort))
            return true;
    }
    return false;
}

bool matcher_takes_values(const struct matcher *matcher, struct subject *values, size_t count,
                          struct effort *effort)
{
    size_t parts = 0;

    if (matcher->kind != HAS_EXACTLY && matcher->kind != INCLUDES)
        return count > 0 ? takes_any(matcher, values, count, effort)
                         : matcher_takes(matcher, &(struct subject){0}, effort);
    for (const struct matcher *part = matcher->parts; part != NULL; part = part->next, parts++) {
        if (!takes_any(part, values, count, effort))
            return false;
    }
    return matcher->kind == INCLUDES || parts == count;
}
