#ifndef SERVER_BASE_MACROS_H
#define SERVER_BASE_MACROS_H

#include <stddef.h>
#include <sys/param.h>

/* The system's MIN and MAX evaluate an argument twice, so with a clock or a shared counter they can
 * give a value that was never compared. Each use has names of its own, so that they can nest. */
#undef MIN
#undef MAX
#define MIN(a, b) PICK(a, <, b, __COUNTER__)
#define MAX(a, b) PICK(a, >, b, __COUNTER__)
#define PICK(a, beats, b, id) PICK_AS(a, beats, b, id)
#define PICK_AS(a, beats, b, id)                                  \
    __extension__({                                               \
        __typeof__(1 ? (a) : (b)) one##id = (a), other##id = (b); \
        one##id beats other##id ? one##id : other##id;            \
    })

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

#endif
