/* Cuts a head into lines. Each byte is searched once, and each line judged once it is whole. */
#include "proto/http_head.h"

#include "proto/ascii.h"
#include "proto/http_parse.h"

enum {
    TLS_HANDSHAKE_RECORD = 0x16
};

/* `before` is all that came before the offending byte. */
static const struct http_error *refuse_control(struct span before, char byte)
{
    if (byte == TLS_HANDSHAKE_RECORD && before.size == 0)
        HTTP_REFUSE(400, "a TLS handshake was sent to a plain HTTP port");
    if (byte == '\0' && span_equals(before, SPAN("\r\n\r\n")))
        HTTP_REFUSE(400, HTTP_STRAY_PROXY_CAUSE);
    if (byte == '\0')
        HTTP_REFUSE(400, "the request head contains a NUL");
    if (byte == '\r')
        HTTP_REFUSE(400, "the request head contains a CR without an LF");
    HTTP_REFUSE(400, "the request head contains a control character");
}

static const struct http_error *refuse_size(const struct http_head *head)
{
    if (head->fields == 0)
        HTTP_REFUSE(414, "the request line is over the size limit");
    HTTP_REFUSE(431, "the request head is over the size limit");
}

static enum http_result fail(struct http_head *head, const struct http_error *error)
{
    head->error = error;
    return HTTP_BAD;
}

/* HTTP_DONE gives the next line, and moves head->size past its end. */
static enum http_result next_line(struct http_head *head, struct span input, struct span *line)
{
    size_t stop = head->scanned + ascii_find_control(span_after(input, head->scanned));
    size_t lf = stop < input.size && input.data[stop] == '\r' ? stop + 1 : stop;

    if (lf == input.size) {
        head->scanned = (uint32_t)stop;
        return HTTP_MORE;
    }
    if (input.data[lf] != '\n')
        return fail(head, refuse_control((struct span){input.data, stop}, input.data[stop]));

    *line = span_between(input.data + head->size, input.data + stop);
    head->size = head->scanned = (uint32_t)lf + 1;
    return HTTP_DONE;
}

static enum http_result read_line(struct http_head *head, const char *data, struct span line)
{
    enum http_result result = HTTP_MORE;

    if (head->fields != 0 && line.size > 0) {
        head->error = http_rules_read_field(head, data, line);
    } else if (head->fields != 0) {
        head->error = http_rules_finish(head);
        result = HTTP_DONE;
    } else if (line.size > 0) {
        head->error = http_request_line_read(head, data, line);
        head->fields = head->size;
    } else {
        head->start = head->size; /* RFC 9112, 2.2: empty lines may come first */
    }
    return head->error == NULL ? result : HTTP_BAD;
}

enum http_result http_head_parse(struct http_head *head, const char *data, size_t size,
                                 size_t max_bytes)
{
    size_t limit = max_bytes < UINT32_MAX ? max_bytes : UINT32_MAX;
    struct span input = {data, size < limit ? size : limit};
    struct span line;
    enum http_result result;

    while ((result = next_line(head, input, &line)) == HTTP_DONE) {
        result = read_line(head, data, line);
        if (result != HTTP_MORE)
            return result;
    }
    return result == HTTP_MORE && size >= limit ? fail(head, refuse_size(head)) : result;
}

void http_head_take_request_line(struct http_head *head, const char *data, size_t size,
                                 size_t max_bytes)
{
    if (size > max_bytes || size > UINT32_MAX) {
        head->error = refuse_size(head);
        return;
    }
    head->error = http_request_line_read(head, data, (struct span){data, size - strlen("\r\n")});
    head->fields = (uint32_t)size;
}

enum http_result http_head_take_end(struct http_head *head, size_t size, size_t max_bytes)
{
    if (head->error != NULL)
        return HTTP_BAD;
    if (size > max_bytes || size > UINT32_MAX)
        return fail(head, refuse_size(head));
    head->size = (uint32_t)size;
    head->error = http_rules_finish(head);
    return head->error == NULL ? HTTP_DONE : HTTP_BAD;
}
