#include "server/net/tls/tls_wire.h"

#include <openssl/ssl.h>

#include "server/base/macros.h"

/* Replies never hold more than a batch. Past this, a peer that does not read is provoking alerts.
 */
enum {
    HELD_MAX_BYTES = 2 * TLS_BATCH_BYTES
};

/* Returns how many bytes the socket took. Only a refusal makes the loop watch for room, so a short
 * write is not the end. */
static size_t send_some(struct tls_wire *wire, char *data, size_t size)
{
    size_t sent = 0;
    ssize_t result = 0;

    while (sent < size &&
           (result = socket_write(wire->stream, &(struct iovec){data + sent, size - sent}, 1)) > 0)
        sent += (size_t)result;
    if (result == IO_FAILED)
        wire->failed = true;
    return sent;
}

static void charge_at_most(struct tls_wire *wire, size_t size)
{
    if (wire->charged > size) {
        budget_give(wire->budget, wire->charged - size);
        wire->charged = size;
    }
}

void tls_wire_clear(struct tls_wire *wire)
{
    buffer_free(&wire->held);
    wire->held_sent = 0;
    charge_at_most(wire, 0);
}

size_t tls_wire_admit(struct tls_wire *wire, size_t size)
{
    size = MIN(size, (size_t)TLS_BATCH_RECORDS * TLS_RECORD_BYTES);
    if (size <= TLS_RECORD_BYTES)
        return size;
    if (!budget_take(wire->budget, 0, size))
        return TLS_RECORD_BYTES;
    wire->charged = size;
    return size;
}

static void send_held(struct tls_wire *wire)
{
    struct buffer *held = &wire->held;

    wire->held_sent += send_some(wire, held->data + wire->held_sent, held->size - wire->held_sent);
    if (wire->held_sent == held->size)
        tls_wire_clear(wire);
}

static void hold(struct tls_wire *wire, const char *data, size_t size)
{
    size_t total = wire->held.size + size;

    if (total > HELD_MAX_BYTES || !buffer_grow_to(&wire->held, total) ||
        !buffer_append(&wire->held, data, size))
        wire->failed = true;
}

static void send_batch(struct tls_wire *wire)
{
    struct tls_batch *batch = wire->batch;
    size_t sent = wire->held.size == 0 ? send_some(wire, batch->data, batch->size) : 0;

    if (sent < batch->size && !wire->failed)
        hold(wire, batch->data + sent, batch->size - sent);
}

int tls_wire_flush(struct tls_wire *wire)
{
    if (wire->held.size > 0 && !wire->failed)
        send_held(wire);
    if (wire->batch->size > 0 && !wire->failed)
        send_batch(wire);
    wire->batch->size = 0;
    charge_at_most(wire, wire->held.size);
    if (wire->failed)
        return IO_FAILED;
    return wire->held.size > 0 ? IO_AGAIN : 0;
}

static int write_bio(BIO *bio, const char *data, size_t size, size_t *written)
{
    struct tls_wire *wire = BIO_get_data(bio);
    struct tls_batch *batch = wire->batch;

    if (batch->size == sizeof(batch->data) && tls_wire_flush(wire) == IO_FAILED)
        return 0;
    *written = MIN(size, sizeof(batch->data) - batch->size);
    memcpy(batch->data + batch->size, data, *written);
    batch->size += *written;
    return 1;
}

/* OpenSSL knows only a few methods, and only after five bytes. An SSL 2 hello sets the top bit,
 * and is left to OpenSSL to refuse. */
static void judge_first_byte(struct tls_wire *wire, unsigned char byte)
{
    wire->started = true;
    wire->is_plain = byte != SSL3_RT_HANDSHAKE && byte < 0x80;
}

static int read_bio(BIO *bio, char *data, size_t size, size_t *count)
{
    struct tls_wire *wire = BIO_get_data(bio);
    ssize_t result = socket_read(wire->stream, data, size);

    BIO_clear_retry_flags(bio);
    if (result == IO_AGAIN)
        BIO_set_retry_read(bio);
    else if (result == IO_FAILED)
        wire->failed = true;
    else if (result == 0)
        wire->ended = true;
    else if (!wire->started)
        judge_first_byte(wire, (unsigned char)data[0]);
    *count = result > 0 && !wire->is_plain ? (size_t)result : 0;
    return *count > 0;
}

static long control_bio(BIO *bio, int command, long number, void *pointer)
{
    const struct tls_wire *wire = BIO_get_data(bio);

    (void)number;
    (void)pointer;
    return command == BIO_CTRL_FLUSH || (command == BIO_CTRL_EOF && wire->ended);
}

BIO_METHOD *tls_wire_method_new(void)
{
    BIO_METHOD *method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "tpoold stream");

    if (method != NULL) {
        BIO_meth_set_write_ex(method, write_bio);
        BIO_meth_set_read_ex(method, read_bio);
        BIO_meth_set_ctrl(method, control_bio);
    }
    return method;
}
