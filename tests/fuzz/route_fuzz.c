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

static struct span decoded_copy(struct span text)
{
    char *copy = fuzz_copy(text);

    return (struct span){copy, url_decode(copy, text, URL_PATH)};
}

static struct pattern_frame decoded_frame(struct span segment)
{
    struct pattern_frame frame = pattern_frame_of(segment);

    return (struct pattern_frame){decoded_copy(frame.before), decoded_copy(frame.after)};
}

static void free_frame(struct pattern_frame frame)
{
    free((char *)frame.before.data);
    free((char *)frame.after.data);
}

static bool takes_segment(struct span wanted, struct span segment)
{
    if (pattern_kind_of(wanted) == PATTERN_LITERAL)
        return decode_alike(wanted, segment);

    struct pattern_frame frame = decoded_frame(wanted);
    struct span decoded = decoded_copy(segment);
    bool fits = pattern_frame_takes(frame, decoded);

    free_frame(frame);
    free((char *)decoded.data);
    return fits;
}

/* Above 0 if the first wins, and below if the second does. */
static int compare_frames(struct span segment, struct span other_segment)
{
    struct pattern_frame frame = decoded_frame(segment);
    struct pattern_frame other = decoded_frame(other_segment);
    int order = pattern_frame_beats(frame, other) - pattern_frame_beats(other, frame);

    free_frame(frame);
    free_frame(other);
    return order;
}

static bool takes(struct span pattern, struct span path)
{
    while (pattern.data != NULL && path.data != NULL) {
        struct span wanted = span_cut(&pattern, '/');
        struct span segment = span_cut(&path, '/');
        enum pattern_kind kind = pattern_kind_of(wanted);

        if (kind == PATTERN_REST)
            return true;
        if (!takes_segment(wanted, segment))
            return false;
    }
    return pattern.data == NULL && path.data == NULL;
}

static bool beats(struct span pattern, struct span other)
{
    while (pattern.data != NULL) {
        struct span ours = span_cut(&pattern, '/');
        struct span theirs = span_cut(&other, '/');
        enum pattern_kind kind = pattern_kind_of(ours);

        if (kind != pattern_kind_of(theirs))
            return kind < pattern_kind_of(theirs);
        if (kind == PATTERN_FRAMED && compare_frames(ours, theirs) != 0)
            return compare_frames(ours, theirs) > 0;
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
