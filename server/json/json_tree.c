#include "server/json/json_tree.h"

#include <setjmp.h>
#include <stdalign.h>
#include <stdlib.h>
#include <yajl/yajl_parse.h>

#include "proto/utf8.h"
#include "server/base/macros.h"

/* YAJL's handle and its first two buffers, which is all that it needs for most documents. */
#define SCRATCH_BYTES 5120
#define HEADER_BYTES alignof(max_align_t)

struct level {
    struct json_value *container;
    struct json_value *last;
    uint64_t name_bits; /* one for each name, by a hash */
    bool may_repeat;
};

struct parser {
    struct arena *arena;
    struct span text;
    unsigned flags;
    yajl_handle yajl;
    const char *cause;
    jmp_buf no_memory; /* YAJL does not check what an allocator returns */

    struct json_value *root;
    struct json_value *named; /* the member whose value comes next */
    size_t depth;
    struct level levels[JSON_TREE_MAX_DEPTH];

    size_t token_end;
    size_t counted; /* the offset that `line` and `column` are of */
    uint32_t line, column;

    size_t scratch_used;
    alignas(max_align_t) char scratch[SCRATCH_BYTES];
};

/* ---- Memory ---- */

static void *take(struct parser *parser, size_t size)
{
    void *memory = arena_alloc(parser->arena, size);
    if (memory == NULL)
        longjmp(parser->no_memory, 1);
    return memory;
}

static void *lend(void *context, size_t size)
{
    struct parser *parser = context;
    size_t whole = HEADER_BYTES + roundup(size, HEADER_BYTES);
    char *block = parser->scratch + parser->scratch_used;

    if (whole <= SCRATCH_BYTES - parser->scratch_used)
        parser->scratch_used += whole;
    else
        block = take(parser, whole);
    memcpy(block, &size, sizeof(size));
    return block + HEADER_BYTES;
}

static void *lend_more(void *context, void *old, size_t size)
{
    void *fresh = lend(context, size);
    size_t old_size;

    if (old == NULL)
        return fresh;
    memcpy(&old_size, (char *)old - HEADER_BYTES, sizeof(old_size));
    return memcpy(fresh, old, MIN(size, old_size));
}

static void leave(void *context, void *old)
{
    (void)context;
    (void)old;
}

static struct span copy_to(char *out, struct span text)
{
    *span_put(out, text) = '\0';
    return (struct span){out, text.size};
}

/* ---- Places ---- */

static size_t comment_size(struct span text)
{
    struct span closer = span_starts_with(text, SPAN("//"))   ? SPAN("\n")
                         : span_starts_with(text, SPAN("/*")) ? SPAN("*/")
                                                              : SPAN("");
    if (closer.size == 0)
        return 0;

    const char *end = memmem(text.data + 2, text.size - 2, closer.data, closer.size);
    return end != NULL ? (size_t)(end - text.data) + closer.size : text.size;
}

/* The offset of what follows the last token and any space and comments. */
static size_t skip_space(const struct parser *parser, bool punctuation_too)
{
    size_t at = parser->token_end;

    while (at < parser->text.size) {
        char byte = parser->text.data[at];
        size_t gap =
            byte == '/' ? comment_size(span_after(parser->text, at))
                        : (uint8_t)byte <= ' ' || (punctuation_too && (byte == ',' || byte == ':'));
        if (gap == 0)
            break;
        at += gap;
    }
    return at;
}

/* YAJL tells only where a token ends. */
static void move_to_next_token(struct parser *parser)
{
    for (size_t at = skip_space(parser, parser->depth > 0); parser->counted < at;
         parser->counted++) {
        char byte = parser->text.data[parser->counted];

        parser->line += byte == '\n';
        parser->column = byte == '\n' ? 1 : parser->column + ((byte & 0xC0) != 0x80);
    }
}

static int end_token(struct parser *parser)
{
    parser->token_end = yajl_get_bytes_consumed(parser->yajl);
    return true;
}

/* ---- Building; YAJL's callbacks return whether to go on ---- */

/* Its bytes, which are a member's name or else the value's text, lie right after it. */
static struct json_value *add_value(struct parser *parser, struct span bytes)
{
    struct json_value *value = take(parser, sizeof(*value) + bytes.size + 1);

    *value = (struct json_value){.name = SPAN(""), .text = copy_to((char *)(value + 1), bytes)};
    if (parser->flags & JSON_PLACES) {
        move_to_next_token(parser);
        value->line = parser->line;
        value->column = parser->column;
    }
    if (parser->depth == 0)
        return parser->root = value;

    struct level *level = &parser->levels[parser->depth - 1];
    *(level->last != NULL ? &level->last->next : &level->container->first) = value;
    level->container->count++;
    return level->last = value;
}

static struct json_value *put(struct parser *parser, enum json_type type, struct span text)
{
    struct json_value *value = parser->named;

    if (value == NULL)
        value = add_value(parser, text);
    else
        value->text = text.size > 0 ? copy_to(take(parser, text.size + 1), text) : SPAN("");
    parser->named = NULL;
    value->type = type;
    end_token(parser);
    return value;
}

static int on_null(void *parser)
{
    return put(parser, JSON_IS_NULL, SPAN("null")) != NULL;
}

static int on_boolean(void *parser, int truth)
{
    return put(parser, truth ? JSON_IS_TRUE : JSON_IS_FALSE,
               truth ? SPAN("true") : SPAN("false")) != NULL;
}

static int on_number(void *parser, const char *text, size_t size)
{
    return put(parser, JSON_IS_NUMBER, (struct span){text, size}) != NULL;
}

static int on_string(void *parser, const unsigned char *text, size_t size)
{
    return put(parser, JSON_IS_STRING, (struct span){(const char *)text, size}) != NULL;
}

static int on_name(void *context, const unsigned char *text, size_t size)
{
    struct parser *parser = context;
    struct level *level = &parser->levels[parser->depth - 1];
    uint64_t bit =
        UINT64_C(1) << (size == 0 ? 0 : (size * 11 + text[0] * 5U + text[size - 1]) % 64);

    level->may_repeat |= (level->name_bits & bit) != 0;
    level->name_bits |= bit;
    parser->named = add_value(parser, (struct span){(const char *)text, size});
    parser->named->name = parser->named->text;
    return end_token(parser);
}

static int open_container(struct parser *parser, enum json_type type)
{
    if (parser->depth == JSON_TREE_MAX_DEPTH) {
        parser->cause = "the JSON nests too deeply";
        return false;
    }

    struct json_value *container = put(parser, type, SPAN(""));
    parser->levels[parser->depth++] = (struct level){.container = container};
    return true;
}

static int on_object(void *parser)
{
    return open_container(parser, JSON_IS_OBJECT);
}

static int on_array(void *parser)
{
    return open_container(parser, JSON_IS_ARRAY);
}

struct ranked {
    struct json_value *member;
    uint32_t rank;
};

static int by_name_then_rank(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    int order = span_compare(a->member->name, b->member->name);

    return order != 0 ? order : (a->rank > b->rank) - (a->rank < b->rank);
}

/* As in a Java map, a name keeps its first position and takes its last value. */
static void merge_repeats(struct parser *parser, struct json_value *object)
{
    struct ranked *sorted = lend(parser, object->count * sizeof(*sorted));
    uint32_t count = 0;

    JSON_EACH (member, object) {
        sorted[count] = (struct ranked){(struct json_value *)member, count};
        count++;
    }
    qsort(sorted, count, sizeof(*sorted), by_name_then_rank);
    for (uint32_t i = count; i-- > 1;) {
        struct json_value *earlier = sorted[i - 1].member, *later = sorted[i].member;
        const struct json_value *next = earlier->next;

        if (!span_equals(earlier->name, later->name))
            continue;
        *earlier = *later;
        earlier->next = next;
        later->name.data = NULL;
        object->count--;
    }
    JSON_EACH (member, object)
        while (member->next != NULL && member->next->name.data == NULL)
            ((struct json_value *)member)->next = member->next->next;
}

static int on_end(void *context)
{
    struct parser *parser = context;
    struct level *level = &parser->levels[--parser->depth];

    if (level->may_repeat && !(parser->flags & JSON_REPEATS))
        merge_repeats(parser, level->container);
    return end_token(parser);
}

static const yajl_callbacks callbacks = {
    .yajl_null = on_null,
    .yajl_boolean = on_boolean,
    .yajl_number = on_number,
    .yajl_string = on_string,
    .yajl_start_map = on_object,
    .yajl_map_key = on_name,
    .yajl_end_map = on_end,
    .yajl_start_array = on_array,
    .yajl_end_array = on_end,
};

/* ---- Parsing ---- */

static bool run_yajl(struct parser *parser, struct span text)
{
    yajl_alloc_funcs memory = {.malloc = lend, .realloc = lend_more, .free = leave, .ctx = parser};

    parser->text = text;
    parser->cause = "this is not valid JSON";
    parser->root = parser->named = NULL;
    parser->depth = parser->token_end = parser->counted = parser->scratch_used = 0;
    parser->line = parser->column = 1;
    parser->yajl = yajl_alloc(&callbacks, &memory, parser);
    yajl_config(parser->yajl, yajl_dont_validate_strings, 1);
    yajl_config(parser->yajl, yajl_allow_comments, (parser->flags & JSON_LENIENT) != 0);
    if (text.size == 0 ||
        yajl_parse(parser->yajl, (const unsigned char *)text.data, text.size) != yajl_status_ok)
        return false;
    if (parser->root != NULL && parser->depth == 0 && parser->token_end == text.size)
        return true;

    /* YAJL forgives whatever it has only begun to read after the document, such as a quote. */
    if (parser->root != NULL && parser->depth == 0) {
        parser->token_end = skip_space(parser, false);
        return parser->token_end == text.size;
    }
    return parser->root == NULL && yajl_complete_parse(parser->yajl) == yajl_status_ok;
}

static struct span with_double_quotes(struct parser *parser, struct span text)
{
    char *start = take(parser, 2 * text.size), *out = start;
    char quote = '\0';

    for (size_t at = 0; at < text.size; at++) {
        char byte = text.data[at];
        size_t comment = quote == '\0' ? comment_size(span_after(text, at)) : 0;

        if (comment > 0) {
            out = span_put(out, (struct span){text.data + at, comment});
            at += comment - 1;
        } else if (byte == '\\' && at + 1 < text.size) {
            if (text.data[++at] != '\'')
                *out++ = '\\';
            *out++ = text.data[at];
        } else if (quote == '\0' ? byte == '"' || byte == '\'' : byte == quote) {
            quote = quote == '\0' ? byte : '\0';
            *out++ = '"';
        } else {
            if (byte == '"')
                *out++ = '\\';
            *out++ = byte;
        }
    }
    return span_between(start, out);
}

static const struct json_value *parse(struct parser *parser, struct span text,
                                      struct json_failure *failure)
{
    bool lenient = parser->flags & JSON_LENIENT;

    if (lenient)
        span_take_prefix(&text, SPAN(UTF8_BYTE_ORDER_MARK));
    if (run_yajl(parser, text) || (lenient && span_contains(text, '\'') &&
                                   run_yajl(parser, with_double_quotes(parser, text))))
        return parser->root;

    move_to_next_token(parser);
    *failure = (struct json_failure){parser->cause, parser->line, parser->column};
    return NULL;
}

const struct json_value *json_parse(struct arena *arena, struct span text, unsigned flags,
                                    struct json_failure *failure)
{
    struct parser parser;

    parser.arena = arena;
    parser.flags = flags;
    if (setjmp(parser.no_memory) != 0) {
        *failure = (struct json_failure){0};
        return NULL;
    }
    return parse(&parser, text, failure);
}

const struct json_value *json_member(const struct json_value *object, struct span name)
{
    if (object != NULL && object->type == JSON_IS_OBJECT)
        JSON_EACH (member, object)
            if (span_equals(member->name, name))
                return member;
    return NULL;
}

const struct json_value *json_item(const struct json_value *array, size_t index)
{
    if (array == NULL || array->type != JSON_IS_ARRAY || index >= array->count)
        return NULL;

    const struct json_value *item = array->first;
    while (index-- > 0)
        item = item->next;
    return item;
}
