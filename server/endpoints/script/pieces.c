/* Sends a body a piece at a time, with a pause before each but the first. */
#include "proto/utf8.h"
#include "server/base/clock.h"
#include "server/config/config.h"
#include "server/endpoints/script/script.h"
#include "server/endpoints/shared/random.h"
#include "server/exchange/exchange.h"

/* Reading a thread's CPU clock is a system call. This much work between readings, a few
 * microseconds, keeps most of the time in user space. */
#define SPINS_PER_READING 2000

/* How long a stream keeps its thread for a piece to be written. Only a slow client needs more. */
#define KEEP_THREAD_NS (100 * NS_PER_MS)

struct stream {
    const struct script *script;
    struct pieces pieces;
    uint64_t sent;
    uint64_t pause_ns; /* the one under way */
    uint64_t due_ns;   /* when it ends */
};

static void burn_for(uint64_t ns)
{
    uint64_t end = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + ns;

    while (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < end) {
        for (volatile int spins = 0; spins < SPINS_PER_READING; spins++)
            continue;
    }
}

void pieces_spend(enum script_manner manner, uint64_t ns)
{
    if (manner == SCRIPT_BURN)
        burn_for(ns);
    else
        clock_sleep_ns(ns);
}

/* ---- Where a piece ends ---- */

/* Takes it off `rest`, and gives it without its LF or CRLF. */
static struct span take_line(struct span *rest)
{
    struct span line = span_cut(rest, '\n');

    if (rest->data == NULL)
        *rest = span_after(line, line.size);
    else if (line.size > 0 && line.data[line.size - 1] == '\r')
        line.size--;
    return line;
}

static void skip_blank_lines(struct span *rest)
{
    for (struct span next = *rest; next.size > 0 && take_line(&next).size == 0;)
        *rest = next;
}

static void skip_event(struct span *rest)
{
    skip_blank_lines(rest);
    while (rest->size > 0 && take_line(rest).size > 0)
        continue;
    skip_blank_lines(rest);
}

/* The run of messages has been checked. */
static void skip_grpc_message(struct span *rest)
{
    struct grpc_framing framing = {0};

    grpc_framing_read(&framing, (struct span){rest->data, GRPC_PREFIX_BYTES}, SIZE_MAX);
    *rest = span_after(*rest, GRPC_PREFIX_BYTES + (size_t)framing.bytes_left);
}

static void write_piece(tpoold_request_t *request, struct pieces *pieces)
{
    const char *start = pieces->rest.data;
    struct span line;

    switch (pieces->kind) {
    case PIECE_WEBSOCKET_MESSAGE:
        line = take_line(&pieces->rest);
        tpoold_send_message(request, utf8_is_valid(line) ? TPOOLD_TEXT : TPOOLD_BINARY, line.data,
                            line.size);
        return;
    case PIECE_LINE:
        take_line(&pieces->rest);
        break;
    case PIECE_EVENT:
        skip_event(&pieces->rest);
        break;
    case PIECE_GRPC_MESSAGE:
        skip_grpc_message(&pieces->rest);
        break;
    }
    reply_borrow(request, span_between(start, pieces->rest.data));
}

/* ---- The steps ---- */

static bool holds_thread(const struct stream *stream)
{
    return stream->script->manner >= SCRIPT_SLEEP;
}

static bool is_spent(const struct stream *stream)
{
    return stream->pieces.rest.size == 0 ||
           (stream->script->is_cut && stream->sent == stream->script->cut_after);
}

static void after_pause(tpoold_request_t *request, void *state);

/* It counts from when the last was due, so that the lateness of steps does not add up. */
static void begin_pause(tpoold_request_t *request, struct stream *stream)
{
    struct pieces *pieces = &stream->pieces;
    uint64_t max_ns = request_config(request)->max_delay_ns;
    uint64_t now_ns = clock_now_ns();

    stream->pause_ns = latency_draw(&stream->script->pause, random_at(pieces->seed, stream->sent),
                                    MIN(pieces->left_ns, max_ns > 0 ? max_ns : INT64_MAX / 2));
    pieces->left_ns -= stream->pause_ns;
    stream->due_ns = MAX(stream->due_ns + stream->pause_ns, now_ns);
    if (holds_thread(stream) && stream->pause_ns > 0)
        request_keep_thread(request, KEEP_THREAD_NS);
    tpoold_continue(request, after_pause, stream,
                    holds_thread(stream) ? 0 : stream->due_ns - now_ns);
}

static void send_next(tpoold_request_t *request, struct stream *stream)
{
    if (!is_spent(stream)) {
        write_piece(request, &stream->pieces);
        stream->sent++;
    }
    if (!is_spent(stream) || stream->script->is_cut)
        begin_pause(request, stream);
    else if (stream->pieces.kind == PIECE_GRPC_MESSAGE)
        grpc_finish(request, GRPC_OK, NULL);
}

/* A cut comes when the next piece would have. */
static void after_pause(tpoold_request_t *request, void *state)
{
    struct stream *stream = state;

    request_keep_thread(request, 0);
    if (tpoold_cancelled(request))
        return;
    if (stream->script->manner == SCRIPT_BURN)
        burn_for(stream->pause_ns);
    else if (holds_thread(stream))
        clock_sleep_ns(stream->due_ns - MIN(stream->due_ns, clock_now_ns()));

    if (!is_spent(stream))
        send_next(request, stream);
    else
        reply_fault(request,
                    stream->pieces.kind == PIECE_WEBSOCKET_MESSAGE ? REPLY_DROP : REPLY_CUT);
}

void pieces_send(tpoold_request_t *request, const struct script *script, struct pieces pieces)
{
    struct stream *stream = request_alloc(request, sizeof(*stream));
    if (stream == NULL)
        return;

    *stream = (struct stream){script, pieces, .due_ns = clock_now_ns()};
    send_next(request, stream);
}
