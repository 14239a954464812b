#include "server/stubs/reader.h"

#include <stdarg.h>
#include <stdio.h>

#include "proto/base64.h"

#define SHOWN_BYTES 60

/* Keys of WireMock's that ask for what tpoold lacks. */
static const struct {
    const char *keys;
    const char *feature;
} left_out[] = {
    {"equalToXml matchesXPath", "XML matchers"},
    {"before after equalToDateTime", "matchers of dates"},
    {"matchesJsonSchema", "JSON Schema"},
    {"multipartPatterns", "matchers of multipart bodies"},
    {"proxyBaseUrl proxyUrlPrefixToRemove additionalProxyRequestHeaders removeProxyRequestHeaders",
     "proxying"},
    {"postServeActions serveEventListeners", "webhooks"},
    {"customMatcher", "extensions"},
};

PRINTF_LIKE(4, 0)
static void word(const struct reader *reader, const struct json_value *at, struct error *out,
                 const char *format, va_list arguments)
{
    char cause[sizeof(out->text)];

    (void)vsnprintf(cause, sizeof(cause), format, arguments);
    if (reader->file != NULL)
        error_set(out, "%s:%u:%u: %s", reader->file, at->line, at->column, cause);
    else
        error_set(out, "line %u, column %u: %s", at->line, at->column, cause);
}

void reader_fail(struct reader *reader, const struct json_value *at, const char *format, ...)
{
    va_list arguments;

    if (reader->has_failed)
        return;
    reader->has_failed = true;
    va_start(arguments, format);
    word(reader, at, reader->error, format, arguments);
    va_end(arguments);
}

void reader_warn(struct reader *reader, const struct json_value *at, const char *format, ...)
{
    struct error warning;
    va_list arguments;

    if (reader->warn == NULL || reader->has_failed)
        return;
    va_start(arguments, format);
    word(reader, at, &warning, format, arguments);
    va_end(arguments);
    reader->warn(error_line(&warning));
}

void reader_lack_memory(struct reader *reader)
{
    if (reader->has_failed)
        return;
    reader->has_failed = reader->lacked_memory = true;
    error_set(reader->error, "cannot load the stubs: out of memory");
}

void *reader_alloc(struct reader *reader, size_t count, size_t size)
{
    void *memory = reader->has_failed ? NULL : arena_alloc_zeroed(reader->arena, count * size);

    if (memory == NULL)
        reader_lack_memory(reader);
    return memory;
}

const struct json_value *reader_parse(struct reader *reader, struct span text)
{
    struct json_failure failure = {0};
    const struct json_value *root =
        json_parse(reader->arena, text, JSON_LENIENT | JSON_PLACES, &failure);
    struct json_value at = {.line = failure.line, .column = failure.column};

    if (root != NULL)
        return root;
    if (failure.cause == NULL)
        reader_lack_memory(reader);
    else if (span_starts_with(text, SPAN("\xFF\xFE")) || span_starts_with(text, SPAN("\xFE\xFF")))
        reader_fail(reader, &at, "this is UTF-16; save it as UTF-8");
    else
        reader_fail(reader, &at, "%s", failure.cause);
    return NULL;
}

const struct json_value *reader_get(const struct json_value *object, const char *name)
{
    const struct json_value *member = json_member(object, span_of(name));

    return member != NULL && member->type != JSON_IS_NULL ? member : NULL;
}

size_t reader_choose(struct reader *reader, const struct json_value *object,
                     const char *const *keys, size_t count)
{
    size_t chosen = count;

    for (size_t i = 0; i < count; i++) {
        const struct json_value *member = reader_get(object, keys[i]);

        if (member != NULL && chosen < count)
            reader_warn(reader, member, "\"%s\" has no effect beside \"%s\"", keys[i],
                        keys[chosen]);
        else if (member != NULL)
            chosen = i;
    }
    return chosen;
}

static void expect(struct reader *reader, const struct json_value *value, const char *what)
{
    if (value->name.size > 0)
        reader_fail(reader, value, "\"%.*s\" must be %s", SHOWN_BYTES, value->name.data, what);
    else
        reader_fail(reader, value, "expected %s", what);
}

bool reader_is(struct reader *reader, const struct json_value *value, enum json_type type)
{
    if (value != NULL && value->type != type)
        expect(reader, value, type == JSON_IS_ARRAY ? "an array" : "an object");
    return value != NULL && !reader->has_failed;
}

static void refuse_key(struct reader *reader, const struct json_value *member, const char *keys)
{
    for (size_t i = 0; i < ARRAY_SIZE(left_out); i++) {
        if (!span_has_item(span_of(left_out[i].keys), ' ', member->name))
            continue;
        if (member->type != JSON_IS_NULL && (!json_is_container(member) || member->count > 0))
            reader_fail(reader, member, "\"%s\" needs %s, which tpoold leaves out",
                        member->name.data, left_out[i].feature);
        return;
    }
    reader_fail(reader, member, "unknown key \"%.*s\"; the keys here are: %s", SHOWN_BYTES,
                member->name.data, keys);
}

void reader_check_keys(struct reader *reader, const struct json_value *object, const char *keys)
{
    JSON_EACH (member, object) {
        if (!span_has_item(span_of(keys), ' ', member->name))
            refuse_key(reader, member, keys);
    }
}

struct span reader_text(struct reader *reader, const struct json_value *value)
{
    if (value == NULL)
        return (struct span){NULL, 0};
    if (!json_is_container(value) && value->type != JSON_IS_NULL)
        return value->text;
    expect(reader, value, "a string");
    return SPAN("");
}

struct span reader_base64(struct reader *reader, const struct json_value *value)
{
    struct span text = reader_text(reader, value);
    struct span bytes = SPAN("");
    char *room = reader_alloc(reader, text.size, 1);

    if (room != NULL && !base64_decode(room, text, &bytes))
        expect(reader, value, "in base64");
    return bytes;
}

double reader_number(struct reader *reader, const struct json_value *value, double least,
                     double most, double otherwise)
{
    char range[sizeof("a number from  to ") + 2 * sizeof("-9223372036854775808")];
    double number = 0;

    if (value == NULL)
        return otherwise;
    if (json_is_number(value->text) &&
        json_to_double(&(struct json_value){JSON_IS_NUMBER, .text = value->text}, &number) &&
        number >= least && number <= most)
        return number;
    (void)snprintf(range, sizeof(range), "a number from %lld to %lld", (long long)least,
                   (long long)most);
    expect(reader, value, range);
    return otherwise;
}

bool reader_flag(struct reader *reader, const struct json_value *value)
{
    if (value == NULL || span_equals(value->text, SPAN("false")))
        return false;
    if (!span_equals(value->text, SPAN("true")))
        expect(reader, value, "true or false");
    return true;
}

struct span reader_copy(struct reader *reader, struct span text)
{
    char *copy = reader_alloc(reader, text.size + 1, 1);

    return copy != NULL ? span_between(copy, span_put(copy, text)) : SPAN("");
}

struct span reader_keep(struct reader *reader, struct buffer *buffer)
{
    if (buffer->failed)
        reader_lack_memory(reader);

    struct span kept = reader_copy(reader, buffer_span(buffer));
    buffer_free(buffer);
    return kept;
}
