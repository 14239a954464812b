#include "proto/websocket.h"
#include "tests/unit/span_check.h"

#define LIMIT 70000

/* A mask that changes nothing, so that the payloads below can be read. */
#define PLAIN "\0\0\0\0"

struct outcome {
    unsigned code; /* of the failure; 0 if there was none */
    size_t messages;
    size_t size;
    char bytes[64]; /* of all the messages */
};

/* Reads data frames, with at most `step` bytes of a payload at a time. */
static struct outcome read_all(struct span input, size_t step)
{
    struct websocket_reader reader = {0};
    struct outcome outcome = {0};
    const struct websocket_close *fault = NULL;

    while (input.size > 0 && fault == NULL) {
        if (reader.frame_left == 0) {
            struct websocket_frame frame;
            fault = websocket_read_head(&reader, input, LIMIT, &frame);
            if (frame.head_size == 0)
                break;
            websocket_begin_frame(&reader, &frame);
            input = span_after(input, frame.head_size);
        }

        size_t size = reader.frame_left < step ? reader.frame_left : step;
        fault = websocket_read_payload(&reader, outcome.bytes + outcome.size,
                                       (struct span){input.data, size});
        input = span_after(input, size);
        outcome.size += size;
        outcome.messages += fault == NULL && !reader.is_in_message;
    }
    outcome.code = fault != NULL ? fault->code : 0;
    return outcome;
}

START_TEST(the_rfcs_masked_hello_is_read_in_any_steps)
{
    struct outcome outcome = read_all(SPAN("\x81\x85\x37\xfa\x21\x3d\x7f\x9f\x4d\x51\x58"), _i);

    ck_assert_uint_eq(outcome.messages, 1);
    ck_assert(span_equals((struct span){outcome.bytes, outcome.size}, SPAN("Hello")));
}
END_TEST

START_TEST(the_mask_turns_across_blocks_and_steps)
{
    char input[6 + 50] = "\x82\xb2\1\2\3\4";
    struct outcome outcome = read_all((struct span){input, sizeof(input)}, _i);

    ck_assert_uint_eq(outcome.size, 50);
    for (size_t i = 0; i < outcome.size; i++)
        ck_assert_int_eq(outcome.bytes[i], i % 4 + 1);
}
END_TEST

static const struct {
    struct span input;
    unsigned code;
    size_t messages;
} streams[] = {
    {SPAN_INIT("\x01\x81" PLAIN "\xf0\x00\x82" PLAIN "\x90\x80\x80\x81" PLAIN "\x80"), 0, 1},
    {SPAN_INIT("\x01\x81" PLAIN "\xe2\x80\x80" PLAIN), 1007, 0},
    {SPAN_INIT("\x01\x81" PLAIN "\xed\x80\x82" PLAIN "\xa0\x80"), 1007, 0},
    {SPAN_INIT("\x01\x84" PLAIN "\xff..."), 1007, 0},
    {SPAN_INIT("\x82\x81" PLAIN "\xff\x81\x80" PLAIN), 0, 2},
    {SPAN_INIT("\x81\x80" PLAIN "\x80\x80"), 1002, 1},
    {SPAN_INIT("\x01\x80" PLAIN "\x81\x80"), 1002, 0},
    {SPAN_INIT("\x81\x00"), 1002, 0},
    {SPAN_INIT("\xc1\x80"), 1002, 0},
    {SPAN_INIT("\x83\x80"), 1002, 0},
    {SPAN_INIT("\x8b\x80"), 1002, 0},
    {SPAN_INIT("\x09\x80"), 1002, 0},
    {SPAN_INIT("\x89\xfe"), 1002, 0},
    {SPAN_INIT("\x82\xfe\x00\x7d" PLAIN), 1002, 0},
    {SPAN_INIT("\x82\xff\0\0\0\0\0\0\xff\xff" PLAIN), 1002, 0},
    {SPAN_INIT("\x82\xff\x80\0\0\0\0\0\0\0" PLAIN), 1002, 0},
    {SPAN_INIT("\x82\xff\0\0\0\0\0\x01\x11\x71" PLAIN), 1009, 0},
    {SPAN_INIT("\x02\x81" PLAIN "x\x80\xff\0\0\0\0\0\x01\x11\x70" PLAIN), 1009, 0},
};

START_TEST(a_stream_has_one_outcome_in_any_steps)
{
    for (size_t step = 1; step <= 5; step++) {
        struct outcome outcome = read_all(streams[_i].input, step);
        ck_assert_uint_eq(outcome.code, streams[_i].code);
        ck_assert_uint_eq(outcome.messages, streams[_i].messages);
    }
}
END_TEST

static const struct {
    uint64_t size;
    struct span head;
} lengths[] = {
    {0, SPAN_INIT("\x82\x00")},
    {125, SPAN_INIT("\x82\x7d")},
    {126, SPAN_INIT("\x82\x7e\x00\x7e")},
    {65535, SPAN_INIT("\x82\x7e\xff\xff")},
    {65536, SPAN_INIT("\x82\x7f\0\0\0\0\0\x01\0\0")},
    {LIMIT, SPAN_INIT("\x82\x7f\0\0\0\0\0\x01\x11\x70")},
};

START_TEST(a_length_is_written_in_its_shortest_form_and_read_only_when_whole)
{
    char head[WEBSOCKET_HEAD_MAX] = "";
    struct websocket_reader reader = {0};
    struct websocket_frame frame;
    char *end = websocket_put_head(head, WEBSOCKET_BINARY, lengths[_i].size);
    size_t whole = lengths[_i].head.size + 4;

    ck_assert(span_equals(span_between(head, end), lengths[_i].head));
    head[1] = (char)(head[1] | 0x80);
    for (size_t size = 0; size <= whole; size++) {
        ck_assert_ptr_null(websocket_read_head(&reader, (struct span){head, size}, LIMIT, &frame));
        ck_assert_uint_eq(frame.head_size, size == whole ? whole : 0);
    }
    ck_assert_uint_eq(frame.size, lengths[_i].size);
}
END_TEST

START_TEST(a_written_message_counts_once_its_last_byte_is_sent)
{
    char frames[3 * WEBSOCKET_HEAD_MAX] = "";
    char *last = websocket_put_head(frames, WEBSOCKET_TEXT, 0);
    last = websocket_put_head(last, WEBSOCKET_CLOSE, 0);
    struct span heads =
        span_between(frames, websocket_put_head(last, WEBSOCKET_BINARY, lengths[_i].size));
    size_t whole = heads.size + lengths[_i].size;
    size_t at = 0;

    ck_assert_uint_eq(websocket_count_messages(heads, 1, &at), 0);
    ck_assert_uint_eq(websocket_count_messages(heads, whole - 1, &at), 1);
    ck_assert_uint_eq(websocket_count_messages(heads, whole, &at), 1);
    ck_assert_uint_eq(at, whole);
}
END_TEST

START_TEST(a_close_has_no_code_or_a_valid_one)
{
    unsigned code = 0;

    ck_assert_ptr_null(websocket_read_close(SPAN(""), &code));
    ck_assert_uint_eq(code, WEBSOCKET_NO_CODE);
    ck_assert_ptr_null(websocket_read_close(SPAN("\x0b\xb8why"), &code));
    ck_assert_uint_eq(code, 3000);
    ck_assert_uint_eq(websocket_read_close(SPAN("\x03"), &code)->code, 1002);
    ck_assert_uint_eq(websocket_read_close(SPAN("\x03\xed"), &code)->code, 1002);
    ck_assert_uint_eq(websocket_read_close(SPAN("\x03\xe8\xff"), &code)->code, 1007);
}
END_TEST

START_TEST(a_long_reason_is_cut_between_characters)
{
    char reason[126] = "";
    char frame[WEBSOCKET_CONTROL_FRAME_MAX];

    memset(reason, 'x', 122);
    memcpy(reason + 122, "\xc3\xa9", 3);
    ck_assert_ptr_eq(websocket_put_close(frame, (struct websocket_close){1001, reason}),
                     frame + 4 + 122);
    ck_assert_mem_eq(frame, "\x88\x7c\x03\xe9x", 5);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("websocket", &tests);

    tcase_add_loop_test(tests, the_rfcs_masked_hello_is_read_in_any_steps, 1, 6);
    tcase_add_loop_test(tests, the_mask_turns_across_blocks_and_steps, 1, 51);
    tcase_add_loop_test(tests, a_stream_has_one_outcome_in_any_steps, 0, COUNT(streams));
    tcase_add_loop_test(tests, a_length_is_written_in_its_shortest_form_and_read_only_when_whole, 0,
                        COUNT(lengths));
    tcase_add_loop_test(tests, a_written_message_counts_once_its_last_byte_is_sent, 0,
                        COUNT(lengths));
    tcase_add_test(tests, a_close_has_no_code_or_a_valid_one);
    tcase_add_test(tests, a_long_reason_is_cut_between_characters);
    return suite;
}
