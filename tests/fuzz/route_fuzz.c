/* The first line is a request's path, and the others are routes. The set finds the route that
 * trying each in turn would, and the parts of the path that a pattern names lie within it. */
#include <stdlib.h>

#include "proto/pattern.h"
#include "proto/url.h"
#include "server/route/route.h"
#include "tests/fuzz/fuzz.h"

static bool decode_alike(struct span a, struct span b)
{
    char *one = fuzz_copy(a);
    char *other = fuzz_copy(b);
    bool alike = span_equals((struct span){one, url_decode(one, a, URL_PATH)},
                             (struct span){other, url_decode(other, b, URL_PATH)});

    free(one);
    free(other);
    return alike;
}

static bool takes(struct span pattern, struct span path)
{
    while (pattern.data != NULL && path.data != NULL) {
        struct span wanted = span_cut(&pattern, '/');
        struct span segment = span_cut(&path, '/');
        enum pattern_kind kind = pattern_kind_of(wanted);

        if (kind == PATTERN_REST)
            return true;
        if (kind == PATTERN_NAME ? segment.size == 0 : !decode_alike(wanted, segment))
            return false;
    }
    return pattern.data == NULL && path.data == NULL;
}

static bool beats(struct span pattern, struct span other)
{
    while (pattern.data != NULL) {
        enum pattern_kind kind = pattern_kind_of(span_cut(&pattern, '/'));
        enum pattern_kind other_kind = pattern_kind_of(span_cut(&other, '/'));

        if (kind != other_kind)
            return kind < other_kind;
    }
    return false;
}

static const struct route *add_line(struct route_set *set, struct span text)
{
    struct route_line line;
    struct error error;

    if (route_line_parse(text, &line) != NULL)
        return NULL;
    assert(fuzz_is_within(line.pattern, text) && fuzz_is_within(line.target, text));

    char *path = arena_alloc(route_set_arena(set), line.pattern.size + 1);
    assert(path != NULL);
    *(char *)mempcpy(path, line.pattern.data, line.pattern.size) = '\0';

    struct route route = {
        .method = SPAN(""), .path = span_of(path), .flags = ROUTE_ENCODED, .owner = "the input"};
    return route_set_add(set, &route, &error);
}

void fuzz_one(struct span input)
{
    struct span path = span_cut(&input, '\n');
    if (!span_starts_with(path, SPAN("/")))
        return;

    struct route_set *set = route_set_new();
    const struct route *best = NULL;
    assert(set != NULL);
    while (input.data != NULL) {
        const struct route *route = add_line(set, span_cut(&input, '\n'));
        if (route != NULL && takes(route->path, path) &&
            (best == NULL || beats(route->path, best->path)))
            best = route;
    }

    assert(route_set_find(set, SPAN("GET"), path) == best);
    if (best != NULL) {
        assert(fuzz_is_within(pattern_rest(best->path, path), path));
        assert(fuzz_is_within(pattern_argument(best->path, path, SPAN("id")), path));
    }
    route_set_release(set);
}
