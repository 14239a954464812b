/* The transport: reads and writes on a connection whose handshake is done. */
#include "server/net/tls/tls_stream.h"

#include <openssl/err.h>
#include <stdlib.h>

#include "proto/span.h"

/* Returns 0 if it read nothing, and then tls->input says why. */
static size_t read_record(struct tls_stream *tls, char *data, size_t size)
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
static bool has_input(const struct stream *stream)
{
    const struct tls_stream *tls = stream->state;

    return tls->input == TLS_INPUT_OPEN ? SSL_has_pending(tls->ssl)
                                        : tls->input != TLS_INPUT_STARVED;
}

static bool is_input_over(const struct tls_stream *tls)
{
    return tls->input == TLS_INPUT_ENDED || tls->input == TLS_INPUT_FAILED;
}

static ssize_t read_stream(struct stream *stream, void *data, size_t size)
{
    struct tls_stream *tls = stream->state;
    size_t total = 0;

    while (total < size && !is_input_over(tls) && (stream->readable || has_input(stream))) {
        size_t count = read_record(tls, (char *)data + total, size - total);

        if (count == 0)
            break;
        total += count;
    }

    /* Reading can make OpenSSL write: an alert, or its answer to a key update. */
    if (tls->wire.batch->size > 0 && tls_wire_flush(&tls->wire) == IO_FAILED)
        tls->input = TLS_INPUT_FAILED;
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
static bool write_record(struct tls_stream *tls, struct cursor *cursor, size_t size)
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

static int flush_stream(struct stream *stream)
{
    struct tls_stream *tls = stream->state;

    return tls_wire_flush(&tls->wire);
}

static ssize_t write_stream(struct stream *stream, const struct iovec *parts, int count)
{
    struct tls_stream *tls = stream->state;
    struct cursor cursor = {.next = parts};
    int flushed = flush_stream(stream);
    size_t size = 0;

    if (flushed != 0)
        return flushed;
    for (int i = 0; i < count; i++)
        size += parts[i].iov_len;
    size = tls_wire_admit(&tls->wire, size);
    for (size_t done = 0; done < size && !tls->wire.failed; done += TLS_RECORD_BYTES) {
        if (!write_record(tls, &cursor, MIN(size - done, (size_t)TLS_RECORD_BYTES))) {
            tls->wire.failed = true;
            ERR_clear_error();
        }
    }
    return flush_stream(stream) == IO_FAILED ? IO_FAILED : (ssize_t)size;
}

static void finish_stream(struct stream *stream)
{
    struct tls_stream *tls = stream->state;

    if (tls->input == TLS_INPUT_FAILED || !SSL_is_init_finished(tls->ssl))
        return;
    if (SSL_shutdown(tls->ssl) < 0)
        ERR_clear_error();
    flush_stream(stream);
}

static void free_stream(struct tls_stream *tls)
{
    SSL_free(tls->ssl);
    tls_wire_clear(&tls->wire);
    free(tls->client_subject);
    free(tls);
}

static void release_stream(struct stream *stream)
{
    free_stream(stream->state);
    stream->state = NULL;
}

static const struct transport tls_transport = {
    .handshake = tls_handshake,
    .read = read_stream,
    .has_input = has_input,
    .write = write_stream,
    .flush = flush_stream,
    .finish = finish_stream,
    .release = release_stream,
};

static bool open_session(struct tls_stream *tls)
{
    tls->ssl = SSL_new(tls->context->ssl);

    BIO *bio = tls->ssl != NULL ? BIO_new(tls->context->wire_method) : NULL;
    if (bio == NULL) {
        ERR_clear_error();
        return false;
    }
    BIO_set_data(bio, &tls->wire);
    BIO_set_init(bio, 1);
    SSL_set_bio(tls->ssl, bio, bio);
    SSL_set_accept_state(tls->ssl);
    return true;
}

static int attach(struct transport_source *source, struct stream *stream, struct budget *budget)
{
    struct tls_context *context = CONTAINER_OF(source, struct tls_context, source);
    struct tls_stream *tls = malloc(sizeof(*tls));

    if (tls == NULL)
        return -1;
    *tls = (struct tls_stream){
        .context = context,
        .wire = {.stream = stream, .batch = &context->batch, .budget = budget},
    };
    if (!open_session(tls)) {
        free_stream(tls);
        return -1;
    }
    stream->transport = &tls_transport;
    stream->state = tls;
    return 0;
}

struct transport_source *tls_source(struct tls_context *context)
{
    context->source.attach = attach;
    return &context->source;
}
