/* A template's values, and the request as one of them. */
#include "proto/base64.h"
#include "proto/cookie.h"
#include "proto/http_head.h"
#include "proto/url.h"
#include "server/stubs/expr/path_template.h"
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

/* One that prints as `text`. */
static struct effort_list *make_array(struct effort *effort, struct span text)
{
    struct effort_list *list = effort_new_list(effort, JSON_IS_ARRAY);
    if (list != NULL)
        list->value.text = text.size > 0 ? text : no_text;
    return list;
}

static void add_string(struct effort *effort, struct effort_list *list, struct span text)
{
    effort_append(
        effort, list,
        &(struct json_value){.type = JSON_IS_STRING, .text = text.size > 0 ? text : SPAN("")});
}

/* Each member of `object` is the `value` of a list of its own. */
static void add_pair(struct effort *effort, struct effort_list *object, struct http_field pair,
                     bool any_case)
{
    const struct json_value *member = any_case ? find_nocase(effort, &object->value, pair.name)
                                               : effort_member(effort, &object->value, pair.name);
    struct effort_list *values = member != NULL ? CONTAINER_OF(member, struct effort_list, value)
                                                : make_array(effort, pair.value);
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

static const struct json_value *make_query(struct effort *effort, struct span query)
{
    struct effort_list *object = effort_new_list(effort, JSON_IS_OBJECT);
    struct url_pair pair;

    while (effort->failure == EFFORT_OK && url_next_pair(&query, &pair))
        add_pair(effort, object,
                 (struct http_field){received_decode(pair.name, effort),
                                     received_decode(pair.value, effort)},
                 false);
    return effort_list_value(object);
}

static const struct json_value *make_headers(struct effort *effort, struct span fields)
{
    struct effort_list *object = effort_new_list(effort, JSON_IS_OBJECT);
    struct http_field field;

    while (effort->failure == EFFORT_OK && http_field_next(&fields, &field))
        add_pair(effort, object, field, true);
    return effort_list_value(object);
}

static const struct json_value *make_cookies(struct effort *effort, struct span fields)
{
    struct effort_list *object = effort_new_list(effort, JSON_IS_OBJECT);
    struct cookie cookie;

    for (struct span list; http_field_find(&fields, SPAN("Cookie"), &list);) {
        while (effort->failure == EFFORT_OK && cookie_next(&list, &cookie))
            add_pair(effort, object,
                     (struct http_field){cookie.name, received_unquote(cookie.value, effort)},
                     false);
    }
    return effort_list_value(object);
}

static const struct json_value *make_path(struct effort *effort, struct span path)
{
    struct effort_list *segments = make_array(effort, path);

    span_take_prefix(&path, SPAN("/"));
    while (path.size > 0 && effort->failure == EFFORT_OK)
        add_string(effort, segments, span_cut(&path, '/'));
    return effort_list_value(segments);
}

static const struct json_value *path_parameter(struct rendering *rendering, struct span name)
{
    const struct template_request *request = rendering->request;
    struct span found = path_template_find(request->path_template, request->path_regex,
                                           rendering->path->text, name, rendering->effort);

    return found.data != NULL ? effort_value(rendering->effort, JSON_IS_STRING, found) : NULL;
}

struct span value_join(struct effort *effort, struct span a, struct span b, struct span c)
{
    char *text = effort_alloc(effort, a.size + b.size + c.size);
    return text != NULL ? span_between(text, span_put(span_put(span_put(text, a), b), c))
                        : SPAN("");
}

static struct span as_base64(struct effort *effort, struct span bytes)
{
    char *text = effort_alloc(effort, base64_encoded_size(bytes.size));
    return text != NULL ? span_between(text, base64_encode(text, bytes)) : SPAN("");
}

static struct span base_url(struct effort *effort, const struct received *received)
{
    bool is_usual = span_equals(received_port(received), received_usual_port(received));

    return value_join(effort, received->scheme, SPAN("://"),
                      is_usual ? received_host(received) : received->authority);
}

/* A member that is one text, or else NULL. */
static const struct json_value *text_member(struct effort *effort, struct received *received,
                                            struct span name)
{
    bool is_port = span_equals(name, SPAN("port"));
    struct span text;

    if (span_equals(name, SPAN("body")))
        text = received_body(received, effort)->text;
    else if (span_equals(name, SPAN("url")))
        text = received->url;
    else if (span_equals(name, SPAN("method")))
        text = received->method;
    else if (span_equals(name, SPAN("scheme")))
        text = received->scheme;
    else if (span_equals(name, SPAN("host")))
        text = received_host(received);
    else if (is_port)
        text = received_port(received);
    else if (span_equals(name, SPAN("baseUrl")))
        text = base_url(effort, received);
    else if (span_equals(name, SPAN("clientIp")))
        text = received_client(received, effort);
    else if (span_equals(name, SPAN("bodyAsBase64")))
        text = as_base64(effort, received_body(received, effort)->text);
    else
        return NULL;
    return effort_value(effort, is_port && json_is_number(text) ? JSON_IS_NUMBER : JSON_IS_STRING,
                        text);
}

static const struct json_value *request_member(struct rendering *rendering, struct span name)
{
    struct received *received = rendering->request->received;
    struct effort *effort = rendering->effort;

    if (span_equals(name, SPAN("path")) || span_equals(name, SPAN("pathSegments")))
        return rendering->path = rendering->path ?: make_path(effort, received_path(received));
    if (span_equals(name, SPAN("query")))
        return rendering->query = rendering->query ?: make_query(effort, received_query(received));
    if (span_equals(name, SPAN("headers")))
        return rendering->headers = rendering->headers ?: make_headers(effort, received->fields);
    if (span_equals(name, SPAN("cookies")))
        return rendering->cookies = rendering->cookies ?: make_cookies(effort, received->fields);
    if (span_equals(name, SPAN("requestLine")))
        return &value_request;
    return text_member(effort, received, name);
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
    return span_equals(segment->name, SPAN("length")) ? effort_integer(effort, parent->count)
                                                      : NULL;
}
