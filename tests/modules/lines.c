/* A TCP protocol with three kinds of message. One that starts with '#' and eight digits is that
 * long; one that starts with '>' ends before the next ">>"; any other is a line. A '!' starts none.
 * A message is sent back, unless it is very large or one of the commands below. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tpoold.h>
#include <unistd.h>

#define PREFIX_BYTES 9

static int64_t length_of(const char *data, size_t size, size_t seen)
{
    const char *end = NULL;

    if (data[0] == '!')
        return -1;
    if (data[0] == '#') {
        char digits[PREFIX_BYTES] = "";
        if (size < PREFIX_BYTES)
            return 0;
        memcpy(digits, data + 1, PREFIX_BYTES - 1);
        return strtoll(digits, NULL, 10);
    }
    if (data[0] == '>')
        return (end = memmem(data + 1, size - 1, ">>", 2)) != NULL ? end - data : 0;
    return (end = memchr(data + seen, '\n', size - seen)) != NULL ? end + 1 - data : 0;
}

static bool is(tpoold_request_t *request, const char *command)
{
    size_t size;
    const char *message = tpoold_body(request, &size);

    return size == strlen(command) && memcmp(message, command, size) == 0;
}

static void later(tpoold_request_t *request, void *state)
{
    (void)state;
    if (tpoold_cancelled(request))
        tpoold_log(TPOOLD_INFO, "a step was cancelled");
    else if (is(request, "break\n"))
        tpoold_set_status(request, 0);
    else
        tpoold_print(request, "second\n");
}

static void answer(tpoold_request_t *request)
{
    size_t size;
    const void *message = tpoold_body(request, &size);

    if (is(request, "peer\n")) {
        tpoold_printf(request, "%s\n", tpoold_peer(request));
    } else if (is(request, "steps\n") || is(request, "break\n")) {
        tpoold_print(request, "first\n");
        tpoold_continue(request, later, NULL, TPOOLD_MILLISECOND);
    } else if (is(request, "wait\n")) {
        tpoold_print(request, "first\n");
        tpoold_wait(request, "nothing", later, NULL, 0);
    } else if (is(request, "hold\n")) {
        while (!tpoold_cancelled(request))
            usleep(1000);
    } else if (is(request, "mistake\n")) {
        tpoold_print(request, NULL);
    } else if (is(request, "close\n")) {
        tpoold_close(request);
    } else if (size > 1000000) {
        tpoold_printf(request, "%zu\n", size);
    } else if (!is(request, "quiet\n")) {
        tpoold_write(request, message, size);
    }
}

static size_t refusal(const char *reason, char *out)
{
    return (size_t)snprintf(out, TPOOLD_REFUSAL_BYTES, "-%s\n", reason);
}

TPOOLD_MODULE(.tcp_length = length_of, .tcp_handler = answer, .tcp_refusal = refusal);
