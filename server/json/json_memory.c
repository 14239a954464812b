#include "server/json/json_memory.h"

#include <assert.h>
#include <string.h>

#include "server/base/macros.h"

static void *take(void *context, size_t size)
{
    struct json_memory *memory = context;
    char *start = memory->next;

    size = roundup(size, alignof(max_align_t));
    assert(size <= memory->room);
    memory->next += size;
    memory->room -= size;
    return start;
}

static void *retake(void *context, void *old, size_t size)
{
    char *fresh = take(context, size);

    /* The old size is not recorded, but the old bytes end before the fresh ones. */
    if (old != NULL)
        memcpy(fresh, old, MIN(size, (size_t)(fresh - (char *)old)));
    return fresh;
}

static void leave(void *context, void *old)
{
    (void)context;
    (void)old;
}

yajl_alloc_funcs json_memory_start_in(struct json_memory *memory, void *block, size_t size)
{
    memory->next = block;
    memory->room = size;
    return (yajl_alloc_funcs){.malloc = take, .realloc = retake, .free = leave, .ctx = memory};
}

yajl_alloc_funcs json_memory_start(struct json_memory *memory)
{
    return json_memory_start_in(memory, memory->block, sizeof(memory->block));
}
