/* Inside the library a failure is an error number, and 0 is success. These turn one into what a
 * public call returns. */
#ifndef POOL_RESULT_H
#define POOL_RESULT_H

#include <errno.h>
#include <stddef.h>

static inline int result_of(int error)
{
    if (error == 0)
        return 0;
    errno = error;
    return -1;
}

static inline void *null_because(int error)
{
    errno = error;
    return NULL;
}

#endif
