"""A case for each rule."""

import json

from wiremock.case import Case, Request, post

ORDER = json.dumps({
    "id": 7, "name": "Zoë \"Z\"", "paid": True, "note": None, "big": 12345678901234567890123,
    "tags": ["a", "b"], "none": [], "blank": "", "who": {"city": "Oslo", "zip": [1, {"x": 2}]},
    "items": [{"sku": "x1", "price": 2.5, "n": 1}, {"sku": "Y2", "price": 10, "sold": False}],
})
RICH = Request(
    "/one/t%20wo?a=1&a=2&b=x+y%21&c=",
    "POST",
    (("X-Id", "first"), ("X-Id", "second"), ("Cookie", "s=abc; t=d")),
    ORDER,
)
FORM = (("Content-Type", "application/x-www-form-urlencoded"),)


def takes(request: dict[str, object], *requests: Request, differs: str = "") -> Case:
    if not any(key.startswith("url") for key in request):
        request = request | {"urlPath": "@@"}
    mapping: dict[str, object] = {"request": dict[str, object](method="ANY") | request, "response": {}}
    return Case("matching", [mapping], list(requests), differs=differs)


def body(matcher: dict[str, object], *bodies: str, differs: str = "") -> Case:
    return takes({"bodyPatterns": [matcher]}, *map(post, bodies), differs=differs)


def at(expression: str, **matcher: object) -> Case:
    operand = matcher | {"expression": expression} if matcher else expression
    return body({"matchesJsonPath": operand}, ORDER, "[]", "{}", "", "text")


def replies(response: dict[str, object], *requests: Request, shape: str = "", differs: str = "") -> Case:
    request = {"method": "ANY", "urlPathTemplate": "@@/{first}/{second}"}
    files = {"plain.txt": "as it is\n", "one.txt": "for {{request.method}}"}
    mappings: list[dict[str, object]] = [{"request": request, "response": response}]
    return Case("reply", mappings, list(requests) or [RICH], files, shape, differs)


def renders(template: str, *requests: Request, shape: str = "", differs: str = "") -> Case:
    response: dict[str, object] = {"body": template, "transformers": ["response-template"]}
    response["transformerParameters"] = {"size": 3, "list": ["p", "q"]}
    return replies(response, *requests, shape=shape, differs=differs)


def headers(name: str, *values: str) -> Request:
    return Request(headers=tuple((name, value) for value in values))


def step(state: str, following: str) -> dict[str, object]:
    scenario = {"scenarioName": "@@", "requiredScenarioState": state, "newScenarioState": following}
    return {**scenario, "request": {"method": "GET", "url": "@@"}, "response": {"body": state}}


URLS = [Request(url) for url in ("", "/", "?", "/a", "/a/", "/a?x=1", "/a%20b", "/A", "/a/b", "/%61", "/a.json")]
QUERIES = [Request(url) for url in ("", "?x", "?x=", "?x=a", "?x=a&x=b", "?x=b&x=a&x=c", "?x=a+b", "?X=a", "?%78=%61")]
TEXT_MATCHERS: list[dict[str, object]] = [
    {"equalTo": "a"}, {"equalTo": ""}, {"equalTo": "a b"}, 
    {"contains": "b"}, {"doesNotContain": "b"}, {"matches": ".*"}, {"doesNotMatch": "a"},
    {"absent": True}, {"not": {"equalTo": "a"}}, {"or": [{"absent": True}, {"equalTo": "b"}]},
    {"and": [{"contains": "a"}, {"contains": "b"}]},
]

ANY_CASE = {"equalTo": "A", "caseInsensitive": True}

MATCHING = [
    *(takes({kind: "@@/a"}, *URLS) for kind in ("url", "urlPath", "urlPattern", "urlPathPattern")),
    takes({"url": "@@/a%20b"}, *URLS),
    takes({"urlPattern": r"@@/a\?x=\d|@@/A"}, *URLS),
    takes({"urlPathTemplate": "@@/{id}"}, *URLS),
    takes({"urlPathTemplate": "@@/{id}.json"}, *URLS),
    takes({"urlPathTemplate": "@@/{id}", "pathParameters": {"id": {"equalTo": "a"}}}, *URLS),
    takes({"headers": {"X": ANY_CASE}}, headers("X", "a"), headers("X", "b"), Request()),
    takes({"method": "GET"}, Request(), Request(method="HEAD"), post("")),
    *(takes({"queryParameters": {"x": each}}, *QUERIES) for each in TEXT_MATCHERS),
    *(takes({"queryParameters": {"x": {kind: [{"equalTo": "a"}, {"equalTo": "b"}]}}}, *QUERIES)
      for kind in ("hasExactly", "includes")),
    *(takes({"headers": {"X": each}}, Request(), headers("x", "a"), headers("X", "b", "a"), headers("X", "a, b"))
      for each in TEXT_MATCHERS),
    *(takes({"cookies": {"x": each}}, Request(), headers("Cookie", "x=a"), headers("Cookie", "y=a; x=b"))
      for each in TEXT_MATCHERS),
    *(body(each, "", "a", "a b", "b\na") for each in TEXT_MATCHERS),
    takes({"formParameters": {"x": {"equalTo": "a b"}}},
          *(Request("", "POST", FORM, each) for each in ("x=a+b", "y=1&x=a%20b", "x=a")), post("x=a+b")),
    takes({"basicAuthCredentials": {"username": "u", "password": "p"}}, Request(),
          *(headers("Authorization", each) for each in ("Basic dTpw", "basic dTpw", "Basic dTpx"))),
    *(body({"matches": each}, "a", "ab", "a\n", "a\nb", "é", "A-", "a.", "aa") for each in (
        "a.*", "a$", ".", "ab?", "a|ab", r"[\w-.]+", r"\p{Alpha}+", r"\u00e9", r"\Qa.\E", "(?i)a-?",
        "[a[b]]+", r"(a)\1", "a(?!b).*", r"\w", r"a(?<=a)b", r"[^\p{Lower}]+", "a{2}", r"\p{L}",
    )),
]

JSON = [
    body({"equalToJson": {"a": 1, "b": [1, 2]}}, '{"b":[1,2],"a":1.0}', '{"a":1,"b":[2,1]}', '{"a":"1","b":[1,2]}',
         '{"a":1,"b":[1,2],"c":0}', '{"a":0,"a":1e0,"b":[1,2]}', "{'a':1,'b':[1,2]} // so", "", "{"),
    body({"equalToJson": "[12345678901234567890123]"}, "[12345678901234567890123]", "[12345678901234567890124]"),
    body({"equalToJson": "{'a': 'it\"s'}"}, '{"a":"it\\"s"}', '{"a":"\\u0069t\\"s"}', "{}"),
    *(body({"equalToJson": '["${json-unit.any-number}", 1]', "ignoreArrayOrder": order, "ignoreExtraElements": extra},
           "[1,2]", "[2,1]", "[2,2]", "[2,1,3]", "[3,2,1]", "[1]")
      for order in (False, True) for extra in (False, True)),
    *(body({"equalToJson": {"a": "${json-unit." + each}}, *(f'{{"a":{value}}}' for value in ('"ab"', 1, "true", "null", "{}")), "{}")
      for each in ("ignore}", "ignore-element}", "any-string}", "any-number}", "any-boolean}", "regex}a", "regex}[a-z1]+")),
    *map(at, (
        "$.id", "id", "$.note", "$.none", "$.blank", "$.missing", "$.who.zip[1].x", "$['who'][\"city\"]",
        "$.tags[2]", "$.tags[-1]", "$.tags[1:]", "$.tags[:0]", "$.tags[0,5]", "$..x", "$..nothing", "$.items[*].sold",
        "$.tags.length()", "$.items[*].missing", "$.[?(@.id == 7)]", "$..[?(@.x == 2)]",
    )),
    *(at(f"$[?({each})]") for each in (
        "@.id", "@.note", "!@.missing", "@.id == '7'", "@.id === '7'", "@.id != 7.0", "@.missing != 1", "@.note == null",
        "@.missing == null", "@.paid == true", "@.name =~ /zo.*/i", "@.id =~ /7/", "@.tags =~ /b/", "@.missing =~ /.*/",
        "@.tags.length() == 2", "@.tags.size() > 2", "@.tags size 2", "@.none empty true", "@.blank empty false",
        "'a' in @.tags", "@.id nin [1, 2]", "@.tags contains 'b'", "@.name contains 'Z'", "@.tags == ['a', 'b']",
        "@.tags subsetof ['a', 'b', 'c']", "@.tags anyof ['c']", "@.tags noneof ['c']", "@.who.city < 'P'",
        "@.big > 12345678901234567890122", "(@.id < 3 || @.paid == true) && !(@.id > 7)", "@.items[?(@.n == 1)]",
        "@.items[?(@.n == 2)]", "@.items[0].n < $.id",
    )),
    at("$.items[?(@.price > 2.5 && @.sku == \"Y2\")]"),
    at("$.tags[?(@ == 'b')]"),
    *(body({"matchesJsonPath": f"$[?({each})]"}, '{"a":"1"}', '{"a":1}', '{"a":1.0}', '{"a":[1]}', '{"a":["1"]}', '{"a":{}}')
      for each in ("@.a in [1]", "@.a in ['1']", "@.a == 1", "@.a == '1'", "@.a contains 1", "@.a anyof [1]", "@.a empty false")),
    at("$.id", equalTo="7"), at("$.paid", equalTo="true"), at("$.tags", equalTo="b"), at("$.tags", contains="["),
    at("$..sku", matches="Y."), at("$.missing", absent=True), at("$.note", absent=True), at("$.none", absent=True),
    at("$.missing", doesNotMatch="a"), at("$.who", contains='"city" : "Oslo"'), at("$.tags.size()", equalTo="2"),
    at("$.who.zip[1]", equalToJson='{"x":2}'), at("$.tags", equalToJson='["a","b"]'),
    at("$.items[?(@.n == 1)]", equalToJson='{"sku":"x1","price":2.5,"n":1}'),
    at("$.items[?(@.n == 1)]", equalToJson='[{"sku":"x1","price":2.5,"n":1}]'),
]

TEMPLATED = {"transformers": ["response-template"]}
REPLIES = [
    replies({"status": 418, "headers": {"A": "1", "B": ["2", "3"]}, "body": "{{request.url}} é"}),
    replies({"jsonBody": {"a": [1, 2.5, None, "é\n\x01"], "b": {}}}),
    replies({"jsonBody": [12345678901234567890123, "/"]}),
    replies({"base64Body": "AAEC/w=="}),
    replies({"status": 204}),
    replies({"body": "a", "headers": {"Content-Type": "text/plain"}}, Request("/a/b", "HEAD")),
    replies({"bodyFileName": "plain.txt", "fixedDelayMilliseconds": 1}),
    replies({"bodyFileName": "missing.txt"}),
    replies({"body": "0123456789", "chunkedDribbleDelay": {"numberOfChunks": 3, "totalDuration": 3}}),
    replies({"bodyFileName": "{{request.path.first}}.txt", "headers": {"A": "{{request.query.a}}"}, **TEMPLATED}),
    replies({"jsonBody": {"id": "{{jsonPath request.body '$.id'}}"}, **TEMPLATED}),
    *(replies({"fault": each}) for each in
      ("EMPTY_RESPONSE", "CONNECTION_RESET_BY_PEER", "MALFORMED_RESPONSE_CHUNK", "RANDOM_DATA_THEN_CLOSE")),
    body({"equalTo": "É.(a", "caseInsensitive": True}, "é.(A", "éx(a", "e.(a"),
    Case("names", [{"request": {"urlPathTemplate": "@@/{a}-{b}"},
                    "response": dict[str, object](body="{{request.path.a}}", **TEMPLATED)}],
         [Request("/x-y"), Request("/x-y-z")]),
    Case("scenario", [step("Started", "b"), step("b", "c")], 3 * [Request()]),
    Case("newest", [{"request": {"url": "@@"}, "response": {"body": each}} for each in "abc"], [Request()]),
]

PARSED = "{{parseJson request.body 'o'}}"
TEMPLATES = [
    *(renders("<{{request.%s}}>" % each) for each in (
        "url", "path", "path.[2]", "path.1", "pathSegments.[1]", "path.second", "path.[9]", "method", "host", "port", "scheme",
        "baseUrl", "clientIp", "query.a", "query.a.1", "query.a.last", "query.a.[-1]", "query.b", "query.c", "query.d",
        "headers.X-Id", "headers.[x-id].[1]", "cookies.t", "body", "bodyAsBase64", "requestLine.query.a", "requestLine.path", "nothing.at.all",
    )),
    *(renders("<{{jsonPath request.body '%s'}}>" % each) for each in (
        "$.id", "$.name", "$.paid", "$.note", "$.big", "$.tags", "$.none", "$.who", "$.items", "$.missing", "$.missing.more",
        "$.items[?(@.n == 1)].sku", "$.items[0].price", "$.tags.length()", "$.tags[5]",
    )),
    renders("<{{jsonPath request.body '$.id'}}>", Request("/a/b"), post("{}", "/a/b")),
    renders("<{{jsonPath request.body '$.id'}}>", post("<a/>", "/a/b"), post("{", "/a/b"), post("text", "/a/b")),
    renders("{{#if (jsonPath request.body '$.a')}}y{{else}}n{{/if}}",
            *(post(f'{{"a":{each}}}', "/a/b") for each in ("0", "false", '"false"', "[]", "{}", '""', "null"))),
    renders("{{upper 'éa я'}} {{lower 'ÉA Я'}} {{capitalize 'éa  яB-c'}} <{{upper ''}}>"),
    renders("{{request.body}}", post("{{request.method}}", "/a/b")),
    *map(renders, (
        "{{jsonPath request.body '$.missing' default='d'}} {{parameters.size}} {{parameters.list.1}}",
        "{\"a\":{{{request.method}}}, {{& request.method}} {{ request.method }} }",
        "a {{request.method~}} b {{! c }} {{!-- }} --}} \\{{d}} \n{{#if true}}\n e\n{{/if}}\n",
        "{{#if request.query.a}}y{{else}}n{{/if}} {{#if request.query.d}}y{{^}}n{{/if}} {{#unless request.query.d}}u{{/unless}}",
        "{{#if request.query.c}}y{{else}}n{{/if}}",
        "{{#if 0}}a{{else if ''}}b{{else if 'x'}}c{{else}}d{{/if}}",
        "{{#each request.query.a}}{{@index}}:{{this}}{{#unless @last}},{{/unless}}{{/each}}",
        "{{#each request.query as |value name|}}{{name}}={{value}};{{/each}}",
        "{{#each (jsonPath request.body '$.items') as |item i|}}{{i}}{{item.sku}}{{price}}{{#if @first}}!{{/if}}{{/each}}",
        "{{#each (jsonPath request.body '$.items')}}{{jsonPath this '$.sku'}}{{../request.method}}{{/each}}",
        "{{#each (jsonPath request.body '$.none')}}x{{else}}empty{{/each}}",
        "{{#with (jsonPath request.body '$.who')}}{{city}}{{/with}}",
        "{{#eq request.path.1 'one'}}y{{else}}n{{/eq}} {{eq 1 1}} {{eq 'a' 'b' yes='y' no='n'}} {{neq 1 2}}",
        "{{eq request.query.a.0 '1'}} {{eq request.headers.X-Id.0 'other'}}",
        "{{eq (jsonPath request.body '$.id') 7}} {{eq (jsonPath request.body '$.id') '7'}} {{eq (jsonPath request.body '$.paid') true}}",
        "{{gt 2 1}} {{gte 1 1}} {{lt 'a' 'b'}} {{lte 3 2}} {{and true ''}} {{or false 'a'}} {{not true}}",
        "{{#contains request.url 'one'}}y{{/contains}} {{contains (array 'a' 'b') 'c'}} {{#matches request.method 'P.*'}}y{{/matches}}",
        "{{#assign 'v'}}<{{request.method}}>{{/assign}}{{v}}{{#assign 'v'}}{{v}}2{{/assign}}{{v}}",
        "{{val request.query.d or='x'}} {{val 5 assign='n'}}{{n}}",
        PARSED + "{{o.who.city}} {{o.tags.[1]}} {{o.items.0.price}} {{size o.tags}} {{lookup o.who 'city'}} {{lookup o.tags 0}}",
        PARSED + "{{toJson o.who}} {{#each o.who}}{{@key}} {{/each}}",
        "{{#parseJson 'o'}}{\"a\": [\"{{request.method}}\"]}{{/parseJson}}{{o.a.0}} {{lookup (parseJson request.body) 'id'}}",
        "{{regexExtract request.url '[a-z]=\\d'}} {{regexExtract request.url 'zz' default='d'}}",
        "{{regexExtract request.url '(b)=(\\w)' 'parts'}}{{parts.0}}{{parts.1}}",
        "{{regexExtract request.url 'zz'}}",
        "{{math 1 '+' 2}} {{math 7 '/' 2}} {{math 7.0 '/' 2}} {{math 7 '%' 4}} {{math 3 'x' -2}} {{math '0.1' '+' 0.2}} {{math 2.5 '*' 2}}",
        "{{math request.query.a '-' 5}} {{math (jsonPath request.body '$.id') '*' 1000000000}}",
        "{{math 'a' '+' 1}}",
        "{{math 1 '/' 0}}",
        "{{base64 'é?'}} {{base64 'a' padding=false}} {{base64 'w6k/' decode=true}} {{#base64}}{{request.method}}{{/base64}}",
        "{{urlEncode 'a b/é*~'}} {{urlEncode 'a+b%21' decode=true}}",
        "{{upper 'ab'}} {{lower request.method}} {{capitalize 'ab cd'}} {{trim ' a '}}{{#trim}} b {{/trim}} {{replace 'aXbX' 'X' '--'}} {{size 'abc'}}",
        "{{#each (range -1 2)}}{{this}} {{/each}}{{#each (array 1 'b')}}{{this}}{{/each}}",
        "{{pickRandom 'a'}} {{pickRandom (array 'b')}} {{randomInt lower=4 upper=5}}",
        "{{now format='yyyy-MM-dd'}} {{now offset='-3 days' format='EEE, d MMM yy D u EEEE MMMM'}} {{now offset='13 months' format=\"YYYY 'o''c' M\"}}",
        "{{now timezone='Australia/Sydney' format='d Z X XXX z'}} {{now timezone='GMT-03:30' format='Z'}} {{now format='X z'}}",
    )),
    renders("{{now}}", shape=r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ"),
    renders("{{now timezone='Asia/Kolkata'}}", shape=r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\+05:30"),
    renders("{{now format='epoch'}} {{now format='unix'}}", shape=r"\d{13} \d{10}"),
    renders("{{now format='hh:mm:ss.SSS a'}}", shape=r"\d\d:\d\d:\d\d\.\d{3} [AP]M"),
    renders("{{randomValue type='UUID'}}", shape=r"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"),
    renders("{{randomValue}} {{randomValue length=40 type='ALPHABETIC' uppercase=true}}", shape="[a-z0-9]{36} [A-Z]{40}"),
    renders("{{randomValue length=9 type='NUMERIC'}} {{randomValue length=50 type='HEXADECIMAL'}}", shape=r"\d{9} [0-9a-f]{50}"),
    renders("{{randomInt}} {{randomDecimal lower=1.5 upper=2.0}}", shape=r"-?\d+ 1\.[5-9]\d*"),
]

DIFFERENCES = [
    takes({"headers": {"X": ANY_CASE}}, headers("X", "b", "a"), differs="any one value may match"),
    body({"matchesJsonPath": {"expression": "$.*", "equalTo": "a"}}, "[null]", differs="no failure"),
    body({"matchesJsonPath": "$[?(@.a empty true || @.a)]"}, '{"a":{}}', differs="|| goes on"),
    body({"matchesJsonPath": "$"}, "text", differs="only JSON is JSON"),
    renders("{{jsonPath request.body '$.items[*].n'}}", differs="a missing member adds no null"),
    renders("{{jsonPath request.body '$.a'}}", post('{"a":1.50}', "/a/b"), differs="as written"),
    renders("{{jsonPath request.body '$.a'}}", post('{"a":["x/y"]}', "/a/b"), differs="a bare slash"),
    replies({"jsonBody": [1e-07]}, differs="as written"),
    renders("{{eq request.method 'POST'}}", differs="eq compares what prints"),
    renders("{{eq request.query.a '1'}}", differs="eq compares what prints"),
    renders("{{#each (jsonPath request.body '$.items') as |it|}}{{this.n}}{{/each}}", differs="this is the item"),
    renders("a {{~request.method}}", differs="~ always trims"),
    renders(PARSED + "{{o.who}}", differs="an object prints as JSON"),
    renders("{{math 10000000 '+' 0.5}}", differs="no exponent"),
    renders("{{upper 'ß'}}", differs="a letter stays one letter"),
]

CASES = [*MATCHING, *JSON, *REPLIES, *TEMPLATES, *DIFFERENCES]
