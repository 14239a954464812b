/* For the path that every request takes: what belongs in it, and what should stay out of it. */
#ifndef PROTO_COMPILER_H
#define PROTO_COMPILER_H

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#define RARE __attribute__((cold, noinline))
#define LIKELY(condition) __builtin_expect((condition), 1)

#endif
