/* Routes that stream their bodies, and others that show what becomes of a request in the pool. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <tpoold.h>
#include <unistd.h>

static int fifo = -1;
static atomic_int live_states;

struct tally {
    uint64_t bytes;
    uint64_t sum;
    size_t largest;
};

static void free_tally(struct tally *tally)
{
    free(tally);
    live_states--;
}

/* Answers with the body's size, the sum of its bytes, its largest piece and its trailer. */
static void count_piece(tpoold_request_t *request, void *state)
{
    struct tally *tally = state;
    size_t size;
    const unsigned char *piece = tpoold_body(request, &size);

    for (size_t i = 0; i < size; i++)
        tally->sum += piece[i];
    tally->bytes += size;
    tally->largest = size > tally->largest ? size : tally->largest;
    if (tpoold_read(request, count_piece, tally))
        return;

    const char *trailer = tpoold_trailer(request, "Checked");
    tpoold_printf(request, "%" PRIu64 " %" PRIu64 " %zu %s", tally->bytes, tally->sum,
                  tally->largest, trailer != NULL ? trailer : "-");
    free_tally(tally);
}

static void count(tpoold_request_t *request)
{
    struct tally *tally = calloc(1, sizeof(*tally));

    if (tally != NULL) {
        live_states++;
        count_piece(request, tally);
    }
}

static void pass_gate(void)
{
    char token;

    if (read(fifo, &token, 1) != 1)
        abort();
}

static void count_after_gate(tpoold_request_t *request)
{
    pass_gate();
    count(request);
}

static void states(tpoold_request_t *request)
{
    tpoold_printf(request, "%d", (int)live_states);
}

static void copy_piece(tpoold_request_t *request, void *state)
{
    size_t size;
    const void *piece = tpoold_body(request, &size);

    tpoold_write(request, piece, size);
    if (!tpoold_read(request, copy_piece, state))
        tpoold_add_trailer(request, "Copied", "all");
}

static void copy(tpoold_request_t *request)
{
    copy_piece(request, NULL);
}

static void forbid(tpoold_request_t *request)
{
    tpoold_error(request, 403, "not for you");
}

static void whole_with_trailers(tpoold_request_t *request)
{
    const char *trailer = tpoold_trailer(request, "Checked");

    tpoold_print(request, tpoold_body_text(request));
    tpoold_add_trailer(request, "Seen", trailer != NULL ? trailer : "-");
}

static void frame_in_trailer(tpoold_request_t *request)
{
    tpoold_print(request, "text");
    tpoold_add_trailer(request, "Content-Length", "4");
}

static void until_cancelled(tpoold_request_t *request)
{
    while (!tpoold_cancelled(request))
        usleep(1000);
}

static void fail_step(tpoold_request_t *request, void *state)
{
    (void)state;
    tpoold_error(request, 500, "too late");
}

/* Sends five bytes; then fails, or is quiet for an hour. */
static void begin_stream(tpoold_request_t *request)
{
    tpoold_print(request, "first");
    tpoold_continue(request, fail_step, NULL,
                    tpoold_param(request, "fail") ? 0 : 3600 * TPOOLD_SECOND);
}

/* It is not, which is how a batch comes to hold a thread. */
static void claims_to_be_quick(tpoold_request_t *request)
{
    pass_gate();
    tpoold_print(request, "through");
}

static int start(tpoold_server_t *server)
{
    const char *path = tpoold_setting(server, "gate");

    if (path != NULL)
        fifo = open(path, O_RDONLY | O_CLOEXEC);
    return 0;
}

static int thread_start(tpoold_server_t *server, void **state)
{
    const char *file = tpoold_setting(server, "stall_thread");

    (void)state;
    while (file != NULL && access(file, F_OK) == 0)
        usleep(2000);
    return 0;
}

static const tpoold_route_t routes[] = {
    {.path = "/count", .handler = count, .flags = TPOOLD_STREAM_BODY, .max_body = TPOOLD_UNLIMITED},
    {.path = "/count/ten", .handler = count, .flags = TPOOLD_STREAM_BODY, .max_body = 10},
    {.path = "/count/gated", .handler = count_after_gate, .flags = TPOOLD_STREAM_BODY},
    {.path = "/states", .handler = states},
    {.path = "/copy", .handler = copy, .flags = TPOOLD_STREAM_BODY},
    {.path = "/forbid", .handler = forbid, .flags = TPOOLD_STREAM_BODY},
    {.path = "/whole", .handler = whole_with_trailers, .max_body = 100},
    {.path = "/frame-in-trailer", .handler = frame_in_trailer},
    {.path = "/until-cancelled", .handler = until_cancelled},
    {.path = "/begin-stream", .handler = begin_stream},
    {.path = "/quick-gate", .handler = claims_to_be_quick, .flags = TPOOLD_QUICK},
    TPOOLD_ROUTES_END,
};

TPOOLD_MODULE(.routes = routes, .start = start, .thread_start = thread_start);
