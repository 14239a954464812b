/* Preloaded into tpoold, this makes chosen calls fail or fall short. The test steers it while the
 * server runs, through a plan in the file that FAULT_PLAN names; tests/support/faults.py writes
 * it. */
#undef _FORTIFY_SOURCE /* It would define recv inline. */

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

enum call {
    NOTHING,
    ALLOCATE,
    ACCEPT,
    READ,
    WRITE,
    FORK,
    START_THREAD,
    END_WRITE /* does not fail, but returns only once the plan has changed */
};

enum {
    MAX_DESCRIPTORS = 1024,
    MAX_SHORT_BYTES = 400
};

/* Shared by all of the server's processes. */
struct plan {
    atomic_long call;
    atomic_long error;  /* 0: a read or write falls short instead */
    atomic_long first;  /* counting from 1 */
    atomic_long period; /* 0: only the first fails */
    atomic_long calls;
    atomic_long faults;
};

struct watch {
    int epoll;
    struct epoll_event event;
};

static struct plan *plan;
static struct watch watches[MAX_DESCRIPTORS];

/* Calls the function that ours hides. */
#define REAL(name, ...)                                         \
    __extension__({                                             \
        static __typeof__(name) *_Atomic real;                  \
        if (real == NULL)                                       \
            real = (__typeof__(name) *)dlsym(RTLD_NEXT, #name); \
        real(__VA_ARGS__);                                      \
    })

__attribute__((constructor)) static void map_plan(void)
{
    int fd = open(getenv("FAULT_PLAN"), O_RDWR);
    void *shared = mmap(NULL, sizeof(*plan), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (shared == MAP_FAILED)
        abort();
    close(fd);
    plan = shared;
}

/* If this call is to fail, sets errno. */
static bool is_due(enum call call)
{
    if (plan == NULL || plan->call != call)
        return false;

    long since_first = ++plan->calls - plan->first;
    long period = plan->period;
    if (since_first < 0 || (period ? since_first % period : since_first) != 0)
        return false;
    plan->faults++;
    errno = (int)plan->error;
    return true;
}

void *malloc(size_t size)
{
    return is_due(ALLOCATE) ? NULL : REAL(malloc, size);
}

void *calloc(size_t nmemb, size_t size)
{
    return is_due(ALLOCATE) ? NULL : REAL(calloc, nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    return is_due(ALLOCATE) ? NULL : REAL(realloc, ptr, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return is_due(ALLOCATE) ? NULL : REAL(aligned_alloc, alignment, size);
}

pid_t fork(void)
{
    return is_due(FORK) ? -1 : REAL(fork, );
}

int pthread_create(pthread_t *newthread, const pthread_attr_t *attr, void *(*start_routine)(void *),
                   void *arg)
{
    return is_due(START_THREAD) ? errno : REAL(pthread_create, newthread, attr, start_routine, arg);
}

int accept4(int fd, __SOCKADDR_ARG addr, socklen_t *addr_len, int flags)
{
    return is_due(ACCEPT) ? -1 : REAL(accept4, fd, addr, addr_len, flags);
}

int epoll_ctl(int epfd, int op, int fd, struct epoll_event *event)
{
    if (op != EPOLL_CTL_DEL && fd < MAX_DESCRIPTORS)
        watches[fd] = (struct watch){epfd, *event};
    return REAL(epoll_ctl, epfd, op, fd, event);
}

/* Only clients' connections suffer; the master talks to its workers over Unix sockets. */
static bool is_due_on(enum call call, int fd)
{
    int domain = 0;
    socklen_t size = sizeof(domain);

    if (plan == NULL || plan->call != call || fd >= MAX_DESCRIPTORS)
        return false;
    getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &size);
    if (domain != AF_INET)
        return false;
    return is_due(call);
}

/* A socket that was really empty or full would give a new edge later. Asking again makes one. */
static void repeat_event(int fd)
{
    int error = errno;

    REAL(epoll_ctl, watches[fd].epoll, EPOLL_CTL_MOD, fd, &watches[fd].event);
    errno = error;
}

/* Returns false if the transfer fails. Otherwise it may have cut `size`. */
static bool may_transfer(enum call call, int fd, size_t *size)
{
    if (!is_due_on(call, fd))
        return true;
    repeat_event(fd);
    size_t most = (size_t)plan->faults % MAX_SHORT_BYTES + 1;
    if (*size > most)
        *size = most;
    return errno == 0;
}

ssize_t recv(int fd, void *buf, size_t n, int flags)
{
    return may_transfer(READ, fd, &n) ? REAL(recv, fd, buf, n, flags) : -1;
}

ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
    if (message->msg_iovlen > 0 && !may_transfer(READ, fd, &message->msg_iov->iov_len))
        return -1;
    return REAL(recvmsg, fd, message, flags);
}

static ssize_t end_write(int fd, ssize_t result)
{
    if (result > 0 && is_due_on(END_WRITE, fd))
        while (plan->call == END_WRITE)
            usleep(100);
    return result;
}

ssize_t send(int fd, const void *buf, size_t n, int flags)
{
    return may_transfer(WRITE, fd, &n) ? end_write(fd, REAL(send, fd, buf, n, flags)) : -1;
}

int recvmmsg(int fd, struct mmsghdr *vmessages, unsigned vlen, int flags, struct timespec *tmo)
{
    return is_due(READ) ? -1 : REAL(recvmmsg, fd, vmessages, vlen, flags, tmo);
}

int sendmmsg(int fd, struct mmsghdr *vmessages, unsigned vlen, int flags)
{
    return is_due(WRITE) ? -1 : REAL(sendmmsg, fd, vmessages, vlen, flags);
}

ssize_t writev(int fd, const struct iovec *iovec, int count)
{
    struct iovec start = iovec[0];

    if (!may_transfer(WRITE, fd, &start.iov_len))
        return -1;
    return start.iov_len < iovec[0].iov_len ? REAL(writev, fd, &start, 1)
                                            : end_write(fd, REAL(writev, fd, iovec, count));
}
