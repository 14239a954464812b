#include "server/stubs/criteria.h"

#include "proto/base64.h"
#include "proto/cookie.h"
#include "proto/http_head.h"
#include "proto/http_reply.h"
#include "proto/url.h"
#include "server/stubs/expr/path_template.h"

#define KEYS                                                                         \
    "method url urlPattern urlPath urlPathPattern urlPathTemplate pathParameters "   \
    "queryParameters headers cookies formParameters basicAuthCredentials basicAuth " \
    "bodyPatterns scheme host port clientIp"

#define SHOWN_BYTES 200

/* In the order in which they are tested, so that the body comes last. */
enum source {
    FROM_SCHEME,
    FROM_HOST,
    FROM_PORT,
    FROM_CLIENT,
    FROM_CREDENTIALS,
    FROM_PATH,
    FROM_QUERY,
    FROM_HEADER,
    FROM_COOKIE,
    FROM_FORM,
    FROM_BODY,
};

static const struct {
    const char *key;
    const char *noun;
} sources[] = {
    [FROM_SCHEME] = {"scheme", "scheme"},
    [FROM_HOST] = {"host", "host"},
    [FROM_PORT] = {"port", "port"},
    [FROM_CLIENT] = {"clientIp", "client"},
    [FROM_CREDENTIALS] = {"basicAuthCredentials", "credentials"},
    [FROM_PATH] = {"pathParameters", "path parameter"},
    [FROM_QUERY] = {"queryParameters", "query parameter"},
    [FROM_HEADER] = {"headers", "header"},
    [FROM_COOKIE] = {"cookies", "cookie"},
    [FROM_FORM] = {"formParameters", "form field"},
    [FROM_BODY] = {"bodyPatterns", "body"},
};

static const char *const url_keys[] = {
    [CRITERIA_URL] = "url",
    [CRITERIA_URL_PATTERN] = "urlPattern",
    [CRITERIA_PATH] = "urlPath",
    [CRITERIA_PATH_PATTERN] = "urlPathPattern",
    [CRITERIA_PATH_TEMPLATE] = "urlPathTemplate",
};

struct condition {
    const struct condition *next;
    enum source source;
    struct span name;
    const struct matcher *matcher; /* or NULL, and the value must be `text` */
    struct span text;
    const struct json_value *written;
};

/* ---- Reading ---- */

static void read_url(struct reader *reader, const struct json_value *object,
                     struct criteria *criteria)
{
    enum criteria_url kind =
        (enum criteria_url)reader_choose(reader, object, url_keys, CRITERIA_ANY_URL);
    struct error error;

    criteria->kind = kind;
    if (kind == CRITERIA_ANY_URL)
        return;

    const struct json_value *chosen = reader_get(object, url_keys[kind]);
    criteria->start = criteria->url = reader_text(reader, chosen);
    if (kind == CRITERIA_URL || kind == CRITERIA_PATH)
        return;
    criteria->regex = kind == CRITERIA_PATH_TEMPLATE
                          ? path_template_compile(reader->arena, criteria->url, &error)
                          : regex_compile(reader->arena, criteria->url, &error);
    if (criteria->regex != NULL)
        criteria->start = regex_literal_start(criteria->regex);
    else
        reader_fail(reader, chosen, "%s: %s", url_keys[kind], error.text);
}

static struct span read_credentials(struct reader *reader, const struct json_value *object)
{
    struct buffer pair = {0};

    if (!reader_is(reader, object, JSON_IS_OBJECT))
        return SPAN("");
    reader_check_keys(reader, object, "username password");

    struct span user = reader_text(reader, reader_get(object, "username"));
    struct span password = reader_text(reader, reader_get(object, "password"));
    buffer_append(&pair, user.data, user.size);
    buffer_append_text(&pair, ":");
    buffer_append(&pair, password.data, password.size);
    return reader_keep(reader, &pair);
}

static void read_condition(struct reader *reader, const struct criteria *criteria,
                           struct condition *condition)
{
    const struct json_value *written = condition->written;
    enum source source = condition->source;

    if (source == FROM_CREDENTIALS)
        condition->text = read_credentials(reader, written);
    else if (source == FROM_SCHEME || source == FROM_PORT)
        condition->text = reader_text(reader, written);
    else
        condition->matcher = matcher_read(reader, written);

    if (source >= FROM_PATH)
        condition->name = written->name;
    if (source == FROM_PATH && (criteria->kind != CRITERIA_PATH_TEMPLATE ||
                                !path_template_has(criteria->url, written->name)))
        reader_fail(reader, written, "there is no urlPathTemplate with {%.*s}",
                    ERROR_QUOTE(written->name));
}

static void add_condition(struct reader *reader, struct criteria *criteria,
                          const struct condition ***link, enum source source,
                          const struct json_value *written)
{
    struct condition *condition = reader_alloc(reader, 1, sizeof(*condition));
    if (condition == NULL)
        return;

    *condition = (struct condition){.source = source, .written = written};
    read_condition(reader, criteria, condition);
    criteria->reads_body |= source >= FROM_FORM;
    **link = condition;
    *link = &condition->next;
}

void criteria_read(struct reader *reader, const struct json_value *object,
                   struct criteria *criteria)
{
    const struct condition **link = &criteria->conditions;
    const struct json_value *method = reader_get(object, "method");

    *criteria = (struct criteria){.kind = CRITERIA_ANY_URL};
    if (!reader_is(reader, object, JSON_IS_OBJECT))
        return;
    reader_check_keys(reader, object, KEYS);
    if (method != NULL && !span_equals(reader_text(reader, method), SPAN("ANY")))
        criteria->method = method->text;
    if (method != NULL && !http_is_field_name(method->text))
        reader_fail(reader, method, "\"method\" must be one word, such as GET or ANY");
    read_url(reader, object, criteria);

    for (enum source source = 0; source <= FROM_BODY; source++) {
        const struct json_value *member = reader_get(object, sources[source].key);

        if (member == NULL && source == FROM_CREDENTIALS)
            member = reader_get(object, "basicAuth");
        if (member != NULL && source < FROM_PATH) {
            add_condition(reader, criteria, &link, source, member);
        } else if (member != NULL &&
                   reader_is(reader, member,
                             source == FROM_BODY ? JSON_IS_ARRAY : JSON_IS_OBJECT)) {
            JSON_EACH (item, member)
                add_condition(reader, criteria, &link, source, item);
        }
    }
}

/* ---- A request's values ---- */

/* Grows in the effort's arena, past what nearly every request needs. */
struct values {
    struct subject *items;
    size_t count;
    struct subject first;
};

static void add_value(struct values *values, struct span text, struct effort *effort)
{
    if (values->count > 0 && powerof2(values->count)) {
        struct subject *items = effort_alloc(effort, 2 * values->count * sizeof(*items));
        if (items == NULL)
            return;
        values->items = memcpy(items, values->items, values->count * sizeof(*items));
    }
    values->items[values->count++] = (struct subject){text.data != NULL ? text : SPAN("")};
}

static void add_pairs(struct values *values, struct span pairs, struct span name,
                      struct effort *effort)
{
    struct url_pair pair;

    effort_scan(effort, pairs.size);
    while (effort_spend(effort, 1) && url_next_pair(&pairs, &pair)) {
        if (span_equals(received_decode(pair.name, effort), name))
            add_value(values, received_decode(pair.value, effort), effort);
    }
}

/* HTTP/2 names its host apart from its headers. */
static void add_headers(struct values *values, const struct received *received, struct span name,
                        struct effort *effort)
{
    struct span value;

    effort_scan(effort, received->fields.size);
    for (struct span rest = received->fields; http_field_find(&rest, name, &value);)
        add_value(values, value, effort);
    if (values->count == 0 && received->authority.size > 0 &&
        span_equals_nocase(name, SPAN("Host")))
        add_value(values, received->authority, effort);
}

static void add_cookies(struct values *values, struct span fields, struct span name,
                        struct effort *effort)
{
    struct span list;
    struct cookie cookie;

    effort_scan(effort, fields.size);
    while (http_field_find(&fields, SPAN("Cookie"), &list)) {
        while (cookie_next(&list, &cookie)) {
            if (span_equals(cookie.name, name))
                add_value(values, received_unquote(cookie.value, effort), effort);
        }
    }
}

static void add_credentials(struct values *values, struct span fields, struct effort *effort)
{
    struct span value;

    while (http_field_find(&fields, SPAN("Authorization"), &value)) {
        char *room = effort_alloc(effort, value.size);

        if (room != NULL && span_take_prefix_nocase(&value, SPAN("Basic ")) &&
            base64_decode(room, span_trim(value), &value))
            add_value(values, value, effort);
    }
}

static bool has_form(const struct received *received)
{
    struct span type = http_field_first(received->fields, SPAN("Content-Type"));

    return span_equals_nocase(http_value_base(type), SPAN("application/x-www-form-urlencoded"));
}

static void gather(struct values *values, const struct criteria *criteria,
                   const struct condition *condition, struct received *received,
                   struct effort *effort)
{
    struct span found;

    values->items = &values->first;
    values->count = 0;
    switch (condition->source) {
    case FROM_SCHEME:
        add_value(values, received->scheme, effort);
        break;
    case FROM_HOST:
        add_value(values, received_host(received), effort);
        break;
    case FROM_PORT:
        add_value(values, received_port(received), effort);
        break;
    case FROM_CLIENT:
        add_value(values, received_client(received, effort), effort);
        break;
    case FROM_CREDENTIALS:
        add_credentials(values, received->fields, effort);
        break;
    case FROM_PATH:
        found = path_template_find(criteria->url, criteria->regex, received_path(received),
                                   condition->name, effort);
        if (found.data != NULL)
            add_value(values, found, effort);
        break;
    case FROM_QUERY:
        add_pairs(values, received_query(received), condition->name, effort);
        break;
    case FROM_HEADER:
        add_headers(values, received, condition->name, effort);
        break;
    case FROM_COOKIE:
        add_cookies(values, received->fields, condition->name, effort);
        break;
    case FROM_FORM:
        if (has_form(received))
            add_pairs(values, received_body(received, effort)->text, condition->name, effort);
        break;
    case FROM_BODY:
        values->items = received_body(received, effort);
        values->count = values->items->text.size > 0;
        break;
    }
}

/* ---- Testing ---- */

static bool meets(const struct condition *condition, struct values *values, struct effort *effort)
{
    /* Unlike a missing header, a missing cookie passes no negation in WireMock. */
    if (condition->source == FROM_COOKIE && values->count == 0)
        return matcher_wants_absence(condition->matcher);
    if (condition->matcher != NULL)
        return matcher_takes_values(condition->matcher, values->items, values->count, effort);
    for (size_t i = 0; i < values->count; i++) {
        if (span_equals(values->items[i].text, condition->text))
            return true;
    }
    return false;
}

static bool takes_method(const struct criteria *criteria, struct span method)
{
    return criteria->method.size == 0 || span_equals(criteria->method, method);
}

bool criteria_take_url(const struct criteria *criteria, struct span url, struct effort *effort)
{
    switch (criteria->kind) {
    case CRITERIA_URL:
        return span_equals(url, criteria->url);
    case CRITERIA_URL_PATTERN:
        return regex_matches(criteria->regex, url, effort);
    case CRITERIA_PATH:
        return span_equals(span_cut(&url, '?'), criteria->url);
    case CRITERIA_PATH_PATTERN:
    case CRITERIA_PATH_TEMPLATE:
        return regex_matches(criteria->regex, span_cut(&url, '?'), effort);
    case CRITERIA_ANY_URL:
        break;
    }
    return true;
}

static bool take_up_to(enum source last, const struct criteria *criteria, struct received *received,
                       struct effort *effort)
{
    struct values values;

    if (!takes_method(criteria, received->method) ||
        !criteria_take_url(criteria, received->url, effort))
        return false;
    for (const struct condition *at = criteria->conditions; at != NULL && at->source <= last;
         at = at->next) {
        gather(&values, criteria, at, received, effort);
        if (received->lacks_fields && values.count == 0 &&
            (at->source == FROM_HEADER || at->source == FROM_COOKIE ||
             at->source == FROM_CREDENTIALS))
            return effort_refuse(
                effort, "a request may match, but the record has only the start of its headers");
        if (!meets(at, &values, effort))
            return false;
    }
    return true;
}

bool criteria_take(const struct criteria *criteria, struct received *received,
                   struct effort *effort)
{
    return take_up_to(FROM_BODY, criteria, received, effort);
}

bool criteria_take_head(const struct criteria *criteria, struct received *received,
                        struct effort *effort)
{
    return take_up_to(FROM_COOKIE, criteria, received, effort);
}

/* ---- Saying what differs ---- */

struct account {
    struct buffer *out; /* NULL: only count */
    bool shows_values;
    size_t count;
};

static void cut_from(struct buffer *out, size_t start)
{
    if (out->size - start <= SHOWN_BYTES)
        return;
    for (out->size = start + SHOWN_BYTES; (out->data[out->size] & 0xc0) == 0x80;)
        out->size--;
    buffer_append_text(out, "...");
}

static void note(struct account *account, const char *noun, struct span name,
                 const struct json_value *expected, const struct values *values)
{
    struct buffer *out = account->out;

    account->count++;
    if (out == NULL)
        return;
    buffer_append_text(out, noun);
    buffer_append_text(out, name.size > 0 ? " " : "");
    buffer_append(out, name.data, name.size);
    buffer_append_text(out, ": expected ");

    size_t start = out->size;
    if (expected != NULL)
        json_write(out, expected);
    else
        buffer_append_text(out, "the stub's");
    cut_from(out, start);
    if (values->count == 0) {
        buffer_append_text(out, ", got none");
    } else if (account->shows_values) {
        buffer_append_text(out, ", got ");
        start = out->size;
        for (size_t i = 0; i < values->count && out->size - start <= SHOWN_BYTES; i++) {
            struct span text = values->items[i].text;

            buffer_append_text(out, i > 0 ? ", " : "");
            json_write_string(out, (struct span){text.data, MIN(text.size, SHOWN_BYTES)});
        }
        cut_from(out, start);
    }
    buffer_append_text(out, "\n");
}

static void note_text(struct account *account, const char *noun, struct span expected,
                      struct span got)
{
    note(account, noun, SPAN(""), &(struct json_value){JSON_IS_STRING, .text = expected},
         &(struct values){.items = &(struct subject){got}, .count = 1});
}

size_t criteria_compare(const struct criteria *criteria, struct received *received,
                        struct buffer *out, bool shows_values, struct effort *effort)
{
    struct account account = {out, shows_values, 0};
    struct values values;

    if (!takes_method(criteria, received->method))
        note_text(&account, "method", criteria->method, received->method);
    if (!criteria_take_url(criteria, received->url, effort))
        note_text(&account, url_keys[criteria->kind], criteria->url,
                  criteria->kind >= CRITERIA_PATH ? received_path(received) : received->url);
    for (const struct condition *at = criteria->conditions; at != NULL; at = at->next) {
        gather(&values, criteria, at, received, effort);
        if (!meets(at, &values, effort))
            note(&account, sources[at->source].noun, at->name,
                 at->source != FROM_CREDENTIALS ? at->written : NULL, &values);
    }
    return account.count;
}
