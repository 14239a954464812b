/* Unlike a head, chunk framing must end its lines with CRLF: parsers disagree about anything
 * else, and that lets a request be smuggled past a proxy. */
#include "proto/http_chunked.h"

#include "proto/ascii.h"

/* Each is named for what comes next. */
enum state {
    FIRST_DIGIT,
    DIGIT,
    SEMICOLON,
    EXTENSION,
    SIZE_LF,
    DATA,
    DATA_CR,
    DATA_LF,
    TRAILER,
    TRAILER_NAME,
    TRAILER_VALUE,
    TRAILER_LF,
    LAST_LF,
    NOTHING,
};

/* Of extensions and leading zeros, what even the smallest chunk may carry. */
enum {
    FREE_EXTRA_BYTES = 32
};

static const struct http_error *enter(struct http_chunked *chunked, enum state state)
{
    chunked->state = (uint8_t)state;
    return NULL;
}

static const struct http_error *read_line_end(struct http_chunked *chunked, bool found,
                                              enum state next)
{
    if (!found)
        HTTP_REFUSE(400, "a chunk, its size or a trailer does not end in CRLF where it should");
    return enter(chunked, next);
}

static const struct http_error *read_semicolon(struct http_chunked *chunked, char byte)
{
    if (byte != ';' && !ascii_is_blank(byte))
        HTTP_REFUSE(400, "a chunk size is not plain hex and CRLF");
    chunked->extra_bytes++;
    return enter(chunked, byte == ';' ? EXTENSION : SEMICOLON);
}

static const struct http_error *read_digit(struct http_chunked *chunked, char byte)
{
    int digit = ascii_hex_value(byte);

    if (digit < 0 && chunked->state == FIRST_DIGIT)
        HTTP_REFUSE(400, "a chunk does not start with its size in hex");
    if (digit < 0)
        return byte == '\r' ? enter(chunked, SIZE_LF) : read_semicolon(chunked, byte);
    if (chunked->chunk_bytes > INT64_MAX / 16)
        HTTP_REFUSE(400, "a chunk size overflows");
    if (chunked->state == DIGIT && chunked->chunk_bytes == 0)
        chunked->extra_bytes++;
    chunked->chunk_bytes = chunked->chunk_bytes * 16 + (uint64_t)digit;
    return enter(chunked, DIGIT);
}

/* An extension, or a trailer's value. */
static const struct http_error *read_text(struct http_chunked *chunked, char byte,
                                          enum state after_cr)
{
    if (ascii_is_control(byte))
        return read_line_end(chunked, byte == '\r', after_cr);
    chunked->extra_bytes++;
    return NULL;
}

static const struct http_error *read_size_lf(struct http_chunked *chunked, char byte,
                                             size_t max_body_bytes)
{
    uint64_t allowance = chunked->chunk_bytes + FREE_EXTRA_BYTES;

    if (chunked->chunk_bytes > max_body_bytes - chunked->body_bytes)
        HTTP_REFUSE(413, "the request body is over the size limit");
    if (chunked->chunk_bytes == 0 || chunked->extra_bytes < allowance)
        chunked->extra_bytes = 0;
    else
        chunked->extra_bytes -= allowance;
    return read_line_end(chunked, byte == '\n', chunked->chunk_bytes > 0 ? DATA : TRAILER);
}

static const struct http_error *read_trailer_name(struct http_chunked *chunked, char byte)
{
    if (chunked->state == TRAILER && ascii_is_control(byte))
        return read_line_end(chunked, byte == '\r', LAST_LF);
    chunked->extra_bytes++;
    if (chunked->state == TRAILER_NAME && byte == ':')
        return enter(chunked, TRAILER_VALUE);
    if (!ascii_is(byte, ASCII_TOKEN))
        HTTP_REFUSE(400, "a trailer does not start with a name and a colon");
    return enter(chunked, TRAILER_NAME);
}

static const struct http_error *read_framing(struct http_chunked *chunked, char byte,
                                             size_t max_body_bytes)
{
    switch (chunked->state) {
    case FIRST_DIGIT:
    case DIGIT:
        return read_digit(chunked, byte);
    case SEMICOLON:
        return read_semicolon(chunked, byte);
    case EXTENSION:
        return read_text(chunked, byte, SIZE_LF);
    case SIZE_LF:
        return read_size_lf(chunked, byte, max_body_bytes);
    case DATA_CR:
        return read_line_end(chunked, byte == '\r', DATA_LF);
    case DATA_LF:
        return read_line_end(chunked, byte == '\n', FIRST_DIGIT);
    case TRAILER:
    case TRAILER_NAME:
        return read_trailer_name(chunked, byte);
    case TRAILER_VALUE:
        return read_text(chunked, byte, TRAILER_LF);
    case TRAILER_LF:
        return read_line_end(chunked, byte == '\n', TRAILER);
    default:
        return read_line_end(chunked, byte == '\n', NOTHING);
    }
}

static void read_data(struct http_chunked *chunked, struct http_chunked_io *io)
{
    size_t size =
        chunked->chunk_bytes < io->input.size ? (size_t)chunked->chunk_bytes : io->input.size;

    if (io->output != NULL) {
        if (io->output != io->input.data)
            memmove(io->output, io->input.data, size);
        io->output += size;
    }
    io->input = span_after(io->input, size);
    chunked->body_bytes += size;
    chunked->chunk_bytes -= size;
    if (chunked->chunk_bytes == 0)
        enter(chunked, DATA_CR);
}

static const struct http_error *refuse_extras(const struct http_chunked *chunked)
{
    if (chunked->state >= TRAILER)
        HTTP_REFUSE(431, "the trailers are over the size limit");
    HTTP_REFUSE(413, "the chunk extensions are over the size limit");
}

static const struct http_error *step(struct http_chunked *chunked, struct http_chunked_io *io)
{
    if (chunked->state == DATA) {
        read_data(chunked, io);
        return NULL;
    }

    bool in_trailers = chunked->state >= TRAILER && chunked->state != LAST_LF;
    const struct http_error *error = read_framing(chunked, io->input.data[0], io->max_body_bytes);
    if (in_trailers && chunked->state != LAST_LF && io->trailers.size++ == 0)
        io->trailers.data = io->input.data;
    io->input = span_after(io->input, 1);
    if (error == NULL && chunked->extra_bytes > io->max_trailer_bytes)
        return refuse_extras(chunked);
    return error;
}

enum http_result http_chunked_decode(struct http_chunked *chunked, struct http_chunked_io *io)
{
    /* Copies stay in registers, where the originals could be changed by any write of output. */
    struct http_chunked now = *chunked;
    struct http_chunked_io left = *io;

    left.trailers = (struct span){NULL, 0};
    while (left.input.size > 0 && now.state != NOTHING && now.error == NULL)
        now.error = step(&now, &left);
    *chunked = now;
    *io = left;
    if (now.error != NULL)
        return HTTP_BAD;
    return now.state == NOTHING ? HTTP_DONE : HTTP_MORE;
}
