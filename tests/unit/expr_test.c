/* Regexes, JSONPath, equalToJson and templates. `make check-wiremock` shows that these rules are
 * WireMock's. */
#include <stdio.h>

#include "server/stubs/expr/date.h"
#include "server/stubs/expr/json_pattern.h"
#include "server/stubs/expr/jsonpath.h"
#include "server/stubs/expr/path_template.h"
#include "server/stubs/expr/template.h"
#include "tests/unit/suite.h"

#define ORDER                                                                     \
    "{\"id\":7,\"note\":null,\"tags\":[\"a\",\"b\"],\"who\":{\"city\":\"Oslo\"}," \
    "\"items\":[{\"sku\":\"x1\",\"price\":2.5},{\"sku\":\"Y2\",\"price\":10,\"sold\":true}]}"
#define OVERWORKED "a regex, JSONPath or template reached the limit on work"
#define FEW_STEPS 100000 /* so that a test reaches the limit soon */

static struct arena arena;
static struct effort effort;
static struct error error;
static struct buffer out;

static void start(void)
{
    effort = effort_start(&arena);
}

static void release(void)
{
    arena_free(&arena);
    buffer_free(&out);
}

static const struct json_value *tree(const char *text)
{
    return effort_parse_json(&effort, span_of(text));
}

/* ---- Regexes ---- */

static const struct {
    const char *pattern, *start, *taken, *left;
} regexes[] = {
    {"/a/b", "/a/b", "/a/b", "/a/bc"},
    {"^/a\\.b/.*", "/a.b/", "/a.b/\n\xff", "/axb/"},
    {"abc?", "ab", "ab", "abcc"},
    {"ab|cd", "", "cd", "abcd"},
    {"a(b|c)[|]", "a", "ac|", "c"},
    {"a[(]|b", "", "b", "ab"},
    {"ab(?<=ab).", "ab", "abé", "ab"},
    {"(?i)ab", "", "AB", "A"},
    {"[\\w-.]+\\u00e9", "", "a-.é", ",é"},
    {"\\p{Alpha}[\\P{Digit}[1]]\\Q[\\E", "", "a1[", "a2["},
    {"", "", "", "a"},
    {"/a/.*", "/a/", "/a/\xff\n", "/a"},
    {"ab.*?b\\..*", "ab", "abb.", "ab."},
    {".*ab", "", "abab", "aba"},
    {".*ab?.*", "", "ca", "cb"},
    {".*^a.*", "", "ab", "ba"},
    {".*a.*|b", "", "b", "c"},
    {".*+a.*|", "", "", "a"},
};

START_TEST(a_regex_matches_the_whole_text)
{
    const struct regex *regex = regex_compile(&arena, span_of(regexes[_i].pattern), &error);

    ck_assert(span_equals(regex_literal_start(regex), span_of(regexes[_i].start)));
    ck_assert(regex_matches(regex, span_of(regexes[_i].taken), &effort));
    ck_assert(!regex_matches(regex, span_of(regexes[_i].left), &effort));
    ck_assert_int_eq(effort.failure, EFFORT_OK);
}
END_TEST

START_TEST(a_whole_match_has_groups_too)
{
    const struct regex *regex = regex_compile(&arena, SPAN("/a/(.)"), &error);
    struct span groups[REGEX_MAX_GROUPS];

    ck_assert_uint_eq(regex_find(regex, SPAN("/b/c"), groups, &effort), 0);
    ck_assert_uint_eq(regex_find(regex, SPAN("/a/c"), groups, &effort), 2);
    ck_assert(span_equals(groups[0], SPAN("/a/c")) && span_equals(groups[1], SPAN("c")));
}
END_TEST

START_TEST(a_bad_regex_is_refused)
{
    ck_assert_ptr_null(regex_compile(&arena, SPAN("a("), &error));
    ck_assert_str_eq(error.text, "the regex \"a(\" is not valid: missing closing parenthesis");
    ck_assert_ptr_null(regex_compile(&arena, SPAN("[a-z&&b]"), &error));
}
END_TEST

/* One backtracks without end; the others only scan, again and again. */
static const char *const slow_regexes[] = {"(1+)+[xy]", ".*1*+[xy]", "(?:(?=.*$).)*[xy]"};

START_TEST(a_regex_stops_at_the_limit_on_work)
{
    static char text[2000];

    memset(text, '1', sizeof(text));
    effort.steps_left = FEW_STEPS;
    ck_assert(!regex_matches(regex_compile(&arena, span_of(slow_regexes[_i]), &error),
                             (struct span){text, sizeof(text)}, &effort));
    ck_assert_str_eq(effort.cause, OVERWORKED);
}
END_TEST

START_TEST(a_search_for_plain_text_does_not_backtrack)
{
    static char text[FEW_STEPS] = "ab";
    struct span all = {text, sizeof(text)};

    effort.steps_left = FEW_STEPS;
    ck_assert(regex_matches(regex_compile(&arena, SPAN(".*ab.*"), &error), all, &effort));
    ck_assert(!regex_matches(regex_compile(&arena, SPAN(".*ba\\d+.*"), &error), all, &effort));
    ck_assert_int_eq(effort.failure, EFFORT_OK);
}
END_TEST

/* ---- JSONPath ---- */

static const char *const paths[][2] = {
    {"who.city", "\"Oslo\""},
    {"$['tags'][-1]", "\"b\""},
    {"$.tags[2]", "nothing"},
    {"$.tags[1,0]", "[\"b\",\"a\"]"},
    {"$.tags[:-1]", "[\"a\"]"},
    {"$.items[*].sku", "[\"x1\",\"Y2\"]"},
    {"$..price", "[2.5,10]"},
    {"$.who.*", "[\"Oslo\"]"},
    {"$.items.length()", "2"},
    {"$.items[?(@.price >= 2.50 && !@.sold)].sku", "[\"x1\"]"},
    {"$.items[?(@.sku =~ /y\\d/i || (@.price > $.id && @.sku < 'A'))].price", "[10]"},
    {"$[?(@.id == '7' && @.id !== '7' && @.note == null && @.tags == ['a','b'])].id", "[7]"},
    {"$[?('a' in @.tags && @.id nin [1] && @.tags size 2 && @.tags empty false)].id", "[7]"},
    {"$[?(@.tags subsetof ['a'] || @.tags noneof ['b'] || @.who.city contains 'x')]", "[]"},
    {"$.a[",
     "the JSONPath \"$.a[\" is not valid at character 5: expected an index, or a name in quotes"},
    {"$.a.sum()", "the JSONPath \"$.a.sum()\" is not valid at character 9: the only functions are "
                  "length() and size()"},
};

START_TEST(a_path_finds_or_is_refused)
{
    const struct jsonpath *path = jsonpath_compile(&arena, span_of(paths[_i][0]), &error);
    const struct json_value *found =
        path != NULL ? jsonpath_find(path, tree(ORDER), &effort) : NULL;

    if (found != NULL)
        json_write(&out, found);
    buffer_append(&out, "", 1);
    ck_assert_str_eq(path == NULL    ? error.text
                     : found == NULL ? "nothing"
                                     : out.data,
                     paths[_i][1]);
}
END_TEST

START_TEST(a_path_stops_at_the_limit_on_work)
{
    char text[201] = "";

    memset(text, '[', 100);
    memset(text + 100, ']', 100);
    effort.steps_left = FEW_STEPS;
    ck_assert(!jsonpath_matches(jsonpath_compile(&arena, SPAN("$..*..*..*..*..x"), &error),
                                tree(text), &effort));
    ck_assert_str_eq(effort.cause, OVERWORKED);
}
END_TEST

/* ---- equalToJson ---- */

static const struct {
    const char *expected;
    unsigned flags;
    const char *taken, *left;
} patterns[] = {
    {"{'a':1,'b':[2]}", 0, "{'b':[2.0],'a':1}", "{'a':1,'b':[2],'c':3}"},
    {"[90071992547409921]", 0, "[90071992547409921]", "[90071992547409922]"},
    {"{'a':[1]}", JSON_PATTERN_EXTRAS, "{'a':[1,2],'b':0}", "{'a':[2,1]}"},
    {"['${json-unit.any-number}',1]", JSON_PATTERN_ANY_ORDER, "[1,2]", "[2,2]"},
    {"[1,1]", JSON_PATTERN_ANY_ORDER | JSON_PATTERN_EXTRAS, "[0,1,1]", "[0,1,2]"},
    {"[0,1.50,true,'x',[10,{'a':2}]]", JSON_PATTERN_ANY_ORDER,
     "[[{'a':0.2e1},1E1],'x',15e-1,true,-0.0]", "[[{'b':2},10],'x',1.5,true,0]"},
    {"[1,'${json-unit.any-number}',{}]", JSON_PATTERN_ANY_ORDER, "[{},2,1]", "[{},[],1]"},
    {"{'a':'${json-unit.ignore}'}", 0, "{'a':null}", "{}"},
    {"{'a':'${json-unit.ignore-element}'}", 0, "{}", "{'b':1}"},
    {"['${json-unit.any-string}','${json-unit.any-boolean}']", 0, "['',false]", "['',0]"},
    {"'${json-unit.regex}a+'", 0, "'aa'", "'b'"},
};

START_TEST(documents_are_compared)
{
    const struct json_pattern *pattern =
        json_pattern_compile(&arena, tree(patterns[_i].expected), patterns[_i].flags, &error);

    ck_assert(json_pattern_matches(pattern, tree(patterns[_i].taken), &effort));
    ck_assert(!json_pattern_matches(pattern, tree(patterns[_i].left), &effort));
}
END_TEST

START_TEST(items_in_any_order_are_not_tried_in_every_order)
{
    struct buffer actual = {0};

    buffer_append_text(&out, "[");
    buffer_append_text(&actual, "[");
    for (int i = 0; i < 100; i++) {
        buffer_append_text(&out, "'${json-unit.ignore}',");
        buffer_append_text(&actual, "0,");
    }
    buffer_append(&out, "1]", 3);
    buffer_append(&actual, "2]", 3);
    effort.steps_left = FEW_STEPS;
    ck_assert(!json_pattern_matches(
        json_pattern_compile(&arena, tree(out.data), JSON_PATTERN_ANY_ORDER, &error),
        tree(actual.data), &effort));
    ck_assert_int_eq(effort.failure, EFFORT_OK);
    buffer_free(&actual);
}
END_TEST

#define LONG 2000

/* Of the numbers below LONG, in steps of `stride` and modulo `kinds`, with text around each. */
static const struct json_value *long_tree(const char *brackets, const char *before,
                                          const char *after, int kinds, int stride)
{
    buffer_clear(&out);
    for (int i = 0; i < LONG; i++) {
        char item[64];

        (void)snprintf(item, sizeof(item), "%c%s%d%s", i > 0 ? ',' : brackets[0], before,
                       i * stride % LONG % kinds, after);
        buffer_append_text(&out, item);
    }
    buffer_append(&out, brackets + 1, 2);
    return tree(out.data);
}

static const struct {
    const char *brackets, *before, *expected_after, *actual_after;
    int kinds;
} long_patterns[] = {
    {"[]", "", "", "", LONG},
    {"[]", "", "", "", 2},
    {"[]", "{'a':0,'id':", ",'b':'${json-unit.ignore}'}", ",'b':1,'c':2}", LONG},
    {"{}", "'", "':0", "':0", LONG},
};

START_TEST(long_documents_in_another_order_take_linear_work)
{
    const char *brackets = long_patterns[_i].brackets, *before = long_patterns[_i].before;
    const char *after = long_patterns[_i].actual_after;
    int kinds = long_patterns[_i].kinds;
    const struct json_pattern *pattern = json_pattern_compile(
        &arena, long_tree(brackets, before, long_patterns[_i].expected_after, kinds, 1),
        JSON_PATTERN_ANY_ORDER | JSON_PATTERN_EXTRAS, &error);
    const struct json_value *shuffled = long_tree(brackets, before, after, kinds, 777);
    const struct json_value *other = long_tree(brackets, before, after, kinds + 1, 778);

    effort.steps_left = 2 * FEW_STEPS;
    ck_assert(json_pattern_matches(pattern, shuffled, &effort));
    ck_assert(!json_pattern_matches(pattern, other, &effort));
    ck_assert_int_eq(effort.failure, EFFORT_OK);
}
END_TEST

/* ---- Templates ---- */

/* The output, or else why there is none. */
static const char *render(const char *text)
{
    struct received received = {
        .method = SPAN("POST"),
        .url = SPAN("/users/7.json?a=1&a=2&b=x+y%21&c="),
        .scheme = SPAN("http"),
        .authority = SPAN("[::1]:81"),
        .fields = SPAN("X-Id: {{now}}\r\nx-id: 2\r\nCookie: s=abc; t=d\r\n"),
        .body.text = SPAN(ORDER),
    };
    struct span path = SPAN("/**/{id}.json");
    struct template_request request = {&received, path, path_template_compile(&arena, path, &error),
                                       tree("{'size':3}")};
    const struct template *template = template_compile(&arena, span_of(text), &error);
    if (template == NULL)
        return error.text;

    struct span result = template_render_text(template, &request, &effort);
    return effort.failure == EFFORT_OK ? result.data : effort.cause;
}

#define AT_START "line 1, column 1 of the template: "

static const char *const templates[][2] = {
    {"{{request.path}} {{request.path.[0]}} {{request.path.id}} {{{request.method}}}",
     "/users/7.json users 7 POST"},
    {"{{request.query.a}} {{request.query.a.last}} {{request.query.b}} "
     "<{{request.query.c}}{{no.such}}>",
     "1 2 x y! <>"},
    {"{{request.headers.x-ID}} {{request.headers.X-Id.1}} {{request.cookies.t}}", "{{now}} 2 d"},
    {"{{request.host}} {{request.port}} {{request.baseUrl}} {{parameters.size}}",
     "[::1] 81 http://[::1]:81 3"},
    {"a {{~! b }}{{!-- }} --}}\\{{c}} {{'d'~}} e", "a{{c}} de"},
    {"{{jsonPath request.body '$.who'}}{{jsonPath request.body '$.tags'}}",
     "{\n  \"city\" : \"Oslo\"\n}[\"a\",\"b\"]"},
    {"{{jsonPath request.body '$.note' default='none'}}", "none"},
    {"{{#if 0}}a{{else if ''}}b{{else}}c{{/if}}{{#unless no}}d{{/unless}}", "cd"},
    {"{{#each (jsonPath request.body '$.items') as |it i|}}{{i}}{{it.sku}}={{price}}{{#unless "
     "@last}},{{/unless}}{{/each}}",
     "0x1=2.5,1Y2=10"},
    {"{{parseJson request.body 'o'}}{{#each o.who}}{{@key}}:{{this}}{{/each}}{{#with "
     "o.who}}{{city}}{{../o.id}}{{/with}}",
     "city:OsloOslo7"},
    {"{{#parseJson 'o'}}[4]{{/parseJson}}{{lookup o 0}} {{size o}} {{toJson o}}", "4 1 [ 4 ]"},
    {"{{#eq request.method 'POST'}}y{{else}}n{{/eq}} {{eq 7 '7'}} {{neq 1 2 yes='y'}} {{gt 10 9}} "
     "{{lte 'b' 'a'}}",
     "y false y true false"},
    {"{{and 1 ''}} {{or 0 1}} {{contains 'abc' 'b'}} {{contains (array 'a') 'b'}} {{matches 'ab' "
     "'a.'}}",
     "false true true false true"},
    {"{{#assign 'v'}}a{{/assign}}{{#assign 'v'}}{{v}}b{{/assign}}{{v}} {{val no or=1 "
     "assign='w'}}{{w}}",
     "ab 1"},
    {"{{regexExtract request.url '\\d'}}{{regexExtract request.url '(b)=(z)?(.)' "
     "'g'}}{{g.0}}{{g.2}}{{regexExtract 'a' 'b' default='!'}}",
     "7bx!"},
    {"{{math 0.1 '+' 0.2}} {{math 7 '/' 2}} {{math -7.0 '/' 2}} {{math 7 '%' 4}} {{math 2.5 'x' "
     "2}} {{math request.query.a '-' 3}}",
     "0.3 4 -3.5 3 5.0 -2"},
    {"{{base64 'a'}} {{#base64 padding=false}}a{{/base64}} {{base64 'YQ' decode=true}} {{urlEncode "
     "'a /'}}",
     "YQ== YQ a a+%2F"},
    {"{{upper 'aé'}}{{lower 'BȺ'}}{{upper ''}} {{capitalize 'cc я'}} {{trim ' e '}} {{replace "
     "'f-g' '-' '+'}} "
     "{{size 'é'}}",
     "AÉbⱥ Cc Я e f+g 1"},
    {"{{#each (range -1 1)}}{{.}}{{/each}} {{pickRandom 'a' 'a'}} {{randomInt lower=4 upper=5}}",
     "-101 a 4"},
    {"{{matches (randomValue type='UUID') '[0-9a-f]{8}-.{4}-4.{3}-[89ab].{3}-.{12}'}} {{matches "
     "(randomValue length=9 type='ALPHABETIC' uppercase=true) '[A-Z]{9}'}}",
     "true true"},
    {"{{matches (now) '2...-..-..T..:..:..Z'}} {{now offset='1 days' timezone='GMT+05:30' "
     "format='XXX'}}",
     "true +05:30"},
    {"{{math 1 '/' 0}}", "math has no result of up to 18 digits"},
    {"{{#each (range 1 999)}}{{#each (range 1 999)}}{{/each}}{{/each}}", OVERWORKED},
    {"{{randomValue length=9999999999}}", OVERWORKED},
    {"a\n é{{xPath request.body '/a'}}",
     "line 2, column 3 of the template: unknown helper \"xPath\""},
    {"{{#if a}}{{b}}", AT_START "the block is not closed"},
    {"{{#if a}}{{/each}}", "line 1, column 10 of the template: expected {{/if}}"},
    {"{{request.parts.a.body}}", AT_START "request.parts is not supported"},
    {"{{/if}}", AT_START "this tag belongs to no block"},
    {"{{now zone='UTC'}}", AT_START "the helper \"now\" has no option \"zone\""},
    {"{{now format='Q'}}", AT_START "the format of \"now\" is not valid"},
    {"{{math 1 '+'}}", AT_START "the helper \"math\" has too few arguments"},
    {"{{jsonPath request.body request.query.a}}",
     AT_START "the second argument of \"jsonPath\" must be in quotes"},
};

START_TEST(a_template_renders_or_is_refused)
{
    effort.steps_left = FEW_STEPS;
    ck_assert_str_eq(render(templates[_i][0]), templates[_i][1]);
}
END_TEST

START_TEST(a_loop_that_assigns_and_looks_up_takes_linear_work)
{
    effort.steps_left = 10 * FEW_STEPS;
    ck_assert_str_eq(
        render("{{val (range 1 3000) assign='all'}}{{val 0 assign='sum'}}{{#each all}}"
               "{{val (math sum '+' (lookup all @index)) assign='sum'}}{{/each}}{{sum}}"),
        "4501500");
}
END_TEST

START_TEST(output_has_a_limit)
{
    static char body[TEMPLATE_MAX_OUTPUT + 1];
    struct template_request request = {&(struct received){.body.text = {body, sizeof(body)}}};

    ck_assert(!template_render(template_compile(&arena, SPAN("{{request.body}}"), &error), &request,
                               &out, &effort));
    ck_assert_str_eq(effort.cause, "a template reached the limit on output");
}
END_TEST

/* With each size of budget, a rendering is either whole or known to have lacked memory. */
START_TEST(a_lack_of_memory_is_never_a_wrong_result)
{
    const struct template *template =
        template_compile(&arena,
                         SPAN("{{#each (jsonPath request.body '$..sku')}}{{regexExtract this "
                              "'\\d'}}{{request.query.a}}{{/each}}"),
                         &error);
    enum effort_failure failure = EFFORT_NO_MEMORY;

    for (size_t limit = 0; failure != EFFORT_OK; limit += 512) {
        struct budget budget = {.limit = limit};
        struct arena small = {.budget = &budget};
        struct effort own = effort_start(&small);
        struct template_request request = {
            &(struct received){.url = SPAN("/?a=%21"), .body.text = SPAN(ORDER)}};
        const char *text = template_render_text(template, &request, &own).data;

        failure = own.failure;
        ck_assert_int_ne(failure, EFFORT_REFUSED);
        ck_assert_str_eq(text, failure == EFFORT_OK ? "1!2!" : "");
        arena_free(&small);
        ck_assert_uint_eq(budget_used(&budget), 0);
    }
}
END_TEST

static const struct {
    const char *offset, *zone, *pattern, *text;
} dates[] = {
    {"0 days", "UTC", "", "2024-01-31T23:04:05Z"},
    {"1 months", "UTC", "EEE, d MMM yy hh:mm a", "Thu, 29 Feb 24 11:04 PM"},
    {"-2 years", "GMT-03:30", "EEEE MMMM D 'o''c' H.SSS Z", "Monday January 31 o'c 19.067 -0330"},
    {"0 days", "Australia/Sydney", "d HH z X", "1 10 AEDT +11"},
    {"5 months", "Australia/Sydney", "", "2024-07-01T09:04:05+10:00"},
    {"1 seconds", "UTC", "epoch", "1706742246067"},
};

START_TEST(a_time_is_shifted_and_written)
{
    const struct date_zone *zone = date_zone_load(&arena, span_of(dates[_i].zone), &error);
    int64_t unix_ms = INT64_C(1706742245067);
    char text[DATE_BYTES(40)];

    ck_assert_msg(zone != NULL, "%s", error.text);
    ck_assert(date_shift(&unix_ms, span_of(dates[_i].offset)));
    *date_write(text, unix_ms, span_of(dates[_i].pattern), zone) = '\0';
    ck_assert_str_eq(text, dates[_i].text);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("expr", &tests);

    tcase_add_checked_fixture(tests, start, release);
    tcase_add_loop_test(tests, a_regex_matches_the_whole_text, 0, ARRAY_SIZE(regexes));
    tcase_add_test(tests, a_whole_match_has_groups_too);
    tcase_add_test(tests, a_bad_regex_is_refused);
    tcase_add_loop_test(tests, a_regex_stops_at_the_limit_on_work, 0, ARRAY_SIZE(slow_regexes));
    tcase_add_test(tests, a_search_for_plain_text_does_not_backtrack);
    tcase_add_loop_test(tests, a_path_finds_or_is_refused, 0, ARRAY_SIZE(paths));
    tcase_add_test(tests, a_path_stops_at_the_limit_on_work);
    tcase_add_loop_test(tests, documents_are_compared, 0, ARRAY_SIZE(patterns));
    tcase_add_test(tests, items_in_any_order_are_not_tried_in_every_order);
    tcase_add_loop_test(tests, long_documents_in_another_order_take_linear_work, 0,
                        ARRAY_SIZE(long_patterns));
    tcase_add_loop_test(tests, a_template_renders_or_is_refused, 0, ARRAY_SIZE(templates));
    tcase_add_test(tests, a_loop_that_assigns_and_looks_up_takes_linear_work);
    tcase_add_test(tests, output_has_a_limit);
    tcase_add_test(tests, a_lack_of_memory_is_never_a_wrong_result);
    tcase_add_loop_test(tests, a_time_is_shifted_and_written, 0, ARRAY_SIZE(dates));
    return suite;
}
