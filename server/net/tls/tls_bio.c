#include "server/net/tls/tls_bio.h"

#include <openssl/ssl.h>
#include <string.h>

#include "server/base/macros.h"

/* Replies never hold more than a batch. Past this, a peer that does not read is making OpenSSL
 * write alerts. */
enum {
    HELD_MAX_BYTES = 2 * TLS_BATCH_BYTES
};

/* Returns how many bytes the socket took. Only a refusal makes the loop watch for room, so a short
 * write is not the end. */
static size_t send_some(struct tls_bio *bio, char *data, size_t size)
{
    size_t sent = 0;
    ssize_t result = 0;

    while (sent < size &&
           (result = socket_write(bio->socket, &(struct iovec){data + sent, size - sent}, 1)) > 0)
        sent += (size_t)result;
    if (result == IO_FAILED)
        bio->failed = true;
    return sent;
}

/* What OpenSSL has written cannot be refused, short of ending the connection. */
static void charge_held(struct tls_bio *bio)
{
    size_t size = bio->held.capacity;

    if (size < bio->charged) {
        budget_give(bio->budget, bio->charged - size);
    } else if (size > bio->charged && budget_is_exhausted(bio->budget)) {
        buffer_free(&bio->held);
        budget_give(bio->budget, bio->charged);
        size = 0;
        bio->failed = true;
    } else if (size > bio->charged) {
        budget_overdraw(bio->budget, size - bio->charged);
    }
    bio->charged = size;
}

void tls_bio_clear(struct tls_bio *bio)
{
    buffer_free(&bio->held);
    bio->held_sent = 0;
    charge_held(bio);
}

size_t tls_bio_admit(struct tls_bio *bio, size_t size)
{
    size = MIN(size, (size_t)TLS_BATCH_RECORDS * TLS_RECORD_BYTES);
    if (size <= TLS_RECORD_BYTES)
        return size;
    if (!budget_take(bio->budget, 0, size))
        return TLS_RECORD_BYTES;
    bio->charged = size;
    return size;
}

static void send_held(struct tls_bio *bio)
{
    struct buffer *held = &bio->held;

    bio->held_sent += send_some(bio, held->data + bio->held_sent, held->size - bio->held_sent);
    if (bio->held_sent == held->size)
        tls_bio_clear(bio);
}

static void hold(struct tls_bio *bio, const char *data, size_t size)
{
    size_t total = bio->held.size + size;

    if (total > HELD_MAX_BYTES || !buffer_grow_to(&bio->held, total) ||
        !buffer_append(&bio->held, data, size))
        bio->failed = true;
}

static void send_batch(struct tls_bio *bio)
{
    struct tls_batch *batch = bio->batch;
    size_t sent = bio->held.size == 0 ? send_some(bio, batch->data, batch->size) : 0;

    if (sent < batch->size && !bio->failed)
        hold(bio, batch->data + sent, batch->size - sent);
}

int tls_bio_flush(struct tls_bio *bio)
{
    bio->is_put_off = false;
    if (bio->held.size > 0 && !bio->failed)
        send_held(bio);
    if (bio->batch->size > 0 && !bio->failed)
        send_batch(bio);
    bio->batch->size = 0;
    charge_held(bio);
    if (bio->failed)
        return IO_FAILED;
    return bio->held.size > 0 ? IO_AGAIN : 0;
}

int tls_bio_put_off(struct tls_bio *bio)
{
    if (bio->batch->size > 0 && !bio->failed)
        hold(bio, bio->batch->data, bio->batch->size);
    bio->batch->size = 0;
    charge_held(bio);
    bio->is_put_off = bio->held.size > 0;
    return bio->failed ? IO_FAILED : 0;
}

int tls_bio_begin(struct tls_bio *bio)
{
    if (!bio->is_put_off || bio->failed)
        return tls_bio_flush(bio);
    memcpy(bio->batch->data, bio->held.data, bio->held.size);
    bio->batch->size = bio->held.size;
    tls_bio_clear(bio);
    return 0;
}

static int write_bio(BIO *handle, const char *data, size_t size, size_t *written)
{
    struct tls_bio *bio = BIO_get_data(handle);
    struct tls_batch *batch = bio->batch;

    if (batch->size == sizeof(batch->data) && tls_bio_flush(bio) == IO_FAILED)
        return 0;
    *written = MIN(size, sizeof(batch->data) - batch->size);
    memcpy(batch->data + batch->size, data, *written);
    batch->size += *written;
    bio->passed_bytes += *written;
    return 1;
}

/* OpenSSL knows only a few methods, and only after five bytes. An SSL 2 hello sets the top bit,
 * and is left to OpenSSL to refuse. */
static void judge_first_byte(struct tls_bio *bio, unsigned char byte)
{
    bio->started = true;
    bio->is_plain = byte != SSL3_RT_HANDSHAKE && byte < 0x80;
}

static int read_bio(BIO *handle, char *data, size_t size, size_t *count)
{
    struct tls_bio *bio = BIO_get_data(handle);
    ssize_t result = socket_read(bio->socket, data, size);

    BIO_clear_retry_flags(handle);
    if (result == IO_AGAIN)
        BIO_set_retry_read(handle);
    else if (result == IO_FAILED)
        bio->failed = true;
    else if (result == 0)
        bio->ended = true;
    else if (!bio->started)
        judge_first_byte(bio, (unsigned char)data[0]);
    *count = result > 0 && !bio->is_plain ? (size_t)result : 0;
    bio->passed_bytes += *count;
    return *count > 0;
}

static long control_bio(BIO *handle, int command, long number, void *pointer)
{
    const struct tls_bio *bio = BIO_get_data(handle);

    (void)number;
    (void)pointer;
    return command == BIO_CTRL_FLUSH || (command == BIO_CTRL_EOF && bio->ended);
}

BIO_METHOD *tls_bio_method_new(void)
{
    BIO_METHOD *method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "tpoold socket");

    if (method != NULL) {
        BIO_meth_set_write_ex(method, write_bio);
        BIO_meth_set_read_ex(method, read_bio);
        BIO_meth_set_ctrl(method, control_bio);
    }
    return method;
}
