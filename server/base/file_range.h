/* Bytes of an open file that someone else owns. */
#ifndef SERVER_BASE_FILE_RANGE_H
#define SERVER_BASE_FILE_RANGE_H

#include <stddef.h>
#include <stdint.h>

struct file_range {
    int fd; /* means nothing if size is 0 */
    uint64_t offset;
    size_t size;
};

/* All but the first `count` bytes, which must be there. */
static inline struct file_range file_range_after(struct file_range range, size_t count)
{
    return (struct file_range){range.fd, range.offset + count, range.size - count};
}

#endif
