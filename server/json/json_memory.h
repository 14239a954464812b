/* Memory for YAJL, which does not check what an allocator returns. So it gets a block on the
 * caller's stack, and is used only in ways whose needs have a bound that the block covers. */
#ifndef SERVER_JSON_JSON_MEMORY_H
#define SERVER_JSON_JSON_MEMORY_H

#include <stdalign.h>
#include <stddef.h>
#include <yajl/yajl_common.h>

#define JSON_MEMORY_BYTES 8192

struct json_memory {
    char *next;
    size_t room;
    alignas(max_align_t) char block[JSON_MEMORY_BYTES];
};

/* Empties the block, and returns the functions that allocate from it. A handle that uses them
 * owns nothing else, so it need not be freed. */
yajl_alloc_funcs json_memory_start(struct json_memory *memory);

/* The same from a larger block of the caller's. */
yajl_alloc_funcs json_memory_start_in(struct json_memory *memory, void *block, size_t size);

#endif
