#include "server/json/json_read.h"

#include <stdlib.h>
#include <yajl/yajl_parse.h>

#include "server/json/json_memory.h"

#define NOT_AN_OBJECT "expected a JSON object, such as {\"threads\": 4}"

struct reader {
    json_visitor *visit;
    void *context;
    struct error *error;
    bool in_object;
    bool in_list;
};

/* These return what YAJL wants: whether to go on. */

static int fail(struct reader *reader, const char *cause)
{
    error_set(reader->error, "%s", cause);
    return false;
}

static int show(struct reader *reader, enum json_token token, struct span text)
{
    if (reader->in_list && token != JSON_ITEM)
        return fail(reader, "a list may hold only strings");
    return reader->visit(reader->context, token, text, reader->error) == 0;
}

static int on_null(void *context)
{
    return show(context, JSON_NULL, SPAN(""));
}

static int on_boolean(void *context, int value)
{
    return show(context, JSON_SCALAR, value ? SPAN("true") : SPAN("false"));
}

static int on_number(void *context, const char *text, size_t size)
{
    return show(context, JSON_SCALAR, (struct span){text, size});
}

static int on_string(void *context, const unsigned char *text, size_t size)
{
    struct reader *reader = context;

    return show(reader, reader->in_list ? JSON_ITEM : JSON_SCALAR,
                (struct span){(const char *)text, size});
}

static int on_object(void *context)
{
    struct reader *reader = context;

    if (reader->in_object)
        return fail(reader, "a value cannot be an object");
    reader->in_object = true;
    return true;
}

static int on_name(void *context, const unsigned char *text, size_t size)
{
    return show(context, JSON_NAME, (struct span){(const char *)text, size});
}

static int on_list(void *context)
{
    struct reader *reader = context;

    reader->in_list = show(reader, JSON_LIST, SPAN(""));
    return reader->in_list;
}

static int on_list_end(void *context)
{
    struct reader *reader = context;

    reader->in_list = false;
    return true;
}

static const yajl_callbacks callbacks = {
    .yajl_null = on_null,
    .yajl_boolean = on_boolean,
    .yajl_number = on_number,
    .yajl_string = on_string,
    .yajl_start_map = on_object,
    .yajl_map_key = on_name,
    .yajl_start_array = on_list,
    .yajl_end_array = on_list_end,
};

int json_read(struct span text, json_visitor *visit, void *context, struct error *error)
{
    struct span document = json_check(text);
    if (document.size == 0)
        return error_set(error, "this is not valid JSON; " NOT_AN_OBJECT);
    if (document.data[0] != '{')
        return error_set(error, NOT_AN_OBJECT);

    /* YAJL decodes strings in a buffer that doubles, and the block keeps each of its sizes. */
    size_t size = JSON_MEMORY_BYTES + 4 * document.size;
    void *block = malloc(size);
    if (block == NULL)
        return error_set(error, "out of memory");

    struct reader reader = {.visit = visit, .context = context, .error = error};
    struct json_memory memory;
    yajl_alloc_funcs allocator = json_memory_start_in(&memory, block, size);
    yajl_status status = yajl_parse(yajl_alloc(&callbacks, &allocator, &reader),
                                    (const unsigned char *)document.data, document.size);
    free(block);
    return status == yajl_status_ok ? 0 : -1;
}
