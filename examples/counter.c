/* A line protocol of a module's own: a counter.
 *
 *     tpoold --handler counter.so --tcp 7000
 *     printf 'ADD 5\nADD 2\nGET\nQUIT\n' | nc localhost 7000
 *
 * ADD has no reply, GET gives the total, and QUIT ends the connection. Each worker has its own
 * total, which ends with it. */
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <tpoold.h>

#define MAX_LINE_BYTES 100

static _Atomic uint64_t total;

static int64_t line_length(const char *data, size_t size, size_t seen)
{
    const char *end = memchr(data + seen, '\n', size - seen);
    size_t length = end != NULL ? (size_t)(end + 1 - data) : size;

    if (length > MAX_LINE_BYTES)
        return -1;
    return end != NULL ? (int64_t)length : 0;
}

static bool is_number(const char *text)
{
    return text != NULL && strlen(text) <= 18 && text[strspn(text, "0123456789")] == '\0';
}

static bool add(uint64_t amount)
{
    uint64_t old = total;

    while (amount <= UINT64_MAX - old) {
        if (atomic_compare_exchange_weak(&total, &old, old + amount))
            return true;
    }
    return false;
}

static void answer(tpoold_request_t *request)
{
    char line[MAX_LINE_BYTES + 1];
    char *rest = NULL;

    (void)snprintf(line, sizeof(line), "%s", tpoold_body_text(request));
    const char *command = strtok_r(line, " \t\r\n", &rest);
    const char *number = strtok_r(NULL, " \t\r\n", &rest);
    const char *excess = strtok_r(NULL, " \t\r\n", &rest);

    if (command == NULL)
        return;
    if (strcasecmp(command, "ADD") == 0 && is_number(number) && excess == NULL) {
        if (!add(strtoull(number, NULL, 10)))
            tpoold_error(request, 400, "ERROR the total would be too large");
    } else if (strcasecmp(command, "GET") == 0) {
        tpoold_printf(request, "%" PRIu64 "\n", (uint64_t)total);
    } else if (strcasecmp(command, "QUIT") == 0) {
        tpoold_print(request, "BYE\n");
        tpoold_close(request);
    } else {
        tpoold_error(request, 400, "ERROR expected ADD NUMBER, GET or QUIT");
    }
}

static size_t refusal(const char *reason, char *out)
{
    return (size_t)snprintf(out, TPOOLD_REFUSAL_BYTES, "ERROR %s\n", reason);
}

TPOOLD_MODULE(.tcp_length = line_length, .tcp_handler = answer, .tcp_refusal = refusal);
