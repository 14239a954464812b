#include "server/stubs/expr/json_pattern.h"

#include "server/stubs/expr/regex.h"

#define NOBODY UINT32_MAX

enum kind {
    LITERAL,
    ANYTHING,
    ANYTHING_OR_NOTHING,
    ANY_STRING,
    ANY_NUMBER,
    ANY_BOOLEAN,
    REGEX,
};

struct json_pattern {
    const struct json_value *expected;
    enum kind kind;
    unsigned flags;
    const struct regex *regex;
    struct json_pattern *children; /* expected->count of them */
};

static const struct placeholder {
    struct span name;
    enum kind kind;
} placeholders[] = {
    {SPAN_INIT("ignore}"), ANYTHING},         {SPAN_INIT("ignore-element}"), ANYTHING_OR_NOTHING},
    {SPAN_INIT("any-string}"), ANY_STRING},   {SPAN_INIT("any-number}"), ANY_NUMBER},
    {SPAN_INIT("any-boolean}"), ANY_BOOLEAN},
};

static int read_placeholder(struct arena *arena, struct json_pattern *pattern, struct error *error)
{
    struct span text = pattern->expected->text, rest = text;

    if (!span_take_prefix(&rest, SPAN("${json-unit.")) &&
        !span_take_prefix(&rest, SPAN("#{json-unit.")))
        return 0;
    if (span_take_prefix(&rest, SPAN("regex}"))) {
        pattern->kind = REGEX;
        pattern->regex = regex_compile(arena, rest, error);
        return pattern->regex != NULL ? 0 : -1;
    }
    for (size_t i = 0; i < ARRAY_SIZE(placeholders); i++) {
        if (span_equals(rest, placeholders[i].name)) {
            pattern->kind = placeholders[i].kind;
            return 0;
        }
    }
    return error_set(error, "unknown placeholder \"%.*s\"", ERROR_QUOTE(text));
}

static int build(struct arena *arena, struct json_pattern *pattern, struct error *error)
{
    const struct json_value *expected = pattern->expected;

    if (expected->type == JSON_IS_STRING)
        return read_placeholder(arena, pattern, error);
    if (expected->count == 0)
        return 0;

    struct json_pattern *child = arena_alloc(arena, expected->count * sizeof(*child));
    if (child == NULL)
        return error_set(error, "out of memory");
    pattern->children = child;
    JSON_EACH (value, expected) {
        *child = (struct json_pattern){.expected = value, .flags = pattern->flags};
        if (build(arena, child++, error) != 0)
            return -1;
    }
    return 0;
}

const struct json_pattern *json_pattern_compile(struct arena *arena,
                                                const struct json_value *expected, unsigned flags,
                                                struct error *error)
{
    struct json_pattern *pattern = arena_alloc(arena, sizeof(*pattern));
    if (pattern == NULL) {
        error_set(error, "out of memory");
        return NULL;
    }
    *pattern = (struct json_pattern){.expected = expected, .flags = flags};
    return build(arena, pattern, error) == 0 ? pattern : NULL;
}

static bool members_match(const struct json_pattern *pattern, const struct json_value *actual,
                          struct effort *effort)
{
    const struct json_value *likely = actual->first; /* as most come in the expected order */
    uint32_t found = 0;

    for (uint32_t i = 0; i < pattern->expected->count; i++) {
        const struct json_pattern *child = &pattern->children[i];
        struct span name = child->expected->name;
        const struct json_value *member = likely != NULL && span_equals(likely->name, name)
                                              ? likely
                                              : effort_member(effort, actual, name);

        if (member == NULL && child->kind == ANYTHING_OR_NOTHING)
            continue;
        if (member == NULL || !json_pattern_matches(child, member, effort))
            return false;
        likely = member->next;
        found++;
    }
    return found == actual->count || (pattern->flags & JSON_PATTERN_EXTRAS);
}

/* Items in any order are a bipartite matching. Taking the first item that fits is not enough, as a
 * placeholder may take the only one that a later pattern could have had. */
struct pairing {
    const struct json_pattern *patterns;
    uint32_t item_count;
    struct pairing_item {
        const struct json_value *value;
        uint32_t owner;      /* the pattern that has it */
        uint32_t wanted_by;  /* the pattern through which the present search came to it */
        uint32_t last_round; /* the pattern whose search that was */
    } * items;
    uint32_t *item_of, *queue; /* for each pattern */
    int8_t *verdicts;          /* for each pair: 0 until it is compared */
};

static bool fits(struct pairing *pairing, uint32_t pattern, uint32_t item, struct effort *effort)
{
    int8_t *verdict = &pairing->verdicts[(size_t)pattern * pairing->item_count + item];

    if (*verdict == 0)
        *verdict =
            json_pattern_matches(&pairing->patterns[pattern], pairing->items[item].value, effort)
                ? 1
                : -1;
    return *verdict > 0;
}

static void shift_owners(struct pairing *pairing, uint32_t item)
{
    while (item != NOBODY) {
        uint32_t pattern = pairing->items[item].wanted_by, freed = pairing->item_of[pattern];

        pairing->items[item].owner = pattern;
        pairing->item_of[pattern] = item;
        item = freed;
    }
}

/* Searches breadth first for a chain of patterns that can each move to another item. */
static bool find_item_for(struct pairing *pairing, uint32_t round, struct effort *effort)
{
    uint32_t queued = 1;

    pairing->queue[0] = round;
    pairing->item_of[round] = NOBODY;
    for (uint32_t at = 0; at < queued; at++) {
        uint32_t pattern = pairing->queue[at];

        for (uint32_t i = 0; i < pairing->item_count && effort_spend(effort, 1); i++) {
            uint32_t index = (pattern + i) % pairing->item_count;
            struct pairing_item *item = &pairing->items[index];

            if (item->last_round == round || !fits(pairing, pattern, index, effort))
                continue;
            item->last_round = round;
            item->wanted_by = pattern;
            if (item->owner == NOBODY) {
                shift_owners(pairing, index);
                return true;
            }
            pairing->queue[queued++] = item->owner;
        }
    }
    return false;
}

static bool items_pair_up(const struct json_pattern *pattern, const struct json_value *actual,
                          struct effort *effort)
{
    size_t count = pattern->expected->count;
    struct pairing pairing = {
        .patterns = pattern->children,
        .item_count = actual->count,
        .items = effort_alloc(effort, actual->count * sizeof(*pairing.items)),
        .item_of = effort_alloc(effort, count * sizeof(uint32_t)),
        .queue = effort_alloc(effort, count * sizeof(uint32_t)),
        .verdicts = effort_alloc(effort, count * actual->count),
    };
    if (effort->failure != EFFORT_OK)
        return false;

    struct pairing_item *item = pairing.items;
    JSON_EACH (value, actual)
        *item++ = (struct pairing_item){value, NOBODY, NOBODY, NOBODY};
    memset(pairing.verdicts, 0, count * actual->count);
    for (uint32_t i = 0; i < count; i++)
        if (!find_item_for(&pairing, i, effort))
            return false;
    return true;
}

static bool items_match(const struct json_pattern *pattern, const struct json_value *actual,
                        struct effort *effort)
{
    uint32_t count = pattern->expected->count;

    if (actual->count < count || (actual->count > count && !(pattern->flags & JSON_PATTERN_EXTRAS)))
        return false;
    if ((pattern->flags & JSON_PATTERN_ANY_ORDER) && count > 0 && actual->count > 1)
        return items_pair_up(pattern, actual, effort);

    const struct json_value *item = actual->first;
    for (uint32_t i = 0; i < count; i++, item = item->next)
        if (!json_pattern_matches(&pattern->children[i], item, effort))
            return false;
    return true;
}

static bool literal_matches(const struct json_pattern *pattern, const struct json_value *actual,
                            struct effort *effort)
{
    struct span text = pattern->expected->text;

    if (actual->type != pattern->expected->type)
        return false;
    if (actual->type == JSON_IS_OBJECT)
        return members_match(pattern, actual, effort);
    if (actual->type == JSON_IS_ARRAY)
        return items_match(pattern, actual, effort);
    if (span_equals(text, actual->text))
        return true;
    return actual->type == JSON_IS_NUMBER && effort_spend(effort, actual->text.size) &&
           json_compare_numbers(text, actual->text) == 0;
}

bool json_pattern_matches(const struct json_pattern *pattern, const struct json_value *actual,
                          struct effort *effort)
{
    if (actual == NULL || !effort_scan(effort, pattern->expected->text.size))
        return false;

    switch (pattern->kind) {
    case LITERAL:
        return literal_matches(pattern, actual, effort);
    case ANY_STRING:
        return actual->type == JSON_IS_STRING;
    case ANY_NUMBER:
        return actual->type == JSON_IS_NUMBER;
    case ANY_BOOLEAN:
        return actual->type == JSON_IS_TRUE || actual->type == JSON_IS_FALSE;
    case REGEX:
        return actual->type == JSON_IS_STRING &&
               regex_matches(pattern->regex, actual->text, effort);
    default:
        return true;
    }
}
