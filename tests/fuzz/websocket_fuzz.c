/* A stream of frames gives the same messages and the same verdict however its payloads are split.
 * Each byte is unmasked as the RFC says, and a text message is whole only if it is UTF-8. */
#include <stdlib.h>

#include "proto/utf8.h"
#include "proto/websocket.h"
#include "tests/fuzz/fuzz.h"

#define LIMIT 3000

struct reading {
    bool splits;
    struct span input;
    struct websocket_reader reader;
    const struct websocket_close *fault;
    size_t messages;
    size_t size; /* of the message so far */
    char message[LIMIT];
};

static void read_control(struct reading *reading, const struct websocket_frame *frame)
{
    char payload[WEBSOCKET_CONTROL_MAX];
    unsigned code = 0;

    websocket_read_control(frame, payload, reading->input.data);
    if (frame->opcode == WEBSOCKET_CLOSE)
        reading->fault = websocket_read_close((struct span){payload, frame->size}, &code);
}

static void read_data(struct reading *reading, const struct websocket_frame *frame)
{
    struct websocket_reader *reader = &reading->reader;
    char *out = reading->message + reading->size;
    size_t done = 0;

    websocket_begin_frame(reader, frame);
    do {
        size_t size = reading->splits ? fuzz_draw(reader->frame_left + 1) : reader->frame_left;
        reading->fault = websocket_read_payload(reader, out + done,
                                                (struct span){reading->input.data + done, size});
        done += size;
    } while (reader->frame_left > 0 && reading->fault == NULL);
    for (size_t i = 0; i < done; i++)
        assert(out[i] == (char)(reading->input.data[i] ^ frame->mask[i % 4]));

    reading->size += done;
    if (reading->fault != NULL || !reader->is_in_message) {
        bool is_valid = utf8_is_valid((struct span){reading->message, reading->size});
        assert((reading->fault == NULL) == (!reader->is_text || is_valid));
        reading->messages += reading->fault == NULL;
        reading->size = 0;
    }
}

static void read_frames(struct reading *reading)
{
    while (reading->fault == NULL) {
        struct websocket_frame frame;

        reading->fault = websocket_read_head(&reading->reader, reading->input, LIMIT, &frame);
        if (frame.head_size == 0 || frame.size > reading->input.size - frame.head_size)
            return;
        reading->input = span_after(reading->input, frame.head_size);
        if (websocket_is_control(&frame))
            read_control(reading, &frame);
        else
            read_data(reading, &frame);
        reading->input = span_after(reading->input, frame.size);
    }
}

void fuzz_one(struct span input)
{
    struct reading whole = {.input = input};
    struct reading split = {.input = input, .splits = true};

    read_frames(&whole);
    read_frames(&split);
    assert(whole.fault == split.fault && whole.messages == split.messages);
    assert(whole.input.size == split.input.size);
}
