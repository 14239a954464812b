/* The transport: reads and writes on a connection whose handshake is done. */
#include <openssl/err.h>
#include <stdlib.h>

#include "proto/span.h"
#include "server/net/tls/tls_private.h"

/* Returns 0 if it read nothing, and then tls->input says why. */
static size_t read_record(struct tls_socket *tls, char *data, size_t size)
{
    size_t count;

    if (SSL_read_ex(tls->ssl, data, size, &count)) {
        tls->input = TLS_INPUT_OPEN;
        return count;
    }

    int status = SSL_get_error(tls->ssl, 0);
    if (status == SSL_ERROR_WANT_READ) {
        tls->input = TLS_INPUT_STARVED;
    } else {
        tls->input = status == SSL_ERROR_ZERO_RETURN ? TLS_INPUT_ENDED : TLS_INPUT_FAILED;
        ERR_clear_error();
    }
    return 0;
}

/* An end that was met behind some data counts, as no event will announce it again. */
static bool has_input(const struct socket *socket)
{
    const struct tls_socket *tls = socket->state;

    return tls->input == TLS_INPUT_OPEN ? SSL_has_pending(tls->ssl)
                                        : tls->input != TLS_INPUT_STARVED;
}

static bool is_input_over(const struct tls_socket *tls)
{
    return tls->input == TLS_INPUT_ENDED || tls->input == TLS_INPUT_FAILED;
}

static ssize_t read_tls(struct socket *socket, void *data, size_t size)
{
    struct tls_socket *tls = socket->state;
    size_t total = 0;

    if (tls->ssl == NULL)
        return IO_FAILED;
    if (!socket->readable && !has_input(socket))
        return IO_AGAIN;
    while (total < size && !is_input_over(tls) && (socket->readable || has_input(socket))) {
        size_t count = read_record(tls, (char *)data + total, size - total);

        if (count == 0)
            break;
        total += count;
    }

    /* Reading can make OpenSSL write: an alert, or its answer to a key update. */
    if (tls->bio.batch->size > 0 && tls_bio_flush(&tls->bio) == IO_FAILED)
        tls->input = TLS_INPUT_FAILED;
    if (!tls_memory_follow(tls)) {
        tls_memory_release(tls);
        return IO_FAILED;
    }
    if (total > 0 || tls->input == TLS_INPUT_ENDED)
        return (ssize_t)total;
    return tls->input == TLS_INPUT_FAILED ? IO_FAILED : IO_AGAIN;
}

/* A place in a list of parts. */
struct cursor {
    const struct iovec *next;
    struct span rest; /* of the part before `next` */
};

/* Takes from 1 to `most` bytes that lie together. Some must be left. */
static struct span take_run(struct cursor *cursor, size_t most)
{
    for (; cursor->rest.size == 0; cursor->next++)
        cursor->rest = (struct span){cursor->next->iov_base, cursor->next->iov_len};

    struct span run = {cursor->rest.data, MIN(cursor->rest.size, most)};
    cursor->rest = span_after(cursor->rest, run.size);
    return run;
}

/* Small parts share a record, as each record costs far more than a copy. */
static bool write_record(struct tls_socket *tls, struct cursor *cursor, size_t size)
{
    char *record = tls->context->record;
    struct span run = take_run(cursor, size);
    size_t written;

    if (run.size == size)
        return SSL_write_ex(tls->ssl, run.data, size, &written);

    memcpy(record, run.data, run.size);
    for (size_t filled = run.size; filled < size; filled += run.size) {
        run = take_run(cursor, size - filled);
        memcpy(record + filled, run.data, run.size);
    }
    return SSL_write_ex(tls->ssl, record, size, &written);
}

static int flush_tls(struct socket *socket)
{
    struct tls_socket *tls = socket->state;

    return tls_bio_flush(&tls->bio);
}

static ssize_t write_tls(struct socket *socket, const struct iovec *parts, int count)
{
    struct tls_socket *tls = socket->state;
    struct cursor cursor = {.next = parts};
    int flushed = tls_bio_begin(&tls->bio);
    size_t size = 0;

    if (tls->ssl == NULL)
        return IO_FAILED;
    if (flushed != 0)
        return flushed;
    for (int i = 0; i < count; i++)
        size += parts[i].iov_len;
    size = tls_bio_admit(&tls->bio, size);
    for (size_t done = 0; done < size && !tls->bio.failed; done += TLS_RECORD_BYTES) {
        if (!write_record(tls, &cursor, MIN(size - done, (size_t)TLS_RECORD_BYTES))) {
            tls->bio.failed = true;
            ERR_clear_error();
        }
    }
    return flush_tls(socket) == IO_FAILED ? IO_FAILED : (ssize_t)size;
}

static int finish_tls(struct socket *socket)
{
    struct tls_socket *tls = socket->state;

    if (tls->ssl != NULL && tls->input != TLS_INPUT_FAILED && SSL_is_init_finished(tls->ssl) &&
        SSL_shutdown(tls->ssl) < 0)
        ERR_clear_error();
    return flush_tls(socket);
}

static void release_tls(struct socket *socket)
{
    struct tls_socket *tls = socket->state;

    tls_memory_release(tls);
    tls_bio_clear(&tls->bio);
    free(tls->server_name);
    free(tls->client_subject);
    budget_free(&tls->context->sockets, tls, sizeof(*tls));
    socket->state = NULL;
}

static const struct transport tls_transport = {
    .handshake = tls_handshake,
    .read = read_tls,
    .has_input = has_input,
    .write = write_tls,
    .flush = flush_tls,
    .finish = finish_tls,
    .release = release_tls,
};

static int attach(struct transport_source *source, struct socket *socket, struct budget *budget)
{
    struct tls_context *context = CONTAINER_OF(source, struct tls_context, source);

    if (context->account.whole != budget) {
        TAILQ_INIT(&context->handshakes);
        context->account = (struct budget){.whole = budget, .share = BUDGET_HANDSHAKE};
        context->sockets =
            (struct budget){.whole = budget, .share = BUDGET_CONNECTION, .may_overdraw = true};
    }

    struct tls_socket *tls = budget_alloc(&context->sockets, sizeof(*tls));
    if (tls == NULL)
        return -1;
    *tls = (struct tls_socket){
        .context = context,
        .input = TLS_INPUT_STARVED,
        .bio = {.socket = socket, .batch = &context->batch, .budget = budget},
    };
    socket->transport = &tls_transport;
    socket->state = tls;
    return 0;
}

struct transport_source *tls_source(struct tls_context *context)
{
    context->source.attach = attach;
    return &context->source;
}
