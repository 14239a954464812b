#include "proto/websocket.h"

#include "proto/utf8.h"

enum {
    /* In a head's first byte. */
    FINAL = 0x80,
    RESERVED = 0x70,
    OPCODE = 0x0f,

    /* In its second. */
    MASKED = 0x80,
    LENGTH = 0x7f,
    LENGTH_16 = 126,
    LENGTH_64 = 127,

    MASK_BYTES = 4,
};

#define FAIL(code, reason)                                          \
    do {                                                            \
        static const struct websocket_close close = {code, reason}; \
        return &close;                                              \
    } while (0)

static uint64_t read_number(const char *bytes, size_t count)
{
    uint64_t number = 0;

    for (size_t i = 0; i < count; i++)
        number = number << 8 | (uint8_t)bytes[i];
    return number;
}

static char *put_number(char *out, uint64_t number, size_t count)
{
    for (size_t i = count; i > 0; i--, number >>= 8)
        out[i - 1] = (char)(number & 0xff);
    return out + count;
}

/* How many bytes follow a head's second, to give this size in the shortest way. */
static size_t length_bytes_for(uint64_t size)
{
    if (size < LENGTH_16)
        return 0;
    return size <= UINT16_MAX ? 2 : 8;
}

/* How many do follow it. */
static size_t length_bytes_after(uint8_t second)
{
    return (second & LENGTH) == LENGTH_64 ? 8 : length_bytes_for(second & LENGTH);
}

static uint64_t read_length(const char *head)
{
    size_t length_bytes = length_bytes_after((uint8_t)head[1]);

    return length_bytes > 0 ? read_number(head + 2, length_bytes) : (uint8_t)head[1] & LENGTH;
}

static const struct websocket_close *check_start(const struct websocket_reader *reader,
                                                 uint8_t first, uint8_t second)
{
    unsigned opcode = first & OPCODE;

    if (first & RESERVED)
        FAIL(WEBSOCKET_PROTOCOL_ERROR, "a frame has a reserved bit set");
    if (opcode > WEBSOCKET_PONG || (opcode > WEBSOCKET_BINARY && opcode < WEBSOCKET_CLOSE))
        FAIL(WEBSOCKET_PROTOCOL_ERROR, "a frame has an unknown opcode");
    if (!(second & MASKED))
        FAIL(WEBSOCKET_PROTOCOL_ERROR, "a frame is not masked");
    if (opcode >= WEBSOCKET_CLOSE) {
        if (!(first & FINAL) || (second & LENGTH) > WEBSOCKET_CONTROL_MAX)
            FAIL(WEBSOCKET_PROTOCOL_ERROR, "a control frame is fragmented, or over 125 bytes");
    } else if (opcode == WEBSOCKET_CONTINUATION && !reader->is_in_message) {
        FAIL(WEBSOCKET_PROTOCOL_ERROR, "a frame continues no message");
    } else if (opcode != WEBSOCKET_CONTINUATION && reader->is_in_message) {
        FAIL(WEBSOCKET_PROTOCOL_ERROR, "a message begins before the last has ended");
    }
    return NULL;
}

const struct websocket_close *websocket_read_head(const struct websocket_reader *reader,
                                                  struct span input, uint64_t max_message_size,
                                                  struct websocket_frame *frame)
{
    frame->head_size = 0;
    if (input.size < 2)
        return NULL;

    uint8_t first = (uint8_t)input.data[0];
    uint8_t second = (uint8_t)input.data[1];
    const struct websocket_close *failure = check_start(reader, first, second);
    size_t length_bytes = length_bytes_after(second);
    if (failure != NULL || input.size < 2 + length_bytes + MASK_BYTES)
        return failure;

    uint64_t size = read_length(input.data);
    if (size > INT64_MAX || length_bytes != length_bytes_for(size))
        FAIL(WEBSOCKET_PROTOCOL_ERROR,
             "a frame's length is not in its shortest form, or overflows");

    frame->opcode = first & OPCODE;
    if (!websocket_is_control(frame) && size > max_message_size - reader->message_size)
        FAIL(WEBSOCKET_TOO_BIG, "a message is larger than --max-body, or than its route takes");
    frame->is_final = (first & FINAL) != 0;
    frame->head_size = (uint8_t)(2 + length_bytes + MASK_BYTES);
    frame->size = size;
    memcpy(frame->mask, input.data + 2 + length_bytes, MASK_BYTES);
    return NULL;
}

static void unmask(char *out, struct span masked, const char mask[MASK_BYTES])
{
    uint32_t block __attribute__((vector_size(16)));
    uint32_t word;
    size_t done = 0;

    memcpy(&word, mask, sizeof(word));
#pragma GCC unroll 4
    for (size_t left = masked.size / sizeof(block); left > 0; left--) {
        memcpy(&block, masked.data + done, sizeof(block));
        block ^= word;
        memcpy(out + done, &block, sizeof(block));
        done += sizeof(block);
    }
    for (; done < masked.size; done++)
        out[done] = (char)(masked.data[done] ^ mask[done % MASK_BYTES]);
}

static void turn_mask(char mask[MASK_BYTES], size_t count)
{
    char twice[2 * MASK_BYTES];

    memcpy(twice, mask, MASK_BYTES);
    memcpy(twice + MASK_BYTES, mask, MASK_BYTES);
    memcpy(mask, twice + count % MASK_BYTES, MASK_BYTES);
}

void websocket_begin_frame(struct websocket_reader *reader, const struct websocket_frame *frame)
{
    if (frame->opcode != WEBSOCKET_CONTINUATION)
        reader->is_text = frame->opcode == WEBSOCKET_TEXT;
    reader->is_in_message = true;
    reader->is_final = frame->is_final;
    reader->frame_left = frame->size;
    reader->message_size += frame->size;
    memcpy(reader->mask, frame->mask, MASK_BYTES);
}

/* Keeps what is left after the valid characters, if it is short enough to be the start of one. */
static bool check_characters(struct websocket_reader *reader, struct span text)
{
    struct span rest = span_after(text, utf8_valid_size(text));

    if (rest.size >= UTF8_CHAR_MAX)
        return false;
    if (rest.size > 0)
        memcpy(reader->unchecked, rest.data, rest.size);
    reader->unchecked_size = (uint8_t)rest.size;
    return true;
}

static bool check_text(struct websocket_reader *reader, struct span text)
{
    for (; reader->unchecked_size > 0 && text.size > 0; text = span_after(text, 1)) {
        char joined[UTF8_CHAR_MAX];

        memcpy(joined, reader->unchecked, sizeof(reader->unchecked));
        joined[reader->unchecked_size] = text.data[0];
        if (!check_characters(reader, (struct span){joined, reader->unchecked_size + 1U}))
            return false;
    }
    return text.size == 0 || check_characters(reader, text);
}

const struct websocket_close *websocket_read_payload(struct websocket_reader *reader, char *out,
                                                     struct span masked)
{
    unmask(out, masked, reader->mask);
    reader->frame_left -= masked.size;
    if (reader->frame_left > 0) {
        turn_mask(reader->mask, masked.size);
    } else if (reader->is_final) {
        reader->is_in_message = false;
        reader->message_size = 0;
    }

    if (reader->is_text && (!check_text(reader, (struct span){out, masked.size}) ||
                            (!reader->is_in_message && reader->unchecked_size > 0)))
        FAIL(WEBSOCKET_BAD_DATA, "a text message is not UTF-8");
    return NULL;
}

void websocket_read_control(const struct websocket_frame *frame, char *out, const char *masked)
{
    unmask(out, (struct span){masked, frame->size}, frame->mask);
}

/* RFC 6455, 7.4, and IANA's registry. */
bool websocket_is_close_code(unsigned code)
{
    return (code >= 1000 && code <= 1003) || (code >= 1007 && code <= 1014) ||
           (code >= 3000 && code <= 4999);
}

const struct websocket_close *websocket_read_close(struct span payload, unsigned *code)
{
    *code = WEBSOCKET_NO_CODE;
    if (payload.size == 0)
        return NULL;

    if (payload.size >= 2)
        *code = (unsigned)read_number(payload.data, 2);
    if (!websocket_is_close_code(*code))
        FAIL(WEBSOCKET_PROTOCOL_ERROR, "a Close frame has no valid code");
    if (!utf8_is_valid(span_after(payload, 2)))
        FAIL(WEBSOCKET_BAD_DATA, "a Close frame's reason is not UTF-8");
    return NULL;
}

char *websocket_put_head(char *out, enum websocket_opcode opcode, uint64_t size)
{
    size_t length_bytes = length_bytes_for(size);

    *out++ = (char)(FINAL | opcode);
    if (length_bytes == 0)
        return put_number(out, size, 1);
    *out++ = length_bytes == 2 ? LENGTH_16 : LENGTH_64;
    return put_number(out, size, length_bytes);
}

char *websocket_put_close(char *out, struct websocket_close close)
{
    if (close.code == WEBSOCKET_NO_CODE)
        return websocket_put_head(out, WEBSOCKET_CLOSE, 0);

    struct span reason = span_of(close.reason);
    if (reason.size > WEBSOCKET_REASON_MAX)
        reason.size = utf8_valid_size((struct span){reason.data, WEBSOCKET_REASON_MAX});
    out = put_number(websocket_put_head(out, WEBSOCKET_CLOSE, 2 + reason.size), close.code, 2);
    memcpy(out, reason.data, reason.size);
    return out + reason.size;
}

size_t websocket_count_messages(struct span frames, size_t size, size_t *at)
{
    size_t count = 0;

    while (*at < frames.size) {
        const char *head = frames.data + *at;
        uint64_t end = *at + 2 + length_bytes_after((uint8_t)head[1]) + read_length(head);

        if (end > size)
            break;
        count += (head[0] & OPCODE) < WEBSOCKET_CLOSE;
        *at = end;
    }
    return count;
}
