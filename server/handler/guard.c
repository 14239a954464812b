#include "server/handler/guard.h"

#include <pthread.h>
#include <setjmp.h>

#include "server/handler/failure.h"

static _Thread_local const struct tpoold_request *current;

const struct tpoold_request *guard_request(void)
{
    return current;
}

static void resume(void *point)
{
    siglongjmp(point, 1);
}

/* POSIX does not define a jump out of a cleanup handler. glibc and musl tear nothing down until the
 * last handler has returned, and this jump stays between the push and its pop. */
void guard_call(struct tpoold_request *request, tpoold_step_t *step, void *state)
{
    sigjmp_buf point;

    current = request;
    pthread_cleanup_push(resume, point);
    if (sigsetjmp(point, 0) == 0)
        step(request, state);
    else
        failure_blame(request, MISTAKE_EXIT, "called pthread_exit, where it must return");
    pthread_cleanup_pop(0);
    current = NULL;
}
