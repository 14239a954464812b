/* For the path that every request takes: what belongs in it, and what should stay out of it. */
#ifndef PROTO_COMPILER_H
#define PROTO_COMPILER_H

#include <stddef.h>
#include <string.h>

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#define RARE __attribute__((cold, noinline))
#define LIKELY(condition) __builtin_expect((condition), 1)

/* For a small size that is known when compiling. In one piece, gcc would use an instruction on
 * x86-64 that takes longer to start than these stores take. */
static ALWAYS_INLINE void zero_small(void *data, size_t size)
{
#pragma GCC unroll 8
    for (size_t done = 0; done < size; done += 64)
        memset((char *)data + done, 0, size - done < 64 ? size - done : 64);
}

#endif
