#include "server/json/json_check.h"

#include <assert.h>
#include <yajl/yajl_parse.h>

#include "proto/utf8.h"
#include "server/json/json_memory.h"

static int descend(void *context)
{
    unsigned *depth = context;
    return ++*depth <= JSON_MAX_DEPTH;
}

static int ascend(void *context)
{
    unsigned *depth = context;
    --*depth;
    return true;
}

/* With no callback for strings or numbers, YAJL neither copies nor converts them. */
static const yajl_callbacks count_depth = {
    .yajl_start_map = descend,
    .yajl_end_map = ascend,
    .yajl_start_array = descend,
    .yajl_end_array = ascend,
};

/* YAJL takes \v and \f for spaces, and overlong forms and surrogates for UTF-8. */
static bool has_only_json_characters(struct span text)
{
    return memchr(text.data, '\v', text.size) == NULL &&
           memchr(text.data, '\f', text.size) == NULL && utf8_is_valid(text);
}

bool json_check(struct span line)
{
    /* No token can hold an LF, so none is left open at the end. YAJL would copy an open token,
     * whatever its size, and would overlook an open string that follows the document. */
    assert(line.size > 0 && line.data[line.size - 1] == '\n');

    struct json_memory memory;
    yajl_alloc_funcs allocator = json_memory_start(&memory);
    unsigned depth = 0;
    yajl_handle parser = yajl_alloc(&count_depth, &allocator, &depth);

    yajl_config(parser, yajl_dont_validate_strings, 1);
    return yajl_parse(parser, (const unsigned char *)line.data, line.size) == yajl_status_ok &&
           yajl_complete_parse(parser) == yajl_status_ok && has_only_json_characters(line);
}
