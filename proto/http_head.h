/* The head of an HTTP/1.x request (RFC 9112), parsed as it arrives. Nothing is copied or
 * allocated. Time is linear in the head's size, and the outcome does not depend on how the bytes
 * were split. */
#ifndef PROTO_HTTP_HEAD_H
#define PROTO_HTTP_HEAD_H

#include "proto/span.h"

enum http_result {
    HTTP_MORE,
    HTTP_DONE,
    HTTP_BAD, /* answer with the error, and close */
};

/* Always static. */
struct http_error {
    int status;
    const char *cause; /* one line without its end; it quotes nothing of the request */
};

/* For the parsers: a step returns NULL if its input is good, and leaves by this if not. */
#define HTTP_REFUSE(status, cause)                                \
    do {                                                          \
        static const struct http_error refusal = {status, cause}; \
        return &refusal;                                          \
    } while (0)

/* Offsets count from the first byte given to the parser, so the bytes may move between calls. */
struct http_range {
    uint32_t offset;
    uint32_t size;
};

/* Zeros before each request. The results hold after HTTP_DONE; `method`, `target` and `is_head`
 * are set as soon as the request line has been read, and so often after HTTP_BAD too. */
struct http_head {
    const struct http_error *error; /* after HTTP_BAD */
    uint64_t content_length;        /* at most INT64_MAX; 0 if absent. The caller limits it */
    struct http_range method;
    struct http_range target; /* as sent */
    struct http_range path;   /* not decoded; "*" for OPTIONS *; never empty */
    struct http_range query;  /* without its '?' */
    struct http_range host;   /* with its port: an absolute target's, else Host's; may be empty */
    uint32_t start;           /* of the request line, past any empty lines */
    uint32_t fields;          /* of the first field line */
    uint32_t size;            /* from offset 0 to the body; until then, of the whole lines read */
    uint8_t minor_version;    /* 0 or 1; later ones count as 1 */
    bool chunked;
    bool keep_alive;
    bool expects_continue; /* never on HTTP/1.0 */
    bool is_head;
    bool asks_for_websocket; /* by Upgrade and Connection, whatever the method and version */

    /* The parser's own. */
    uint8_t seen;
    uint32_t scanned;
};

struct http_field {
    struct span name;
    struct span value; /* trimmed */
};

/* Reads on from where it stopped: after HTTP_MORE, call it again with the same bytes and more.
 * Bytes past the head are left alone. A head longer than `max_bytes` is a 414 or a 431. */
enum http_result http_head_parse(struct http_head *head, const char *data, size_t size,
                                 size_t max_bytes);

/* The same rules and results, for a caller that writes the head's text itself from parts that it
 * has checked: names are tokens, and nothing has a control character. It hands over each line once
 * that is written. `size` is that of the text so far, with its CRLF; the spans lie in the text. */
void http_head_take_request_line(struct http_head *head, const char *data, size_t size,
                                 size_t max_bytes);
void http_head_take_field(struct http_head *head, const char *data, struct span name,
                          struct span value);
enum http_result http_head_take_end(struct http_head *head, size_t size, size_t max_bytes);

/* In all that follows, `data` is where the parsed bytes now are. */
static inline struct span http_span(const char *data, struct http_range range)
{
    return (struct span){data + range.offset, range.size};
}

/* The field lines of a finished head, for http_field_next. */
static inline struct span http_head_fields(const struct http_head *head, const char *data)
{
    return span_between(data + head->fields, data + head->size);
}

/* Takes the first field off `lines`. False at an empty line, which it takes too, or at the
 * end. A line with no colon, which no parsed head has, gives a value whose `data` is NULL. */
bool http_field_next(struct span *lines, struct http_field *field);

/* Takes fields off `lines` until one is called `name`, in any case. Call again for a repeat. */
bool http_field_find(struct span *lines, struct span name, struct span *value);

/* The value of the first field called `name`; its `data` is NULL if there is none. */
struct span http_field_first(struct span lines, struct span name);

/* Writes a field's name to `out`, which may be name.data. As in Python, any letter that follows no
 * letter starts a word: X-B3-Traceid, X-1St. */
struct span http_title_case(char *out, struct span name);

/* Of a value such as `text/html; charset="utf-8"`: what comes before the parameters, and the
 * parameter called `name`, in any case. The latter loses its quotes but keeps any backslashes;
 * its `data` is NULL if there is none. */
struct span http_value_base(struct span value);
struct span http_value_parameter(struct span value, struct span name);

/* Takes the next parameter off what follows a value's first semicolon. */
bool http_parameter_next(struct span *rest, struct http_field *parameter);

#endif
