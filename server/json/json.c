#include "server/json/json.h"

#include "proto/base64.h"
#include "proto/http_reply.h"
#include "proto/utf8.h"
#include "server/json/json_check.h"

#define DATA_SCHEME SPAN("data:")
#define DATA_ENCODING SPAN(";base64,")
#define BYTE_ORDER_MARK SPAN("\xEF\xBB\xBF")

static void print(void *out, const char *text, size_t size)
{
    /* Most calls are for one mark of punctuation, which should not cost a call to memcpy. */
    if (size == 1)
        buffer_append(out, text, 1);
    else
        buffer_append(out, text, size);
}

void json_begin_untyped(struct json *json, tpoold_request_t *request)
{
    yajl_alloc_funcs allocator = json_memory_start(&json->memory);

    json->request = request;
    json->out = reply_body(request);
    json->generator = yajl_gen_alloc(&allocator);
    yajl_gen_config(json->generator, yajl_gen_print_callback, print, json->out);
    json_open_object(json);
}

void json_begin(struct json *json, tpoold_request_t *request)
{
    reply_set_type(request, JSON_TYPE);
    json_begin_untyped(json, request);
}

void json_end(struct json *json)
{
    json_close_object(json);
    buffer_append(json->out, "\n", 1);
}

void json_open_object(struct json *json)
{
    yajl_gen_map_open(json->generator);
}

void json_close_object(struct json *json)
{
    yajl_gen_map_close(json->generator);
}

void json_open_array(struct json *json)
{
    yajl_gen_array_open(json->generator);
}

void json_close_array(struct json *json)
{
    yajl_gen_array_close(json->generator);
}

void json_null(struct json *json)
{
    yajl_gen_null(json->generator);
}

void json_bool(struct json *json, bool value)
{
    yajl_gen_bool(json->generator, value);
}

/* YAJL writes a "number" as it is given, which serves for any value that is already JSON. */
static void put_verbatim(struct json *json, struct span text)
{
    yajl_gen_number(json->generator, text.data, text.size);
}

void json_utf8(struct json *json, struct span text)
{
    const char *data = text.size > 0 ? text.data : "";
    yajl_gen_string(json->generator, (const unsigned char *)data, text.size);
}

static bool skip_prefix(struct span *text, struct span prefix)
{
    if (!span_starts_with(*text, prefix))
        return false;
    *text = span_after(*text, prefix.size);
    return true;
}

static bool looks_encoded(struct span text, struct span type)
{
    return skip_prefix(&text, DATA_SCHEME) && skip_prefix(&text, type) &&
           skip_prefix(&text, DATA_ENCODING);
}

/* For a string that there is no memory for. The reply is lost, but names and values must stay in
 * step: YAJL writes nothing for one that is out of turn, and json_document counts on its bytes. */
static void put_stand_in(struct json *json)
{
    json_utf8(json, SPAN(""));
}

static void put_data_url(struct json *json, struct span bytes, struct span type)
{
    size_t prefix_size = DATA_SCHEME.size + type.size + DATA_ENCODING.size;
    char *url = request_alloc(json->request, prefix_size + base64_encoded_size(bytes.size));
    if (url == NULL) {
        put_stand_in(json);
        return;
    }

    char *end = http_put(http_put(http_put(url, DATA_SCHEME), type), DATA_ENCODING);
    json_utf8(json, span_between(url, base64_encode(end, bytes)));
}

void json_typed_bytes(struct json *json, struct span bytes, struct span type)
{
    if (utf8_is_valid(bytes) && !looks_encoded(bytes, type))
        json_utf8(json, bytes);
    else
        put_data_url(json, bytes, type);
}

void json_text_member(struct json *json, const char *name, const char *text)
{
    json_name(json, name);
    if (text != NULL)
        json_bytes(json, span_of(text));
    else
        json_null(json);
}

void json_number_member(struct json *json, const char *name, uint64_t number)
{
    char digits[HTTP_NUMBER_MAX];

    json_name(json, name);
    put_verbatim(json, span_between(digits, http_put_number(digits, number)));
}

static size_t count_non_ascii(struct span bytes)
{
    size_t count = 0;
    for (size_t i = 0; i < bytes.size; i++)
        count += (unsigned char)bytes.data[i] >> 7;
    return count;
}

static struct span latin1_to_utf8(char *out, struct span bytes)
{
    char *end = out;

    for (size_t i = 0; i < bytes.size; i++) {
        unsigned char byte = (unsigned char)bytes.data[i];
        if (byte >= 0x80)
            *end++ = (char)(0xC0 | byte >> 6);
        *end++ = (char)(byte >= 0x80 ? byte & 0xBF : byte);
    }
    return span_between(out, end);
}

void json_latin1(struct json *json, struct span bytes)
{
    size_t more = count_non_ascii(bytes);
    if (more == 0) {
        json_utf8(json, bytes);
        return;
    }

    char *text = request_alloc(json->request, bytes.size + more);
    if (text != NULL)
        json_utf8(json, latin1_to_utf8(text, bytes));
    else
        put_stand_in(json);
}

static bool is_space(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

static struct span trim_document(struct span text)
{
    skip_prefix(&text, BYTE_ORDER_MARK);
    while (text.size > 0 && is_space(text.data[0]))
        text = span_after(text, 1);
    while (text.size > 0 && is_space(text.data[text.size - 1]))
        text.size--;
    return text;
}

void json_document(struct json *json, struct span text)
{
    struct buffer *out = json->out;

    /* Checked where it lands in the reply, as there it can be given the LF that the check needs. */
    text = trim_document(text);
    put_verbatim(json, text);
    buffer_append(out, "\n", 1);
    if (out->failed)
        return;

    out->size--;
    if (!json_check((struct span){out->data + out->size - text.size, text.size + 1})) {
        out->size -= text.size;
        buffer_append_text(out, "null");
    }
}
