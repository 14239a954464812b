#include "server/stubs/expr/json_pattern.h"

#include <stdlib.h>

#include "server/endpoints/shared/random.h"
#include "server/stubs/expr/regex.h"

#define NOBODY UINT32_MAX
#define FEW_PATTERNS 4 /* which try every item sooner than the items could be filed */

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
    struct json_pattern *children; /* expected->count of them; an object's by name */
    uint32_t needed;               /* of those, the ones that may not be missing */
    uint32_t scalars;              /* in all of it */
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

/* By size first, which is enough for most. */
static inline int compare_with_name(const void *name, const void *pattern)
{
    struct span a = *(const struct span *)name;
    struct span b = ((const struct json_pattern *)pattern)->expected->name;

    return a.size != b.size ? (a.size > b.size) - (a.size < b.size)
                            : memcmp(a.data, b.data, a.size);
}

static int compare_patterns(const void *one, const void *other)
{
    return compare_with_name(&((const struct json_pattern *)one)->expected->name, other);
}

static int build(struct arena *arena, struct json_pattern *pattern, struct error *error)
{
    const struct json_value *expected = pattern->expected;

    pattern->scalars = !json_is_container(expected);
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
        if (build(arena, child, error) != 0)
            return -1;
        pattern->scalars += child->scalars;
        pattern->needed += child->kind != ANYTHING_OR_NOTHING;
        child++;
    }
    if (expected->type == JSON_IS_OBJECT)
        qsort(pattern->children, expected->count, sizeof(*child), compare_patterns);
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
    bool takes_extras = pattern->flags & JSON_PATTERN_EXTRAS;
    uint32_t count = pattern->expected->count, found = 0, needed = 0;

    for (const struct json_value *member = actual->first; member != NULL && found < count;
         member = member->next) {
        const struct json_pattern *child =
            bsearch(&member->name, pattern->children, count, sizeof(*child), compare_with_name);

        if (child != NULL ? !json_pattern_matches(child, member, effort)
                          : !takes_extras || !effort_spend(effort, 1))
            return false;
        found += child != NULL;
        needed += child != NULL && child->kind != ANYTHING_OR_NOTHING;
    }
    return needed == pattern->needed && (found == actual->count || takes_extras);
}

/* ---- Items in any order ----
 *
 * This is a bipartite matching. Taking the first item that fits is not enough, as a placeholder may
 * take the only one that a later pattern could have had.
 *
 * An item fits a pattern only if it has each of the pattern's plain scalars, under the same names.
 * So items are filed by their scalars, and a pattern tries only those that have its rarest. */

struct item {
    const struct json_value *value;
    uint32_t owner;      /* the pattern that has it */
    uint32_t wanted_by;  /* the pattern through which the present search came to it */
    uint32_t last_round; /* the pattern whose search that was */
};

struct filed {
    struct item *item;
    const struct filed *next;
};

/* Scalars that share a bucket only add candidates. */
struct bucket {
    const struct filed *first;
    const struct filed *first_free; /* those before it have owners, and always will */
    uint32_t count;
    uint32_t wanted; /* by that many patterns */
};

struct seeker {
    struct bucket *candidates;
    struct item *item; /* that it has; or NULL */
};

struct pairing {
    const struct json_pattern *patterns;
    struct effort *effort;
    struct seeker *seekers; /* one for each pattern */
    uint32_t *queue;        /* with room for them all */
    struct bucket *buckets;
    size_t bucket_count;
};

/* Of the names that lead to a child, given the `place` of its parent. */
static uint64_t hash_place(uint64_t place, const struct json_value *parent,
                           const struct json_value *child)
{
    return parent->type == JSON_IS_OBJECT ? random_hash_with(place, child->name) : place;
}

static struct bucket *bucket_of(const struct pairing *pairing, uint64_t place,
                                const struct json_value *scalar)
{
    uint64_t hash = scalar->type == JSON_IS_NUMBER
                        ? random_at(place, json_hash_number(scalar->text))
                        : random_hash_with(place, scalar->text);

    return &pairing->buckets[hash % pairing->bucket_count];
}

static void file_in(struct bucket *bucket, struct item *item, struct effort *effort)
{
    if (bucket->first != NULL && bucket->first->item == item)
        return;

    struct filed *filed = effort_alloc(effort, sizeof(*filed));
    if (filed == NULL)
        return;
    *filed = (struct filed){item, bucket->first};
    bucket->first = bucket->first_free = filed;
    bucket->count++;
}

static void file_scalars(struct pairing *pairing, struct item *item, uint64_t place,
                         const struct json_value *value)
{
    if (!effort_scan(pairing->effort, value->name.size + value->text.size))
        return;
    if (!json_is_container(value))
        file_in(bucket_of(pairing, place, value), item, pairing->effort);
    JSON_EACH (child, value)
        file_scalars(pairing, item, hash_place(place, value, child), child);
}

/* The smallest of `best` and the buckets of the pattern's plain scalars. */
static struct bucket *find_rarest(const struct pairing *pairing, const struct json_pattern *pattern,
                                  uint64_t place, struct bucket *best)
{
    const struct json_value *expected = pattern->expected;

    if (pattern->kind != LITERAL || !effort_scan(pairing->effort, expected->text.size))
        return best;
    if (!json_is_container(expected)) {
        struct bucket *own = bucket_of(pairing, place, expected);
        return own->count < best->count ? own : best;
    }
    for (uint32_t i = 0; i < expected->count && best->count > 1; i++) {
        const struct json_pattern *child = &pattern->children[i];

        best = find_rarest(pairing, child, hash_place(place, expected, child->expected), best);
    }
    return best;
}

static bool fits(const struct pairing *pairing, uint32_t pattern, const struct item *item)
{
    return json_pattern_matches(&pairing->patterns[pattern], item->value, pairing->effort);
}

static struct item *find_free_item(struct pairing *pairing, uint32_t pattern)
{
    struct bucket *bucket = pairing->seekers[pattern].candidates;

    while (bucket->first_free != NULL && bucket->first_free->item->owner != NOBODY)
        bucket->first_free = bucket->first_free->next;
    for (const struct filed *at = bucket->first_free;
         at != NULL && effort_spend(pairing->effort, 1); at = at->next) {
        if (at->item->owner == NOBODY && fits(pairing, pattern, at->item))
            return at->item;
    }
    return NULL;
}

/* Gives it the item, and its old one to the pattern that wanted that, and so on. */
static void shift_owners(struct pairing *pairing, uint32_t pattern, struct item *item)
{
    while (item != NULL) {
        struct item *freed = pairing->seekers[pattern].item;

        item->owner = pattern;
        pairing->seekers[pattern].item = item;
        pattern = freed != NULL ? freed->wanted_by : NOBODY;
        item = freed;
    }
}

/* Searches breadth first for a chain of patterns that can each move to another item. */
static bool find_item_for(struct pairing *pairing, uint32_t round)
{
    uint32_t queued = 1;

    pairing->queue[0] = round;
    for (uint32_t next = 0; next < queued; next++) {
        uint32_t pattern = pairing->queue[next];
        struct item *item = find_free_item(pairing, pattern);

        if (item != NULL) {
            shift_owners(pairing, pattern, item);
            return true;
        }
        for (const struct filed *at = pairing->seekers[pattern].candidates->first;
             at != NULL && effort_spend(pairing->effort, 1); at = at->next) {
            item = at->item;
            if (item->owner == NOBODY || item->last_round == round || !fits(pairing, pattern, item))
                continue;
            item->last_round = round;
            item->wanted_by = pattern;
            pairing->queue[queued++] = item->owner;
        }
    }
    return false;
}

static bool items_pair_up(const struct json_pattern *pattern, const struct json_value *actual,
                          struct effort *effort)
{
    uint32_t count = pattern->expected->count;
    size_t bucket_count = count > FEW_PATTERNS ? pattern->scalars : 0;
    struct item *item = effort_alloc(effort, actual->count * sizeof(*item));
    struct bucket all = {0};
    struct pairing pairing = {
        .patterns = pattern->children,
        .effort = effort,
        .seekers = effort_alloc(effort, count * sizeof(struct seeker)),
        .queue = effort_alloc(effort, count * sizeof(uint32_t)),
        .buckets = effort_alloc(effort, bucket_count * sizeof(struct bucket)),
        .bucket_count = bucket_count,
    };
    if (effort->failure != EFFORT_OK)
        return false;

    memset(pairing.buckets, 0, bucket_count * sizeof(struct bucket));
    JSON_EACH (value, actual) {
        *item = (struct item){value, NOBODY, NOBODY, NOBODY};
        file_in(&all, item, effort);
        if (bucket_count > 0)
            file_scalars(&pairing, item, 0, value);
        item++;
    }
    for (uint32_t i = 0; i < count; i++) {
        struct bucket *candidates =
            bucket_count > 0 ? find_rarest(&pairing, &pattern->children[i], 0, &all) : &all;

        if (++candidates->wanted > candidates->count)
            return false;
        pairing.seekers[i] = (struct seeker){candidates, NULL};
    }
    /* From the last, as a bucket begins with that, and the items often are in order. */
    for (uint32_t i = count; i-- > 0;) {
        if (!find_item_for(&pairing, i))
            return false;
    }
    return true;
}

/* ---- Comparing ---- */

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
