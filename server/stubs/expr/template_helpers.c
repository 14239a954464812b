#include <stdio.h>
#include <time.h>

#include "proto/ascii.h"
#include "proto/base64.h"
#include "proto/url.h"
#include "server/endpoints/shared/random.h"
#include "server/stubs/expr/date.h"
#include "server/stubs/expr/jsonpath.h"
#include "server/stubs/expr/regex.h"
#include "server/stubs/expr/template_private.h"

#define ANY UINT32_MAX
#define LETTERS "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"
#define HEX "0123456789ABCDEF"

/* ---- Arguments and results ---- */

static bool is_present(const struct json_value *value)
{
    return value != NULL && value->type != JSON_IS_NULL;
}

static const struct json_value *option(const struct call *call, const char *key)
{
    const struct json_value **value = call->arguments + call->count;

    for (const struct term *term = call->term->options; term != NULL; term = term->next, value++)
        if (span_equals(term->key, span_of(key)))
            return *value;
    return NULL;
}

static struct span text_at(const struct call *call, unsigned index)
{
    return value_text(call->effort, call->arguments[index]);
}

static const struct json_value *string(const struct call *call, struct span text)
{
    return effort_value(call->effort, JSON_IS_STRING, text);
}

static const struct json_value *refuse(const struct call *call, const char *cause)
{
    effort_refuse(call->effort, cause);
    return NULL;
}

static bool to_integer(const struct call *call, const struct json_value *value, int64_t *integer)
{
    return json_to_integer(
        &(struct json_value){.type = JSON_IS_NUMBER, .text = value_text(call->effort, value)},
        integer);
}

static const struct term *find_option(const struct term *term, const char *key)
{
    for (term = term->options; term != NULL && !span_equals(term->key, span_of(key));)
        term = term->next;
    return term;
}

/* The option as it is written; NULL if it is not given, or is worked out for each request. */
static const struct json_value *literal_option(const struct term *term, const char *key)
{
    term = find_option(term, key);
    return term != NULL ? term->literal : NULL;
}

/* A request's text never becomes a program, so a regex or a path must be written in the template.
 */
static const struct json_value *literal_second(const struct term *term, struct error *error)
{
    const struct json_value *literal = term->arguments->next->literal;

    if (literal == NULL)
        error_set(error, "the second argument of \"%s\" must be in quotes", term->helper->name);
    return literal;
}

/* ---- Conditions ---- */

static const struct json_value *run_first(const struct call *call)
{
    return call->arguments[0];
}

static const struct json_value *verdict(const struct call *call, bool truth)
{
    return option(call, truth ? "yes" : "no") ?: value_of_truth(truth);
}

static const struct json_value *run_not(const struct call *call)
{
    return verdict(call, !value_is_true(call->arguments[0]));
}

static unsigned count_true(const struct call *call)
{
    unsigned count = 0;

    for (unsigned i = 0; i < call->count; i++)
        count += value_is_true(call->arguments[i]);
    return count;
}

static const struct json_value *run_and(const struct call *call)
{
    return verdict(call, count_true(call) == call->count);
}

static const struct json_value *run_or(const struct call *call)
{
    return verdict(call, count_true(call) > 0);
}

static bool is_number(const struct json_value *value)
{
    return value != NULL && value->type == JSON_IS_NUMBER;
}

static bool are_equal(const struct call *call)
{
    const struct json_value *a = call->arguments[0], *b = call->arguments[1];
    struct span x = text_at(call, 0), y = text_at(call, 1);

    if (!is_present(a) || !is_present(b))
        return is_present(a) == is_present(b);
    if (is_number(a) && is_number(b))
        return json_compare_numbers(x, y) == 0;
    return span_equals(x, y) &&
           (a->type == b->type || a->type == JSON_IS_ARRAY || b->type == JSON_IS_ARRAY);
}

static const struct json_value *run_eq(const struct call *call)
{
    return verdict(call, are_equal(call));
}

static const struct json_value *run_neq(const struct call *call)
{
    return verdict(call, !are_equal(call));
}

/* gt, gte, lt and lte */
static const struct json_value *run_order(const struct call *call)
{
    const char *name = call->term->helper->name;
    struct span x = text_at(call, 0), y = text_at(call, 1);
    int order = span_compare(x, y);

    if (is_number(call->arguments[0]) || is_number(call->arguments[1])) {
        if (!json_is_number(x) || !json_is_number(y))
            return refuse(call, "a template compared a number with something else");
        order = json_compare_numbers(x, y);
    }
    return verdict(call, order == 0 ? name[2] == 'e' : (order > 0) == (name[0] == 'g'));
}

static const struct json_value *run_contains(const struct call *call)
{
    const struct json_value *whole = call->arguments[0];
    struct span part = text_at(call, 1);

    if (!is_present(whole) || !is_present(call->arguments[1]))
        return value_of_truth(false);
    if (whole->type != JSON_IS_ARRAY) {
        struct span text = text_at(call, 0);
        return value_of_truth(memmem(text.data, text.size, part.data, part.size) != NULL);
    }
    for (const struct json_value *item = whole->first;
         item != NULL && effort_spend(call->effort, 1); item = item->next)
        if (span_equals(value_text(call->effort, item), part))
            return value_of_truth(true);
    return value_of_truth(false);
}

static int prepare_matches(struct arena *arena, struct term *term, struct error *error)
{
    const struct json_value *pattern = literal_second(term, error);

    term->prepared = pattern != NULL ? regex_compile(arena, pattern->text, error) : NULL;
    return term->prepared != NULL ? 0 : -1;
}

static const struct json_value *run_matches(const struct call *call)
{
    return value_of_truth(regex_matches(call->term->prepared, text_at(call, 0), call->effort));
}

/* ---- Variables and JSON ---- */

/* Returns NULL, which prints nothing. */
static const struct json_value *assign(const struct call *call, struct span name,
                                       const struct json_value *value)
{
    struct json_value *variable = effort_value(call->effort, JSON_IS_NULL, SPAN("null"));
    if (variable == NULL)
        return NULL;

    /* An older one of that name is left as it is, as a block may still have it as its value. */
    const struct json_value **link = &call->rendering->variables;
    while (*link != NULL && effort_spend(call->effort, 1) && !span_equals((*link)->name, name))
        link = &((struct json_value *)*link)->next;
    if (value != NULL)
        *variable = *value;
    variable->name = name;
    variable->next = *link != NULL ? (*link)->next : NULL;
    *link = variable;
    return NULL;
}

static const struct json_value *run_assign(const struct call *call)
{
    return assign(call, text_at(call, 0), call->arguments[1]);
}

static const struct json_value *run_val(const struct call *call)
{
    const struct json_value *value = call->arguments[0], *name = option(call, "assign");

    if (!is_present(value))
        value = option(call, "or") ?: option(call, "default");
    return name != NULL ? assign(call, name->text, value) : value;
}

static const struct json_value *tree_of(const struct call *call, const struct json_value *value)
{
    struct subject *body = &call->rendering->request->received->body;

    if (!is_present(value) || !value_has_text(value))
        return value;
    if (value->text.data != body->text.data || value->text.size != body->text.size)
        return effort_parse_json(call->effort, value->text);
    return subject_json(body, call->effort);
}

static int prepare_json_path(struct arena *arena, struct term *term, struct error *error)
{
    const struct json_value *path = literal_second(term, error);

    term->prepared = path != NULL ? jsonpath_compile(arena, path->text, error) : NULL;
    return term->prepared != NULL ? 0 : -1;
}

static const struct json_value *run_json_path(const struct call *call)
{
    const struct json_value *root = tree_of(call, call->arguments[0]);
    const struct json_value *found = jsonpath_find(call->term->prepared, root, call->effort);
    struct span text = root == NULL ? text_at(call, 0) : SPAN("");

    /* A stub that gets a 200 from WireMock gets one here, with the same words in it. */
    if (span_starts_with(text, SPAN("{")) || span_starts_with(text, SPAN("[")))
        return string(
            call, value_join(call->effort, SPAN("[ERROR: "), text, SPAN(" is not valid JSON]")));

    return is_present(found) ? found : option(call, "default") ?: string(call, SPAN(""));
}

/* As a block: the name, and then the text. Inline: the text, and then perhaps the name. */
static const struct json_value *run_parse_json(const struct call *call)
{
    bool is_block = call->count > call->term->argument_count;
    unsigned source = is_block ? call->count - 1 : 0;
    const struct json_value *tree = tree_of(call, call->arguments[source]);

    if (tree == NULL && text_at(call, source).size > 0)
        return refuse(call, "parseJson was given text that is not JSON");
    return call->count == 2 ? assign(call, text_at(call, 1 - source), tree) : tree;
}

static const struct json_value *run_to_json(const struct call *call)
{
    const struct json_value *value = call->arguments[0];

    return is_present(value)
               ? string(call, effort_write_json(call->effort, value, json_write_indented))
               : NULL;
}

static const struct json_value *run_lookup(const struct call *call)
{
    struct segment segment = {.name = text_at(call, 1)};

    if (!span_to_number(segment.name, &segment.index))
        segment.index = UINT64_MAX;
    return value_child(call->rendering, call->arguments[0], &segment);
}

static const struct json_value *run_size(const struct call *call)
{
    const struct json_value *value = call->arguments[0];
    int64_t size = 0;

    if (!is_present(value))
        return NULL;
    if (json_is_container(value))
        return effort_integer(call->effort, value->count);
    for (size_t i = 0, bytes = text_at(call, 0).size; i < bytes; i++)
        size += (value->text.data[i] & 0xC0) != 0x80;
    return effort_integer(call->effort, size);
}

static const struct json_value *run_array(const struct call *call)
{
    static const struct json_value null = {.type = JSON_IS_NULL, .text = SPAN_INIT("null")};
    struct effort_list *list = effort_new_list(call->effort, JSON_IS_ARRAY);

    /* Arrays of arrays could nest without end, and double in size at each level. */
    for (unsigned i = 0; i < call->count; i++) {
        const struct json_value *item = call->arguments[i] ?: &null;
        effort_append(call->effort, list,
                      json_is_container(item) ? string(call, text_at(call, i)) ?: &null : item);
    }
    return effort_list_value(list);
}

static const struct json_value *run_range(const struct call *call)
{
    struct effort_list *list = effort_new_list(call->effort, JSON_IS_ARRAY);
    int64_t from, to;

    if (!to_integer(call, call->arguments[0], &from) || !to_integer(call, call->arguments[1], &to))
        return refuse(call, "range needs two integers");
    if (to >= from &&
        !effort_spend(call->effort, MIN((uint64_t)to - (uint64_t)from, EFFORT_STEPS) * 64))
        return NULL;
    for (uint64_t i = 0; to >= from && i <= (uint64_t)to - (uint64_t)from; i++) {
        const struct json_value *number = effort_integer(call->effort, from + (int64_t)i);
        if (number == NULL)
            return NULL;
        effort_append(call->effort, list, number);
    }
    return effort_list_value(list);
}

/* ---- Text ---- */

static int prepare_regex_extract(struct arena *arena, struct term *term, struct error *error)
{
    const struct json_value *pattern = literal_second(term, error);

    term->prepared = pattern != NULL ? regex_compile_search(arena, pattern->text, error) : NULL;
    return term->prepared != NULL ? 0 : -1;
}

static const struct json_value *run_regex_extract(const struct call *call)
{
    struct span groups[REGEX_MAX_GROUPS];
    size_t count = regex_find(call->term->prepared, text_at(call, 0), groups, call->effort);
    struct effort_list *list = effort_new_list(call->effort, JSON_IS_ARRAY);

    if (count == 0)
        return option(call, "default")
                   ?: string(call, value_join(call->effort, SPAN("[ERROR: Nothing matched "),
                                              text_at(call, 1), SPAN("]")));
    if (call->count == 2)
        return string(call, groups[0]);
    for (size_t i = 1; i < count; i++)
        effort_append(call->effort, list,
                      &(struct json_value){.type = JSON_IS_STRING, .text = groups[i]});
    return assign(call, text_at(call, 2), effort_list_value(list));
}

static const struct json_value *run_base64(const struct call *call)
{
    struct span text = text_at(call, 0), result;
    char *out = effort_alloc(call->effort, base64_encoded_size(text.size));
    const struct json_value *padding = option(call, "padding");

    if (out == NULL)
        return NULL;
    if (value_is_true(option(call, "decode")))
        return base64_decode(out, text, &result)
                   ? string(call, result)
                   : refuse(call, "base64 was given text that it cannot decode");
    result = span_between(out, base64_encode(out, text));
    while (padding != NULL && !value_is_true(padding) && result.size > 0 &&
           out[result.size - 1] == '=')
        result.size--;
    return string(call, result);
}

static const struct json_value *run_url_encode(const struct call *call)
{
    struct span text = text_at(call, 0);
    char *start = effort_alloc(call->effort, 3 * text.size + 1), *out = start;

    if (start == NULL || !effort_spend(call->effort, text.size))
        return NULL;
    if (value_is_true(option(call, "decode")))
        return string(call, (struct span){start, url_decode(start, text, URL_FORM)});
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = (uint8_t)text.data[i];

        if (span_contains(SPAN(LETTERS DIGITS ".-*_ "), ascii_lower(text.data[i])))
            *out++ = text.data[i] == ' ' ? '+' : text.data[i];
        else
            out = span_put(out, (struct span){(char[]){'%', HEX[byte >> 4], HEX[byte & 15]}, 3});
    }
    return string(call, span_between(start, out));
}

/* upper, lower and capitalize. PCRE2 knows the cases of every letter, in any locale. */
static int prepare_case(struct arena *arena, struct term *term, struct error *error)
{
    term->prepared = term->helper->name[0] == 'c' ? regex_compile_search(arena, SPAN("\\S+"), error)
                                                  : regex_compile_all(arena, error);
    return term->prepared != NULL ? 0 : -1;
}

static const struct json_value *run_case(const struct call *call)
{
    char mode = call->term->helper->name[0];
    const char *replacement = mode == 'u' ? "\\U$0" : mode == 'l' ? "\\L$0" : "\\u$0";

    return string(call,
                  regex_replace(call->term->prepared, text_at(call, 0), replacement, call->effort));
}

static const struct json_value *run_trim(const struct call *call)
{
    struct span text = text_at(call, 0);

    while (text.size > 0 && (uint8_t)text.data[0] <= ' ')
        text = span_after(text, 1);
    while (text.size > 0 && (uint8_t)text.data[text.size - 1] <= ' ')
        text.size--;
    return string(call, text);
}

static const struct json_value *run_replace(const struct call *call)
{
    struct span rest = text_at(call, 0), old = text_at(call, 1), new = text_at(call, 2);
    struct buffer out = {.budget = call->effort->arena->budget};
    const char *found;

    while (old.size > 0 && effort_scan(call->effort, 4 * new.size) &&
           (found = memmem(rest.data, rest.size, old.data, old.size)) != NULL) {
        buffer_append(&out, rest.data, (size_t)(found - rest.data));
        buffer_append(&out, new.data, new.size);
        rest = span_between(found + old.size, rest.data + rest.size);
    }
    buffer_append(&out, rest.data, rest.size);
    return string(call, effort_keep(call->effort, &out));
}

/* ---- Numbers ---- */

/* Decimal, so that 0.1 + 0.2 is 0.3. */
struct fixed {
    int64_t units;
    int scale;
};

static bool raise_scale(struct fixed *number, int scale)
{
    for (; number->scale < scale; number->scale++)
        if (__builtin_mul_overflow(number->units, 10, &number->units))
            return false;
    return true;
}

/* A quotient has as many places as its dividend, and is rounded half up. */
static bool divide(struct fixed *a, struct fixed b)
{
    int scale = a->scale;

    if (b.units == 0 || !raise_scale(a, scale + b.scale))
        return false;

    int64_t left = a->units % b.units;
    bool rounds = 2 * (left < 0 ? -left : left) >= (b.units < 0 ? -b.units : b.units);
    *a = (struct fixed){
        a->units / b.units + (rounds ? (a->units < 0) == (b.units < 0) ? 1 : -1 : 0), scale};
    return true;
}

static bool calculate(struct fixed *a, char sign, struct fixed b)
{
    if (sign == '/')
        return divide(a, b);
    if (sign == '*' || sign == 'x') {
        a->scale += b.scale;
        return !__builtin_mul_overflow(a->units, b.units, &a->units);
    }
    if (!raise_scale(a, b.scale) || !raise_scale(&b, a->scale))
        return false;
    if (sign == '%' && b.units != 0) {
        a->units %= b.units;
        return true;
    }
    return (sign == '+' || sign == '-') &&
           !__builtin_add_overflow(a->units, sign == '+' ? b.units : -b.units, &a->units);
}

static const struct json_value *value_of_fixed(struct effort *effort, struct fixed number)
{
    char digits[64], text[64];

    if (number.scale == 0)
        return effort_integer(effort, number.units);
    for (; number.scale > 1 && number.units % 10 == 0; number.scale--)
        number.units /= 10;

    int count = snprintf(digits, sizeof(digits), "%0*llu", number.scale + 1,
                         number.units < 0 ? -(unsigned long long)number.units
                                          : (unsigned long long)number.units);
    struct span whole = {digits, (size_t)(count - number.scale)};
    char *end = span_put(span_put(text, number.units < 0 ? SPAN("-") : SPAN("")), whole);

    *end++ = '.';
    return effort_value(effort, JSON_IS_NUMBER,
                        effort_copy(effort, span_between(text, stpcpy(end, digits + whole.size))));
}

static int prepare_math(struct arena *arena, struct term *term, struct error *error)
{
    const struct json_value *sign = term->arguments->next->literal;

    (void)arena;
    if (sign != NULL &&
        (sign->text.size != 1 || !span_contains(SPAN("+-*x/%"), sign->text.data[0])))
        return error_set(error, "the operators of \"math\" are + - * x / %%");
    return 0;
}

/* As in WireMock, what is no number counts as 0. */
static bool read_operand(struct span text, struct fixed *number)
{
    return json_to_fixed(json_is_number(text) ? text : SPAN("0"), &number->units, &number->scale);
}

static const struct json_value *run_math(const struct call *call)
{
    struct span sign = text_at(call, 1);
    struct fixed a, b;

    if (!read_operand(text_at(call, 0), &a) || !read_operand(text_at(call, 2), &b))
        return refuse(call, "math needs two numbers of up to 18 digits");
    if (sign.size != 1 || !calculate(&a, sign.data[0], b))
        return refuse(call, "math has no result of up to 18 digits");
    return value_of_fixed(call->effort, a);
}

/* ---- Chance and time ---- */

static const struct alphabet {
    const char *type;
    struct span bytes; /* empty for a UUID */
} alphabets[] = {
    {"UUID"},
    {"ALPHANUMERIC", SPAN_INIT(DIGITS LETTERS)},
    {"ALPHABETIC", SPAN_INIT(LETTERS)},
    {"NUMERIC", SPAN_INIT(DIGITS)},
    {"HEXADECIMAL", SPAN_INIT(DIGITS "abcdef")},
    {"ALPHANUMERIC_AND_SYMBOLS", SPAN_INIT(DIGITS LETTERS "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~")},
};

static int prepare_random_value(struct arena *arena, struct term *term, struct error *error)
{
    const struct json_value *type = literal_option(term, "type");

    (void)arena;
    if (type == NULL && find_option(term, "type") != NULL)
        return error_set(error, "the type of \"randomValue\" must be in quotes");
    for (size_t i = 0; i < ARRAY_SIZE(alphabets); i++)
        if (span_equals(type != NULL ? type->text : SPAN("ALPHANUMERIC"),
                        span_of(alphabets[i].type)))
            term->prepared = &alphabets[i];
    return term->prepared != NULL ? 0 : error_set(error, "\"randomValue\" has no such type");
}

static const struct json_value *run_random_value(const struct call *call)
{
    struct span bytes = ((const struct alphabet *)call->term->prepared)->bytes;
    const struct json_value *length = option(call, "length");
    bool raise = value_is_true(option(call, "uppercase"));
    int64_t size = RANDOM_UUID_SIZE - 1;

    if (bytes.size > 0 && length != NULL && (!to_integer(call, length, &size) || size < 0))
        return refuse(call, "the length of randomValue must be a whole number");

    char *out = effort_spend(call->effort, (uint64_t)size)
                    ? effort_alloc(call->effort, (size_t)size + 1)
                    : NULL;
    if (out == NULL)
        return NULL;
    if (bytes.size == 0)
        random_uuid_of(out, (uint64_t[]){random_next(), random_next()});
    for (int64_t i = 0; i < size; i++) {
        char byte = bytes.size > 0 ? bytes.data[random_next() % bytes.size] : out[i];
        out[i] = (char)(raise && byte >= 'a' && byte <= 'z' ? byte - 'a' + 'A' : byte);
    }
    return string(call, (struct span){out, (size_t)size});
}

/* From `lower` up to, and without, `upper`; at `scale` places. */
static const struct json_value *draw(const struct call *call, int scale)
{
    struct fixed bounds[] = {{INT32_MIN}, {INT32_MAX}};

    for (size_t i = 0; i < 2; i++) {
        const struct json_value *bound = option(call, i == 0 ? "lower" : "upper");

        if ((bound != NULL &&
             !json_to_fixed(value_text(call->effort, bound), &bounds[i].units, &bounds[i].scale)) ||
            bounds[i].scale > scale || !raise_scale(&bounds[i], scale))
            return refuse(call, "a bound of a random number is not valid");
    }
    if (bounds[1].units <= bounds[0].units)
        return refuse(call, "a random number's upper bound must be above its lower");

    uint64_t lower = (uint64_t)bounds[0].units, width = (uint64_t)bounds[1].units - lower;
    return value_of_fixed(call->effort,
                          (struct fixed){(int64_t)(lower + random_next() % width), scale});
}

static const struct json_value *run_random_int(const struct call *call)
{
    return draw(call, 0);
}

static const struct json_value *run_random_decimal(const struct call *call)
{
    return draw(call, 8);
}

static const struct json_value *run_pick_random(const struct call *call)
{
    const struct json_value *list = call->arguments[0];

    if (list == NULL || list->type != JSON_IS_ARRAY)
        return call->arguments[random_next() % call->count];
    return list->count > 0 ? effort_item(call->effort, list, random_next() % list->count) : NULL;
}

static int prepare_now(struct arena *arena, struct term *term, struct error *error)
{
    const struct json_value *offset = literal_option(term, "offset");
    const struct json_value *format = literal_option(term, "format");
    const struct term *zone = find_option(term, "timezone");
    int64_t unix_ms = 0;

    if (offset != NULL && !date_shift(&unix_ms, offset->text))
        return error_set(error, "the offset of \"now\" must be like '-3 days'");
    if (format != NULL) {
        char *out = arena_alloc(arena, DATE_BYTES(format->text.size));
        if (out == NULL || date_write(out, 0, format->text, NULL) == NULL)
            return error_set(error,
                             out == NULL ? "out of memory" : "the format of \"now\" is not valid");
    }
    if (zone == NULL)
        return 0;
    if (zone->literal == NULL)
        return error_set(error, "the timezone of \"now\" must be in quotes");
    term->prepared = date_zone_load(arena, zone->literal->text, error);
    return term->prepared != NULL ? 0 : -1;
}

static const struct json_value *run_now(const struct call *call)
{
    struct span offset = value_text(call->effort, option(call, "offset"));
    struct span format = value_text(call->effort, option(call, "format"));
    char *out = effort_alloc(call->effort, DATE_BYTES(format.size));
    struct timespec now;

    if (out == NULL || !effort_spend(call->effort, 50 + format.size))
        return NULL;
    clock_gettime(CLOCK_REALTIME, &now);

    int64_t unix_ms = (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
    char *end = offset.size == 0 || date_shift(&unix_ms, offset)
                    ? date_write(out, unix_ms, format, call->term->prepared)
                    : NULL;
    return end != NULL
               ? string(call, span_between(out, end))
               : refuse(call, "now cannot write a time with that offset, format and timezone");
}

static const struct helper helpers[] = {
    {"if", HELPER_TEST, 1, 1, "", run_first},
    {"unless", HELPER_TEST, 1, 1, "", run_not},
    {"with", HELPER_WITH, 1, 1, "", run_first},
    {"each", HELPER_EACH, 1, 1, "", run_first},
    {"not", HELPER_TEST, 1, 1, "yes no", run_not},
    {"and", HELPER_TEST, 1, ANY, "yes no", run_and},
    {"or", HELPER_TEST, 1, ANY, "yes no", run_or},
    {"eq", HELPER_TEST, 2, 2, "yes no", run_eq},
    {"neq", HELPER_TEST, 2, 2, "yes no", run_neq},
    {"gt", HELPER_TEST, 2, 2, "yes no", run_order},
    {"gte", HELPER_TEST, 2, 2, "yes no", run_order},
    {"lt", HELPER_TEST, 2, 2, "yes no", run_order},
    {"lte", HELPER_TEST, 2, 2, "yes no", run_order},
    {"contains", HELPER_TEST, 2, 2, "", run_contains},
    {"matches", HELPER_TEST, 2, 2, "", run_matches, prepare_matches},
    {"assign", HELPER_WRAPPER, 2, 2, "", run_assign},
    {"val", HELPER_INLINE, 1, 1, "or default assign", run_val},
    {"jsonPath", HELPER_INLINE, 2, 2, "default", run_json_path, prepare_json_path},
    {"parseJson", HELPER_WRAPPER, 1, 2, "", run_parse_json},
    {"toJson", HELPER_INLINE, 1, 1, "", run_to_json},
    {"lookup", HELPER_INLINE, 2, 2, "", run_lookup},
    {"size", HELPER_INLINE, 1, 1, "", run_size},
    {"array", HELPER_INLINE, 0, ANY, "", run_array},
    {"range", HELPER_INLINE, 2, 2, "", run_range},
    {"regexExtract", HELPER_INLINE, 2, 3, "default", run_regex_extract, prepare_regex_extract},
    {"base64", HELPER_WRAPPER, 1, 1, "decode padding", run_base64},
    {"urlEncode", HELPER_WRAPPER, 1, 1, "decode", run_url_encode},
    {"upper", HELPER_INLINE, 1, 1, "", run_case, prepare_case},
    {"lower", HELPER_INLINE, 1, 1, "", run_case, prepare_case},
    {"capitalize", HELPER_INLINE, 1, 1, "", run_case, prepare_case},
    {"trim", HELPER_WRAPPER, 1, 1, "", run_trim},
    {"replace", HELPER_INLINE, 3, 3, "", run_replace},
    {"math", HELPER_INLINE, 3, 3, "", run_math, prepare_math},
    {"randomValue", HELPER_INLINE, 0, 0, "type length uppercase", run_random_value,
     prepare_random_value},
    {"randomInt", HELPER_INLINE, 0, 0, "lower upper", run_random_int},
    {"randomDecimal", HELPER_INLINE, 0, 0, "lower upper", run_random_decimal},
    {"pickRandom", HELPER_INLINE, 1, ANY, "", run_pick_random},
    {"now", HELPER_INLINE, 0, 0, "offset format timezone", run_now, prepare_now},
};

const struct helper *helper_find(struct span name)
{
    for (size_t i = 0; i < ARRAY_SIZE(helpers); i++)
        if (name.size > 0 && name.data[0] == helpers[i].name[0] &&
            span_equals(name, span_of(helpers[i].name)))
            return &helpers[i];
    return NULL;
}
