/* A template's values, and the request as one of them. */
#include "proto/base64.h"
#include "proto/cookie.h"
#include "proto/http_reply.h"
#include "proto/url.h"
#include "server/stubs/expr/template_private.h"

const struct json_value value_request = {.type = JSON_IS_TRUE, .text = SPAN_INIT("")};

/* Unlike any other empty text, this one counts as an array's. */
static const char no_bytes[1];
static const struct span no_text = {no_bytes, 0};

bool value_has_text(const struct json_value *value)
{
    return !json_is_container(value) ||
           (value->type == JSON_IS_ARRAY && (value->text.size > 0 || value->text.data == no_bytes));
}

struct json_value *value_make(struct effort *effort, enum json_type type, struct span text)
{
    struct json_value *value = effort_alloc(effort, sizeof(*value));
    if (value != NULL)
        *value = (struct json_value){.type = type, .text = text.size > 0 ? text : SPAN("")};
    return value;
}

const struct json_value *value_of_integer(struct effort *effort, int64_t integer)
{
    char digits[1 + HTTP_NUMBER_MAX] = "-";
    char *end = http_put_number(digits + (integer < 0),
                                integer < 0 ? -(uint64_t)integer : (uint64_t)integer);

    return value_make(effort, JSON_IS_NUMBER, effort_copy(effort, span_between(digits, end)));
}

const struct json_value *value_of_truth(bool truth)
{
    static const struct json_value values[] = {
        {.type = JSON_IS_FALSE, .text = SPAN_INIT("false")},
        {.type = JSON_IS_TRUE, .text = SPAN_INIT("true")},
    };
    return &values[truth];
}

struct span value_text(struct effort *effort, const struct json_value *value)
{
    if (value == NULL || value->type == JSON_IS_NULL)
        return SPAN("");
    if (!value_has_text(value))
        return effort_write_json(effort, value,
                                 value->type == JSON_IS_ARRAY ? json_write : json_write_indented);
    return value->text.size > 0 && effort_scan(effort, value->text.size) ? value->text : SPAN("");
}

bool value_is_true(const struct json_value *value)
{
    if (value == NULL)
        return false;
    if (value->type == JSON_IS_NUMBER)
        return json_compare_numbers(value->text, SPAN("0")) != 0;
    return value->type == JSON_IS_TRUE || value->type == JSON_IS_OBJECT || value->count > 0 ||
           (value->type == JSON_IS_STRING && value->text.size > 0);
}

/* ---- The request ---- */

static const struct json_value *find_nocase(struct effort *effort, const struct json_value *object,
                                            struct span name)
{
    if (effort_spend(effort, object->count))
        JSON_EACH (member, object)
            if (span_equals_nocase(member->name, name))
                return member;
    return NULL;
}

static struct effort_list *make_list(struct effort *effort, enum json_type type, struct span text)
{
    struct effort_list *list = effort_alloc(effort, sizeof(*list));
    if (list != NULL)
        *list = (struct effort_list){{.type = type, .text = text.size > 0 ? text : no_text}};
    return list;
}

static void add_string(struct effort *effort, struct effort_list *list, struct span text)
{
    effort_append(
        effort, list,
        &(struct json_value){.type = JSON_IS_STRING, .text = text.size > 0 ? text : SPAN("")});
}

/* Each member of `object` is the `value` of a list of its own. */
static void add_pair(struct effort *effort, struct effort_list *object, struct template_pair pair,
                     bool any_case)
{
    const struct json_value *member = any_case ? find_nocase(effort, &object->value, pair.name)
                                               : effort_member(effort, &object->value, pair.name);
    struct effort_list *values = member != NULL ? CONTAINER_OF(member, struct effort_list, value)
                                                : make_list(effort, JSON_IS_ARRAY, pair.value);
    if (values == NULL)
        return;
    if (member == NULL) {
        values->value.name = pair.name;
        *(object->last != NULL ? &object->last->next : &object->value.first) = &values->value;
        object->last = &values->value;
        object->value.count++;
    }
    add_string(effort, values, pair.value);
}

static struct span decoded(struct effort *effort, struct span text)
{
    if (!url_is_encoded(text))
        return text;

    char *out = effort_alloc(effort, text.size);
    return out != NULL ? (struct span){out, url_decode(out, text, URL_FORM)} : SPAN("");
}

static const struct json_value *make_query(struct effort *effort, struct span url)
{
    struct effort_list *object = make_list(effort, JSON_IS_OBJECT, SPAN(""));
    struct url_pair pair;

    span_cut(&url, '?');
    while (effort->failure == EFFORT_OK && url_next_pair(&url, &pair))
        add_pair(effort, object,
                 (struct template_pair){decoded(effort, pair.name), decoded(effort, pair.value)},
                 false);
    return object != NULL ? &object->value : NULL;
}

static const struct json_value *make_headers(struct effort *effort,
                                             const struct template_request *request)
{
    struct effort_list *object = make_list(effort, JSON_IS_OBJECT, SPAN(""));

    for (size_t i = 0; effort->failure == EFFORT_OK && i < request->header_count; i++)
        add_pair(effort, object, request->headers[i], true);
    return object != NULL ? &object->value : NULL;
}

static const struct json_value *make_cookies(struct effort *effort,
                                             const struct template_request *request)
{
    struct effort_list *object = make_list(effort, JSON_IS_OBJECT, SPAN(""));
    struct cookie cookie;

    for (size_t i = 0; i < request->header_count; i++) {
        struct span rest = request->headers[i].value;

        if (!span_equals_nocase(request->headers[i].name, SPAN("Cookie")))
            continue;
        while (effort->failure == EFFORT_OK && cookie_next(&rest, &cookie)) {
            char *text = effort_alloc(effort, cookie.value.size);
            if (text != NULL)
                add_pair(
                    effort, object,
                    (struct template_pair){cookie.name, {text, cookie_unquote(text, cookie.value)}},
                    false);
        }
    }
    return object != NULL ? &object->value : NULL;
}

static const struct json_value *make_path(struct effort *effort, struct span url)
{
    struct span rest = span_cut(&url, '?');
    struct effort_list *segments = make_list(effort, JSON_IS_ARRAY, rest);
    if (segments == NULL)
        return NULL;

    span_take_prefix(&rest, SPAN("/"));
    while (rest.size > 0 && effort->failure == EFFORT_OK)
        add_string(effort, segments, span_cut(&rest, '/'));
    return &segments->value;
}

/* What stands at {name} in the stub's urlPathTemplate. It ends where the text after it begins. */
static const struct json_value *path_parameter(struct rendering *rendering, struct span name)
{
    struct span pattern = rendering->request->path_template, path = rendering->path->text;

    while (pattern.size > 0 && effort_scan(rendering->effort, path.size)) {
        if (!span_take_prefix(&path, span_cut(&pattern, '{')) || pattern.size == 0)
            return NULL;

        struct span found = span_cut(&pattern, '}'), after = pattern, rest = path;
        struct span value = span_cut(&rest, '/'), suffix = span_cut(&after, '/');

        if (span_contains(suffix, '{')) {
            suffix = span_cut(&suffix, '{');
            const char *end = memmem(value.data, value.size, suffix.data, suffix.size);
            value.size = end != NULL ? (size_t)(end - value.data) : 0;
        } else {
            value.size -= MIN(suffix.size, value.size);
        }
        if (span_equals(found, name))
            return value_make(rendering->effort, JSON_IS_STRING, value);
        path = span_after(path, value.size);
    }
    return NULL;
}

struct span value_join(struct effort *effort, struct span a, struct span b, struct span c)
{
    char *text = effort_alloc(effort, a.size + b.size + c.size);
    return text != NULL ? span_between(text, span_put(span_put(span_put(text, a), b), c))
                        : SPAN("");
}

/* `host`, `port`, `baseUrl`, or else NULL. */
static const struct json_value *
address_member(struct effort *effort, const struct template_request *request, struct span name)
{
    struct span usual = span_equals(request->scheme, SPAN("https")) ? SPAN("443") : SPAN("80");
    struct span host = request->authority, port = usual;
    const char *colon = host.size > 0 ? memrchr(host.data, ':', host.size) : NULL;

    if (colon != NULL && host.data[host.size - 1] != ']') {
        port = span_between(colon + 1, host.data + host.size);
        host = span_between(host.data, colon);
    }
    if (span_equals(name, SPAN("host")))
        return value_make(effort, JSON_IS_STRING, host);
    if (span_equals(name, SPAN("port")))
        return value_make(effort, json_is_number(port) ? JSON_IS_NUMBER : JSON_IS_STRING, port);
    if (!span_equals(name, SPAN("baseUrl")))
        return NULL;
    return value_make(effort, JSON_IS_STRING,
                      value_join(effort, request->scheme, SPAN("://"),
                                 span_equals(port, usual) ? host : request->authority));
}

static const struct json_value *client_address(struct effort *effort, const struct peer *peer)
{
    char *text = peer != NULL ? effort_alloc(effort, INET6_ADDRSTRLEN) : NULL;
    return text != NULL ? value_make(effort, JSON_IS_STRING, span_of(peer_host(peer, text))) : NULL;
}

static const struct json_value *body_as_base64(struct effort *effort, struct span body)
{
    char *text = effort_alloc(effort, base64_encoded_size(body.size));
    return text != NULL
               ? value_make(effort, JSON_IS_STRING, span_between(text, base64_encode(text, body)))
               : NULL;
}

static const struct json_value *request_member(struct rendering *rendering, struct span name)
{
    const struct template_request *request = rendering->request;
    struct effort *effort = rendering->effort;

    if (span_equals(name, SPAN("body")))
        return value_make(effort, JSON_IS_STRING, request->body);
    if (span_equals(name, SPAN("path")) || span_equals(name, SPAN("pathSegments")))
        return rendering->path = rendering->path ?: make_path(effort, request->url);
    if (span_equals(name, SPAN("query")))
        return rendering->query = rendering->query ?: make_query(effort, request->url);
    if (span_equals(name, SPAN("headers")))
        return rendering->headers = rendering->headers ?: make_headers(effort, request);
    if (span_equals(name, SPAN("cookies")))
        return rendering->cookies = rendering->cookies ?: make_cookies(effort, request);
    if (span_equals(name, SPAN("url")))
        return value_make(effort, JSON_IS_STRING, request->url);
    if (span_equals(name, SPAN("method")))
        return value_make(effort, JSON_IS_STRING, request->method);
    if (span_equals(name, SPAN("scheme")))
        return value_make(effort, JSON_IS_STRING, request->scheme);
    if (span_equals(name, SPAN("clientIp")))
        return client_address(effort, request->peer);
    if (span_equals(name, SPAN("bodyAsBase64")))
        return body_as_base64(effort, request->body);
    if (span_equals(name, SPAN("requestLine")))
        return &value_request;
    return address_member(effort, request, name);
}

const struct json_value *value_child(struct rendering *rendering, const struct json_value *parent,
                                     const struct segment *segment)
{
    struct effort *effort = rendering->effort;

    if (parent == NULL || !effort_spend(effort, 1))
        return NULL;
    if (parent == &value_request)
        return request_member(rendering, segment->name);
    if (parent == rendering->headers)
        return find_nocase(effort, parent, segment->name);
    if (parent->type != JSON_IS_ARRAY)
        return effort_member(effort, parent, segment->name);
    if (segment->index != UINT64_MAX)
        return effort_item(effort, parent, segment->index);
    if (parent == rendering->path && rendering->request->path_template.size > 0)
        return path_parameter(rendering, segment->name);
    if (span_equals(segment->name, SPAN("first")))
        return parent->first;
    if (span_equals(segment->name, SPAN("last")))
        return effort_item(effort, parent, (size_t)parent->count - 1);

    /* In WireMock, [-1] is the one before the last. */
    struct span digits = segment->name;
    uint64_t back;
    if (span_take_prefix(&digits, SPAN("-")) && span_to_number(digits, &back))
        return effort_item(effort, parent, (size_t)parent->count - 1 - back);
    return span_equals(segment->name, SPAN("length")) ? value_of_integer(effort, parent->count)
                                                      : NULL;
}
