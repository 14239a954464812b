/* A set is a tree with a node for each segment. One hash table holds the literal children of every
 * node. */
#include "server/route/route.h"

#include <stdio.h>
#include <stdlib.h>

#include "proto/compiler.h"
#include "proto/pattern.h"
#include "proto/url.h"

#define ESCAPE_BYTES 3
#define FIRST_BUCKETS 64
#define MAX_ENCODED_BYTES ((size_t)3 * PATTERN_MAX_BYTES)

/* Which paths a route takes, from its node. */
enum reach {
    REACH_HERE = 1 << 0,
    REACH_BELOW = 1 << 1,
};

struct entry {
    struct entry *next; /* on its node, best first */
    unsigned reach;
    struct route route;
};

struct node {
    struct node *next; /* in its bucket, or among the framed */
    const struct node *parent;
    struct span literal; /* decoded */
    uint64_t key;
    struct pattern_frame frame; /* of a framed one, within `literal` */
    struct node *framed;        /* children for {name} with text around it, best first */
    struct node *name_child;    /* for {name}, whatever the name */
    struct entry *entries;
    bool has_children;
};

struct route_set {
    struct node root;
    struct node **buckets;
    size_t bucket_count; /* a power of two */
    size_t literal_count;
    const struct route **routes;
    size_t count;
    struct arena arena;
    size_t holds;
};

struct route_set *route_set_new(void)
{
    struct route_set *set = malloc(sizeof *set);
    struct node **buckets = calloc(FIRST_BUCKETS, sizeof(struct node *));

    if (set == NULL || buckets == NULL) {
        free(set);
        free(buckets);
        return NULL;
    }
    *set = (struct route_set){.buckets = buckets, .bucket_count = FIRST_BUCKETS, .holds = 1};
    return set;
}

struct route_set *route_set_hold(struct route_set *set)
{
    if (set != NULL)
        set->holds++;
    return set;
}

void route_set_release(struct route_set *set)
{
    if (set == NULL || --set->holds > 0)
        return;
    arena_free(&set->arena);
    free(set->routes);
    free(set->buckets);
    free(set);
}

struct arena *route_set_arena(struct route_set *set)
{
    return &set->arena;
}

const struct route *route_set_at(const struct route_set *set, size_t index)
{
    return set != NULL && index < set->count ? set->routes[index] : NULL;
}

/* ---- Literal children ---- */

/* A segment's key is its bytes, folded into one word. Up to a word's size, it is the segment. */
static inline uint64_t key_add(uint64_t key, char byte)
{
    return (key << 8 | key >> 56) ^ (unsigned char)byte;
}

static uint64_t key_of(struct span literal)
{
    uint64_t key = 0;

    for (size_t i = 0; i < literal.size; i++)
        key = key_add(key, literal.data[i]);
    return key;
}

/* Only routes fill the buckets, so a client cannot make a chain long. */
static inline size_t bucket_of(const struct node *parent, uint64_t key, size_t count)
{
    uint64_t hash = (key ^ (uintptr_t)parent) * UINT64_C(0x9e3779b97f4a7c15);

    return hash >> (64 - __builtin_ctzll(count));
}

/* The key decides a word's worth of the bytes, so only those before need comparing. */
static inline bool is_literal_of(const struct node *node, struct span literal, uint64_t key)
{
    if (node->key != key || node->literal.size != literal.size)
        return false;
    for (size_t i = 0; i + sizeof(key) < literal.size; i++) {
        if (node->literal.data[i] != literal.data[i])
            return false;
    }
    return true;
}

static inline struct node *find_literal(const struct route_set *set, const struct node *parent,
                                        struct span literal, uint64_t key)
{
    struct node *node = set->buckets[bucket_of(parent, key, set->bucket_count)];

    while (node != NULL && (node->parent != parent || !is_literal_of(node, literal, key)))
        node = node->next;
    return node;
}

static void link_literal(struct node **buckets, size_t count, struct node *node)
{
    struct node **bucket = &buckets[bucket_of(node->parent, node->key, count)];

    node->next = *bucket;
    *bucket = node;
}

static bool double_buckets(struct route_set *set)
{
    size_t count = 2 * set->bucket_count;
    struct node **buckets = calloc(count, sizeof(struct node *));
    if (buckets == NULL)
        return false;

    for (size_t i = 0; i < set->bucket_count; i++) {
        for (struct node *node = set->buckets[i], *next; node != NULL; node = next) {
            next = node->next;
            link_literal(buckets, count, node);
        }
    }
    free(set->buckets);
    set->buckets = buckets;
    set->bucket_count = count;
    return true;
}

/* ---- Adding: NULL is for lack of memory ---- */

static struct node *new_node(struct route_set *set, const struct node *parent, struct span literal)
{
    struct node *node = arena_alloc(&set->arena, sizeof *node + literal.size);

    if (node != NULL) {
        const char *copy = memcpy(node + 1, literal.data, literal.size);
        *node = (struct node){
            .parent = parent, .literal = {copy, literal.size}, .key = key_of(literal)};
    }
    return node;
}

static struct node *make_framed_child(struct route_set *set, struct node *parent,
                                      struct pattern_frame frame)
{
    struct node **place = &parent->framed;
    char text[PATTERN_MAX_BYTES];

    for (; *place != NULL && !pattern_frame_beats(frame, (*place)->frame);
         place = &(*place)->next) {
        if (span_equals(frame.before, (*place)->frame.before) &&
            span_equals(frame.after, (*place)->frame.after))
            return *place;
    }

    struct node *child = new_node(
        set, parent, span_between(text, span_put(span_put(text, frame.before), frame.after)));
    if (child != NULL) {
        child->frame = (struct pattern_frame){{child->literal.data, frame.before.size},
                                              span_after(child->literal, frame.before.size)};
        child->next = *place;
        *place = child;
    }
    return child;
}

static struct span decode_into(char *out, struct span text)
{
    return (struct span){out, url_decode(out, text, URL_PATH)};
}

static struct node *make_child(struct route_set *set, struct node *parent, struct span segment,
                               bool is_encoded)
{
    char decoded[PATTERN_MAX_BYTES];

    parent->has_children = true;
    if (pattern_kind_of(segment) == PATTERN_NAME) {
        if (parent->name_child == NULL)
            parent->name_child = new_node(set, parent, SPAN(""));
        return parent->name_child;
    }
    if (pattern_kind_of(segment) == PATTERN_FRAMED) {
        struct pattern_frame frame = pattern_frame_of(segment);

        if (is_encoded) {
            frame.before = decode_into(decoded, frame.before);
            frame.after = decode_into(decoded + frame.before.size, frame.after);
        }
        return make_framed_child(set, parent, frame);
    }
    if (is_encoded)
        segment = decode_into(decoded, segment);

    struct node *child = find_literal(set, parent, segment, key_of(segment));
    if (child != NULL || (2 * set->literal_count >= set->bucket_count && !double_buckets(set)))
        return child;
    if ((child = new_node(set, parent, segment)) != NULL) {
        link_literal(set->buckets, set->bucket_count, child);
        set->literal_count++;
    }
    return child;
}

static struct node *make_node(struct route_set *set, const struct route *route, unsigned *reach)
{
    bool is_prefix = (route->flags & TPOOLD_PREFIX) != 0;
    struct node *node = &set->root;

    *reach = is_prefix ? REACH_HERE | REACH_BELOW : REACH_HERE;
    for (struct span rest = span_after(route->path, 1); rest.data != NULL && node != NULL;) {
        struct span segment = span_cut(&rest, '/');
        bool is_last_slash = segment.size == 0 && rest.data == NULL;

        if (pattern_kind_of(segment) == PATTERN_REST || (is_prefix && is_last_slash))
            *reach = REACH_BELOW;
        else
            node = make_child(set, node, segment, (route->flags & ROUTE_ENCODED) != 0);
    }
    return node;
}

/* Whether it would be unclear which of two on one node takes some request. */
static bool clashes(const struct entry *a, const struct entry *b)
{
    /* One author may refine a route of their own. Between two, that would be an accident. */
    if (a->route.owner != b->route.owner)
        return (a->reach & b->reach) != 0 && (route_takes_method(&a->route, b->route.method) ||
                                              route_takes_method(&b->route, a->route.method));
    return a->reach == b->reach && span_equals(a->route.method, b->route.method);
}

static int rank_of(const struct entry *entry)
{
    int exactness = entry->reach == (REACH_HERE | REACH_BELOW) ? 0 : 3;

    if (entry->route.method.size == 0)
        return exactness;
    return exactness + (span_equals(entry->route.method, SPAN("GET")) ? 1 : 2); /* after HEAD */
}

static const char *make_label(struct route_set *set, const struct route *route)
{
    char last = route->path.data[route->path.size - 1];
    bool adds_rest = (route->flags & TPOOLD_PREFIX) != 0 && last != '*';
    size_t size = route->method.size + route->path.size + sizeof " /*";
    char *label = arena_alloc(&set->arena, size);

    if (label != NULL)
        (void)snprintf(label, size, "%s%s%s%s%s", route->method.data,
                       route->method.size > 0 ? " " : "", route->path.data,
                       adds_rest && last != '/' ? "/" : "", adds_rest ? "*" : "");
    return label;
}

static struct entry *make_entry(struct route_set *set, const struct route *route, unsigned reach)
{
    if (powerof2(set->count + 1)) {
        const struct route **routes =
            reallocarray(set->routes, 2 * (set->count + 1), sizeof(struct route *));
        if (routes == NULL)
            return NULL;
        set->routes = routes;
    }

    struct entry *entry = arena_alloc(&set->arena, sizeof *entry);
    if (entry == NULL)
        return NULL;
    *entry = (struct entry){.reach = reach, .route = *route};
    entry->route.number = (unsigned)set->count;
    entry->route.label = make_label(set, route);
    return entry->route.label != NULL ? entry : NULL;
}

struct route *route_set_add(struct route_set *set, const struct route *route, struct error *error)
{
    unsigned reach = 0;
    struct node *node = make_node(set, route, &reach);
    struct entry *entry = node != NULL ? make_entry(set, route, reach) : NULL;
    if (entry == NULL) {
        error_set(error, "cannot add a route: out of memory");
        return NULL;
    }

    struct entry **place = &node->entries;
    for (struct entry *other = node->entries; other != NULL; other = other->next) {
        if (clashes(entry, other)) {
            error_set(error, "%s %s clashes with %s %s of %s", route_method_name(route),
                      route->path.data, route_method_name(&other->route), other->route.path.data,
                      other->route.owner);
            return NULL;
        }
        if (rank_of(other) >= rank_of(entry))
            place = &other->next;
    }
    entry->next = *place;
    *place = entry;
    set->routes[set->count++] = &entry->route;
    return &entry->route;
}

/* ---- Finding ---- */

struct search {
    const struct route_set *set;
    route_visitor *visit;
    void *context;
    bool has_escapes;
    bool is_decoded;      /* the whole path is, so that only plain routes may take it */
    bool cuts_at_escapes; /* "%2F" ends a segment too */
};

static struct span cut_segment(const struct search *search, struct span *rest)
{
    for (size_t i = 0; search->cuts_at_escapes && i < rest->size && rest->data[i] != '/'; i++) {
        if (span_starts_with_nocase(span_after(*rest, i), SPAN("%2F"))) {
            struct span segment = {rest->data, i};
            *rest = span_after(*rest, i + ESCAPE_BYTES);
            return segment;
        }
    }
    return span_cut(rest, '/');
}

static const struct node *follow_literal(const struct search *search, const struct node *node,
                                         struct span segment)
{
    char decoded[MAX_ENCODED_BYTES];

    if (segment.size > sizeof decoded)
        return NULL;
    if (search->has_escapes)
        segment = (struct span){decoded, url_decode(decoded, segment, URL_PATH)};
    return find_literal(search->set, node, segment, key_of(segment));
}

/* Of a long segment, the two ends are enough: each holds more than any frame, even without an
 * escape that the cut has spoilt. */
static NEVER_INLINE bool fits_frame(const struct node *node, struct span segment)
{
    char decoded[2 * (MAX_ENCODED_BYTES + ESCAPE_BYTES)];
    size_t half = sizeof decoded / 2;

    if (segment.size <= sizeof decoded)
        return pattern_frame_takes(node->frame, decode_into(decoded, segment));

    size_t size = url_decode(decoded, (struct span){segment.data, half}, URL_PATH);
    size += url_decode(decoded + size, span_after(segment, segment.size - half), URL_PATH);
    return pattern_frame_takes(node->frame, (struct span){decoded, size});
}

static const struct route *visit_node(const struct search *search, const struct node *node,
                                      enum reach reach)
{
    for (const struct entry *entry = node->entries; entry != NULL; entry = entry->next) {
        const struct route *route = &entry->route;

        if ((entry->reach & reach) == 0 || (search->is_decoded && !(route->flags & ROUTE_PLAIN)))
            continue;
        if (search->visit == NULL || search->visit(route, search->context))
            return route;
    }
    return NULL;
}

/* It goes no deeper than the longest pattern, and meets no node twice. */
static const struct route *descend(const struct search *search, const struct node *node,
                                   struct span rest)
{
    if (rest.data == NULL)
        return visit_node(search, node, REACH_HERE);

    struct span segment = cut_segment(search, &rest);
    const struct node *child = follow_literal(search, node, segment);
    const struct route *found = child != NULL ? descend(search, child, rest) : NULL;

    for (child = node->framed; found == NULL && child != NULL; child = child->next)
        found = fits_frame(child, segment) ? descend(search, child, rest) : NULL;
    if (found == NULL && node->name_child != NULL && segment.size > 0)
        found = descend(search, node->name_child, rest);
    return found != NULL ? found : visit_node(search, node, REACH_BELOW);
}

static bool has_escapes(struct span path)
{
    return memchr(path.data, '%', path.size) != NULL;
}

/* To a plain route, "%2F" is a slash. This decodes more of the path than any route can match. */
static const struct route *descend_decoded(struct search search, struct span path)
{
    char decoded[3 * (PATTERN_MAX_BYTES + 2)];

    path.size = MIN(path.size, sizeof decoded);
    path = (struct span){decoded, url_decode(decoded, path, URL_PATH)};
    search.has_escapes = false;
    search.is_decoded = true;
    return descend(&search, &search.set->root, span_after(path, 1));
}

static bool takes_method(const struct route *route, void *method)
{
    return route_takes_method(route, *(const struct span *)method);
}

/* A plain path's segments are all literals, and what a prefix takes beyond them is the rest. */
static enum pattern_kind take_kind(struct span *segments, const struct route *route)
{
    if (segments->data == NULL)
        return PATTERN_REST;

    struct span segment = span_cut(segments, '/');
    bool is_last_slash = segment.size == 0 && segments->data == NULL;
    return is_last_slash && (route->flags & TPOOLD_PREFIX) ? PATTERN_REST
                                                           : pattern_kind_of(segment);
}

static bool beats(const struct route *route, const struct route *other)
{
    struct span ours = route->path;
    struct span theirs = other->path;

    while (ours.data != NULL && (theirs.data != NULL || (other->flags & TPOOLD_PREFIX))) {
        enum pattern_kind kind = take_kind(&ours, route);
        enum pattern_kind other_kind = take_kind(&theirs, other);

        if (kind != other_kind)
            return kind < other_kind;
    }
    return false;
}

/* A handler gets "%2F" as a slash. So "/private%2Fa" would otherwise lead a route for every path to
 * what the routes below "/private" are there to guard. */
static bool is_shadowed(struct search search, const struct route *route, struct span path)
{
    search.cuts_at_escapes = true;

    const struct route *other = descend(&search, &search.set->root, span_after(path, 1));
    return other != NULL && beats(other, route);
}

static NEVER_INLINE const struct route *search_for(const struct route_set *set, struct span method,
                                                   struct span path)
{
    struct search search = {set, takes_method, &method, has_escapes(path)};
    const struct route *found = descend(&search, &set->root, span_after(path, 1));
    if (!search.has_escapes || !url_has_encoded_slash(path))
        return found;

    if (found == NULL || (found->flags & ROUTE_PLAIN) != 0)
        found = descend_decoded(search, path);
    return found != NULL && found->server != NULL && is_shadowed(search, found, path) ? NULL
                                                                                      : found;
}

static inline const struct route *pick(const struct node *node, enum reach reach,
                                       struct span method)
{
    for (const struct entry *entry = node->entries; entry != NULL; entry = entry->next) {
        if ((entry->reach & reach) != 0 && route_takes_method(&entry->route, method))
            return &entry->route;
    }
    return NULL;
}

/* The way that a search would try first: at each segment the literal child, or else {name}. Most
 * requests have their route where that way ends, and need no search. NULL: this one does. */
static inline const struct route *go_straight(const struct route_set *set, struct span method,
                                              struct span path)
{
    const struct node *node = &set->root;
    const char *end = path.data + path.size;

    for (const char *at = path.data; at < end;) {
        const char *start = ++at;
        uint64_t key = 0;

        if (!node->has_children)
            return pick(node, REACH_BELOW, method);
        for (; at < end && *at != '/'; at++) {
            if (*at == '%')
                return NULL;
            key = key_add(key, *at);
        }

        const struct node *child = find_literal(set, node, span_between(start, at), key);
        if (child == NULL && node->framed != NULL)
            return NULL;
        if (child == NULL && (at == start || (child = node->name_child) == NULL))
            return pick(node, REACH_BELOW, method);
        node = child;
    }
    return pick(node, REACH_HERE, method);
}

const struct route *route_set_find(const struct route_set *set, struct span method,
                                   struct span path)
{
    if (set == NULL)
        return NULL;

    const struct route *route =
        path.size <= PATTERN_MAX_BYTES ? go_straight(set, method, path) : NULL;
    return route != NULL ? route : search_for(set, method, path);
}

const struct route *route_set_visit(const struct route_set *set, struct span path,
                                    route_visitor *visit, void *context)
{
    if (set == NULL)
        return NULL;

    struct search search = {set, visit, context, has_escapes(path)};
    const struct route *found = url_has_encoded_slash(path) ? descend_decoded(search, path) : NULL;
    return found != NULL ? found : descend(&search, &set->root, span_after(path, 1));
}

/* ---- One route ---- */

const char *route_method_name(const struct route *route)
{
    return route->method.size > 0 ? route->method.data : "any method on";
}

/* `text` without its first byte, be that plain or escaped. */
static struct span skip_byte(struct span text)
{
    char decoded[ESCAPE_BYTES];
    bool escaped = text.data[0] == '%' && text.size >= ESCAPE_BYTES &&
                   url_decode(decoded, (struct span){text.data, ESCAPE_BYTES}, URL_PATH) == 1;
    return span_after(text, escaped ? ESCAPE_BYTES : 1);
}

struct span route_subpath(const struct route *route, struct span path)
{
    if ((route->flags & ROUTE_PLAIN) == 0)
        return pattern_rest(route->path, path);

    size_t skip = route->path.size + (route->path.data[route->path.size - 1] != '/');
    for (; skip > 0 && path.size > 0; skip--)
        path = skip_byte(path);
    return path;
}
