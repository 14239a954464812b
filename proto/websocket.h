/* WebSocket's frames (RFC 6455), as a server reads and writes them, with no extension. Nothing is
 * allocated, and the outcome of reading does not depend on how the bytes were split. */
#ifndef PROTO_WEBSOCKET_H
#define PROTO_WEBSOCKET_H

#include "proto/span.h"

enum {
    WEBSOCKET_HEAD_MAX = 14,
    WEBSOCKET_CONTROL_MAX = 125, /* of a control frame's payload */
    WEBSOCKET_REASON_MAX = WEBSOCKET_CONTROL_MAX - 2,
    WEBSOCKET_CONTROL_FRAME_MAX = WEBSOCKET_HEAD_MAX + WEBSOCKET_CONTROL_MAX,
};

enum websocket_opcode {
    WEBSOCKET_CONTINUATION = 0,
    WEBSOCKET_TEXT = 1,
    WEBSOCKET_BINARY = 2,
    WEBSOCKET_CLOSE = 8, /* this and the next two are control frames */
    WEBSOCKET_PING = 9,
    WEBSOCKET_PONG = 10,
};

enum websocket_code {
    WEBSOCKET_NORMAL = 1000,
    WEBSOCKET_GOING_AWAY = 1001,
    WEBSOCKET_PROTOCOL_ERROR = 1002,
    WEBSOCKET_NO_CODE = 1005, /* stands for a Close frame that has none */
    WEBSOCKET_BAD_DATA = 1007,
    WEBSOCKET_POLICY = 1008,
    WEBSOCKET_TOO_BIG = 1009,
    WEBSOCKET_INTERNAL_ERROR = 1011,
    WEBSOCKET_TRY_LATER = 1013,
};

/* What a Close frame of ours says. */
struct websocket_close {
    unsigned code;
    const char *reason; /* UTF-8 */
};

struct websocket_frame {
    enum websocket_opcode opcode;
    bool is_final;
    uint8_t head_size; /* 0: the head is not all there yet */
    char mask[4];
    uint64_t size; /* of the payload */
};

/* Where a client has got to in its messages. It starts as zeros. */
struct websocket_reader {
    uint64_t frame_left;   /* of the payload of a data frame */
    uint64_t message_size; /* with all of that frame */
    char mask[4];          /* turned, so that the first byte is for the next of the payload */
    char unchecked[3];     /* the end of the text so far, which may start a character */
    uint8_t unchecked_size;
    bool is_in_message;
    bool is_text;
    bool is_final;
};

/* ---- Reading. A result that is not NULL is static, and says why the connection must fail. ---- */

/* Reads the head that `input` starts with, when `frame_left` is 0. */
const struct websocket_close *websocket_read_head(const struct websocket_reader *reader,
                                                  struct span input, uint64_t max_message_size,
                                                  struct websocket_frame *frame);

static inline bool websocket_is_control(const struct websocket_frame *frame)
{
    return frame->opcode >= WEBSOCKET_CLOSE;
}

/* Moves on to the payload of a data frame. Call websocket_read_payload next, even for 0 bytes. */
void websocket_begin_frame(struct websocket_reader *reader, const struct websocket_frame *frame);

/* Unmasks up to `frame_left` bytes into `out`, which may be where they are. The message is whole
 * once `is_in_message` is false. */
const struct websocket_close *websocket_read_payload(struct websocket_reader *reader, char *out,
                                                     struct span masked);

/* Unmasks all of a control frame's payload. */
void websocket_read_control(const struct websocket_frame *frame, char *out, const char *masked);

/* Reads the unmasked payload of a Close frame. */
const struct websocket_close *websocket_read_close(struct span payload, unsigned *code);

/* ---- Writing. Each put returns the end of what it wrote. ---- */

/* Whether a Close frame may carry it. */
bool websocket_is_close_code(unsigned code);

/* The head of a frame that is a whole message, or a control frame. */
char *websocket_put_head(char *out, enum websocket_opcode opcode, uint64_t size);

/* A whole frame. A long reason is cut at the last character that fits. */
char *websocket_put_close(char *out, struct websocket_close close);

/* Moves `*at` past those of the frames so written that end within `size` bytes, and returns how
 * many were messages. `frames` may lack the last one's payload. */
size_t websocket_count_messages(struct span frames, size_t size, size_t *at);

#endif
