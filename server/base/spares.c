#include "server/base/spares.h"

#include <stdlib.h>

#include "server/base/macros.h"

bool spares_free(struct spares *chain)
{
    bool any = false;

    for (; chain != NULL; chain = chain->next) {
        any |= chain->count > 0;
        while (chain->count > 0)
            chain->destroy(spares_take(chain));
    }
    return any;
}

/* ---- Buffers as spares ---- */

/* Written over the start of the memory itself. */
struct spare_buffer {
    struct spare spare;
    size_t capacity;
    struct budget *whole;
};

void spare_buffers_destroy(struct spare *spare)
{
    struct spare_buffer *kept = CONTAINER_OF(spare, struct spare_buffer, spare);

    budget_give(kept->whole, kept->capacity);
    free(kept);
}

void spare_buffers_put(struct spares *spares, struct buffer *buffer)
{
    struct budget *budget = buffer->budget;
    struct spare_buffer *kept = (void *)buffer->data;

    if (buffer->capacity < sizeof(*kept) || buffer->capacity > BUDGET_SMALL_BYTES) {
        buffer_free(buffer);
        return;
    }
    kept->capacity = buffer->capacity;
    kept->whole = budget != NULL && budget->whole != NULL ? budget->whole : budget;
    *buffer = (struct buffer){.budget = budget};
    spares_put(spares, &kept->spare);
}

void spare_buffers_take(struct spares *spares, struct buffer *buffer)
{
    struct spare *spare = buffer->data == NULL ? spares_take(spares) : NULL;

    if (spare != NULL) {
        struct spare_buffer *kept = CONTAINER_OF(spare, struct spare_buffer, spare);
        buffer->capacity = kept->capacity;
        buffer->data = (char *)kept;
    }
}
