/* The memory of small buffers, kept for reuse by owners that often have no use for it. It stays
 * charged, so all the buffers that share a list must have the same whole budget as the list. */
#ifndef SERVER_BASE_SPARE_BUFFERS_H
#define SERVER_BASE_SPARE_BUFFERS_H

#include "server/base/buffer.h"
#include "server/base/spares.h"

/* The list's `destroy`. */
void spare_buffers_destroy(struct spare *spare);

/* As buffer_free. */
void spare_buffers_put(struct spares *spares, struct buffer *buffer);

/* Gives memory to a buffer that has none, if there is any. */
void spare_buffers_take(struct spares *spares, struct buffer *buffer);

#endif
