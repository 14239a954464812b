"""Which stub takes a request, and what it answers."""

import gzip
import json
import os
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import module
from mappings import stub, write_folder

TEMPLATE = {"transformers": ["response-template"]}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


@pytest.fixture
def stubs(start, tmp_path):
    return lambda *stubs, files=None, flags=(): start(
        *write_folder(tmp_path / "stubs", *stubs, files=files), *flags)


def test_each_kind_of_url(stubs):
    server = stubs(
        stub("/url?a=%41", "url"), stub({"urlPath": "/path", "method": "GET"}, "path"),
        stub({"urlPattern": r"/re/\d+\?x=.*"}, "pattern"),
        stub({"urlPathPattern": "/one|/other/[a-z]+"}, "path pattern"),
        stub({"urlPathTemplate": "/users/{id}.json", "pathParameters": {"id": {"matches": "a%20b|7"}}},
             "template"))
    for target, body in [("/url?a=%41", "url"), ("/path?any=1", "path"), ("/re/12?x=", "pattern"),
                         ("/other/abc?q", "path pattern"), ("/users/a%20b.json?q", "template"),
                         ("http://example.test/path", "path")]:
        assert server.get(target).text == body
    for target in ["/url?a=A", "/url", "/path/", "/re/12", "/other/abc/d", "/users/8.json",
                   "/users/7xjson", "/get"]:
        assert server.get(target).status == 404, target
    assert server.get("/path", "HEAD").status == 404


def test_priority_and_then_the_newest_win(stubs):
    server = stubs(stub({"urlPattern": "/a.*"}, "urgent", priority=1), stub("/a", "exact"),
                   stub("/b", "older"), stub({"urlPattern": "/.*"}, "last resort", priority=9),
                   stub({"urlPathPattern": "/b"}, "newer"), stub("/c", "first file"),
                   files={"mappings/z/more.json": json.dumps(stub("/c", "later file"))})
    assert [server.get(path).text for path in ("/a", "/b", "/c", "/d")] == [
        "urgent", "newer", "later file", "last resort"]


def query(matcher):
    return {"queryParameters": {"q": matcher}}


def body(*matchers):
    return {"bodyPatterns": matchers}


# What is asked, the requests that it takes and those that it does not: each a query, headers, a body.
CRITERIA = [
    (query({"equalTo": "a b"}), ["q=a+b", "q=x&%71=a%20b"], ["q=A+b", ""]),
    (query({"equalTo": "ab", "caseInsensitive": True}), ["q=AB"], ["q=abc"]),
    (query({"equalTo": "É.", "caseInsensitive": True}), ["q=%C3%A9."], ["q=%C3%A9x", "q=e."]),
    (query({"equalTo": ""}), ["q", "q="], [""]),
    (query({"contains": "b"}), ["q=abc"], ["q=a", ""]),
    (query({"doesNotContain": "b"}), ["q=a", ""], ["q=abc"]),
    (query({"matches": "a.c"}), ["q=a%0Ac"], ["q=abcd", ""]),
    (query({"doesNotMatch": "a+"}), ["q=b", ""], ["q=aa"]),
    (query({"absent": True}), ["r=1"], ["q="]),
    (query({"and": [{"contains": "a"}, {"not": {"contains": "b"}}]}), ["q=a"], ["q=ab", "q=c"]),
    (query({"or": [{"equalTo": "a"}, {"absent": True}]}), ["q=a", ""], ["q=b"]),
    (query({"hasExactly": [{"equalTo": "1"}, {"equalTo": "2"}]}), ["q=2&q=1"], ["q=1&q=2&q=3", "q=1"]),
    (query({"includes": [{"equalTo": "1"}, {"equalTo": "5"}]}), ["q=1&q=2&q=3&q=4&q=5"], ["q=1"]),
    ({"headers": {"x-key": {"equalTo": "k"}}}, [{"X-Key": "k"}], [{"X-Key": "K"}, {}]),
    ({"cookies": {"id": {"equalTo": "7"}}}, [{"Cookie": "a=1; id=7"}], [{"Cookie": "id=8"}, {}]),
    ({"basicAuthCredentials": {"username": "u", "password": "p"}},
     [{"Authorization": "Basic dTpw"}], [{"Authorization": "Basic dTpx"}, {}]),
    ({"host": {"equalTo": "a.test"}, "port": 81, "scheme": "http"}, [{"Host": "a.test:81"}],
     [{"Host": "a.test"}, {"Host": "b.test:81"}]),
    ({"clientIp": {"equalTo": "192.0.2.1"}}, [], [""]),
    ({"formParameters": {"f": {"equalTo": "a b"}}}, [(FORM, b"g=1&f=a+b")], [b"f=a+b", (FORM, b"f=")]),
    (body({"contains": "a"}, {"contains": "b"}), [b"ab"], [b"a", b""]),
    (body({"absent": True}), [b""], [b"a"]),
    (body({"binaryEqualTo": "AP8="}), [b"\0\xff"], [b"\0"]),
    (body({"equalToJson": '{"a": [1, 2]}'}), [b'{"a":[1.0,2]}'], [b'{"a":[2,1]}', b"{", b""]),
    (body({"equalToJson": {"a": [1, 2]}, "ignoreArrayOrder": True, "ignoreExtraElements": True}),
     [b'{"a":[2,1],"b":0}'], [b'{"a":[1]}']),
    (body({"matchesJsonPath": "$.a[?(@.n > 1)]"}), [b'{"a":[{"n":2}]}'], [b'{"a":[{"n":1}]}']),
    (body({"matchesJsonPath": {"expression": "$.a[*]", "equalTo": "2"}}), [b'{"a":[1,2]}'],
     [b'{"a":[1]}', b"{}"]),
    (body({"matchesJsonPath": {"expression": "$.a", "absent": True}}), [b"{}"], [b'{"a":1}']),
    (body({"matchesJsonPath": {"expression": "$.a", "equalToJson": [1]}}), [b'{"a":[1]}'], [b'{"a":1}']),
]


def test_matchers(stubs):
    server = stubs(*(stub({"urlPath": f"/{n}", **case[0]}) for n, case in enumerate(CRITERIA)))

    def status(n, sent):
        parts = {type(part): part for part in (sent if isinstance(sent, tuple) else [sent])}
        return server.get(f"/{n}?{parts.get(str, '')}", "POST", parts.get(dict, {}),
                          parts.get(bytes, b"")).status

    for n, (asked, taken, others) in enumerate(CRITERIA):
        statuses = [status(n, sent) for sent in taken + others]
        assert statuses == [200] * len(taken) + [404] * len(others), asked


def test_replies(stubs):
    large = bytes(range(256)) * 4000
    server = stubs(
        stub("/plain", {"status": 401, "body": "{{no}}", "headers": {
            "X-Two": ["a", "b"], "X-Number": 1, "Transfer-Encoding": "chunked", "Content-Length": "9"}}),
        stub("/json", {"jsonBody": {"n": 12345678901234567890, "s": "é"},
                       "headers": {"Content-Type": "application/json"}}),
        stub("/bytes", {"base64Body": "AP8="}), stub("/file", {"bodyFileName": "./sub//large"}),
        {"request": {"url": "/empty"}}, files={"__files/sub/large": large})
    plain = server.get("/plain")
    assert (plain.status, plain.text) == (401, "{{no}}")
    assert [field for field in plain.fields if field[0] != "Date"] == [
        ("X-Two", "a"), ("X-Two", "b"), ("X-Number", "1"), ("Content-Length", "6")]
    assert server.get("/json").text == '{"n":12345678901234567890,"s":"é"}'
    assert server.get("/json").headers["content-type"] == "application/json"
    assert server.get("/bytes").body == b"\0\xff"
    file = server.get("/file", headers={"Range": "bytes=0-1"})
    assert (file.status, file.body, sorted(file.headers)) == (200, large, ["content-length", "date"])
    assert (server.get("/empty").status, server.get("/empty").body) == (200, b"")


def test_a_long_text_is_compared_in_any_case(stubs):
    text = "Οδός, Straße, Ⱥ. " * 2000
    server = stubs(stub(body({"equalTo": text, "caseInsensitive": True})))
    assert [server.get("/", "POST", body=each.encode()).status for each in
            (text, "ΟΔΌΣ, STRAßE, ⱥ. " * 2000, text[:-1], text[:-1] + "x")] == [200, 200, 404, 404]


def test_a_compressed_body_is_unpacked_if_it_can_be(stubs):
    server = stubs(stub(body({"contains": "a"}), {"body": "{{size request.body}}", **TEMPLATE}),
                   flags=["--max-body", 1000])
    answers = [server.get("/", "POST", [("Content-Encoding", "gzip")], content)
               for content in (gzip.compress(b"a" * 1000), b"a b", gzip.compress(b"b", mtime=0))]
    assert [each.text for each in answers[:2]] == ["1000", "3"]
    assert answers[2].text.endswith('got "b"\n')


def test_the_nearest_stub_is_compared_with_the_unpacked_body(stubs):
    server = stubs(stub({"url": "/a", **body({"equalTo": "a"})}))
    reply = server.get("/b", "POST", [("Content-Encoding", "gzip")], gzip.compress(b"a"))
    assert reply.text.endswith('url: expected "/a", got "/b"\n')


def test_a_compressed_body_takes_memory_only_for_a_stub_that_reads_it(stubs):
    server = stubs(stub("/blind"), stub({"url": "/reads", **body({"contains": "a"})}),
                   flags=["--max-buffered", "8m"])
    packed = gzip.compress(b"a" * 10_000_000)
    assert [server.get(path, "POST", [("Content-Encoding", "gzip")], packed).status
            for path in ("/blind", "/reads")] == [200, 503]


def test_a_requests_text_stays_text(stubs, tmp_path):
    server = stubs(
        stub({"urlPath": "/echo"}, {"body": "{{request.query.q}}", **TEMPLATE,
                                    "headers": {"X-Echo": "{{request.query.h}}"}}),
        stub({"urlPath": "/file"}, {"bodyFileName": "{{request.query.q}}", **TEMPLATE}),
        stub("/parsed", {"bodyFileName": "a.txt", **TEMPLATE}),
        files={"__files/a.txt": "{{request.method}}", "secret": "hidden"})
    (tmp_path / "stubs/__files/link").symlink_to("../secret")
    echo = server.get("/echo?q=%7B%7Bnow%7D%7D&h=v")
    assert (echo.text, echo.headers["x-echo"]) == ("{{now}}", "v")
    split = server.get("/echo?h=a%0D%0AX-Added:+1")
    assert (split.status, "x-added" in split.headers) == (500, False)
    assert "control character in the header X-Echo" in split.text
    assert [server.get(target).text for target in ("/file?q=a.txt", "/parsed")] == ["GET", "GET"]
    for name in "../secret", "link", tmp_path / "stubs/secret", "a.txt%00", "":
        reply = server.get(f"/file?q={name}")
        assert (reply.status, "cannot read __files/" in reply.text) == (500, True)


def test_a_body_file_that_shrinks_is_logged_with_its_stub(stubs, tmp_path):
    server = stubs(stub("/a", {"bodyFileName": "a"}, name="report"), files={"__files/a": b""})
    os.truncate(tmp_path / "stubs/__files/a", 1 << 30)
    client = server.connect(receive_buffer=4096).ask("/a")
    client.read(100)
    os.truncate(tmp_path / "stubs/__files/a", 0)
    client.read_to_end()
    server.wait_log(r'"report" could not read its file \(it has shrunk\): cut the reply short')


def test_the_global_switch_makes_templates_of_all_but_binary_files(stubs):
    server = stubs(stub("/a", "{{request.path}}"), stub("/b", {"bodyFileName": "b"}),
                   files={"__files/b": b"\xff{{"}, flags=["--stub-templates"])
    assert [server.get(path).body for path in ("/a", "/b")] == [b"/a", b"\xff{{"]


def test_a_regex_has_a_limit_on_its_work(stubs):
    server = stubs(stub({"url": "/", **body({"matches": "(a+)+(b+)+[cd]"})}, name="slow"))
    reply = server.get("/", "POST", body="a" * 60 + "b" * 60)
    assert (reply.status, reply.text.startswith('the stub "slow" failed: ')) == (500, True)
    assert server.get("/", "POST", body="abc").status == 200


def test_delays_and_the_dribble_take_their_time(stubs):
    delays = [{"fixedDelayMilliseconds": 30},
              {"delayDistribution": {"type": "uniform", "lower": 30, "upper": 35}},
              {"delayDistribution": {"type": "lognormal", "median": 40, "sigma": 0.01}},
              {"delayDistribution": {"type": "lognormal", "median": 9e6, "sigma": 0.1, "maxValue": 30}},
              {"chunkedDribbleDelay": {"numberOfChunks": 3, "totalDuration": 30}}]
    server = stubs(*(stub(f"/{n}", {"status": 201, "body": "0123456", **delay})
                     for n, delay in enumerate(delays)))
    for n, delay in enumerate(delays):
        began = time.monotonic()
        reply = server.get(f"/{n}")
        assert (reply.status, reply.text) == (201, "0123456")
        assert time.monotonic() - began >= 0.03, delay


def test_faults(stubs):
    names = ["CONNECTION_RESET_BY_PEER", "EMPTY_RESPONSE", "MALFORMED_RESPONSE_CHUNK",
             "RANDOM_DATA_THEN_CLOSE"]
    server = stubs(*(stub(f"/{name}", {"fault": name}) for name in names))

    def received(name):
        with server.connect().sock as sock:
            sock.sendall(f"GET /{name} HTTP/1.1\r\nHost: a\r\n\r\n".encode())
            return b"".join(iter(lambda: sock.recv(4096), b""))

    with pytest.raises(ConnectionResetError):
        received(names[0])
    assert received(names[1]) == b""
    head, _, content = received(names[2]).partition(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 200 ") and b"Transfer-Encoding: chunked" in head
    assert content == received(names[3]) == b"?\x7f~this is not HTTP~\x7f?\r\n\r\n"


def test_a_scenario_is_exact_across_workers(stubs):
    states = ["Started", *map(str, range(1, 8))]
    server = stubs(*(stub("/next", str(n), scenarioName="ring", requiredScenarioState=state,
                          newScenarioState=states[(n + 1) % 8]) for n, state in enumerate(states)),
                   flags=["-w", 3])

    def ask(_):
        client = server.connect()
        return [client.get("/next").text for _ in range(100)]

    with ThreadPoolExecutor(8) as pool:
        answers = Counter(answer for some in pool.map(ask, range(8)) for answer in some)
    assert answers == {str(n): 100 for n in range(8)}


def test_a_miss_names_the_nearest_stub(stubs, tmp_path):
    server = stubs(
        stub({"method": "POST", "url": "/pay", "headers": {"X-Key": {"equalTo": "k"}}}, name="pay"),
        stub({"method": "GET", "url": "/pay"}), stub({"method": "GET", "urlPath": "/refunds"}),
        stub("/later", scenarioName="s", requiredScenarioState="on"))
    miss = server.get("/pay", "POST", {"X-Key": "secret"})
    assert (miss.status, miss.text.splitlines()) == (404, [
        "no stub takes POST /pay", f'the nearest is "pay", at {tmp_path}/stubs/mappings/all.json:1',
        'header X-Key: expected {"equalTo":"k"}, got "secret"'])
    server.wait_log('no stub takes POST /pay; the nearest is "pay": header X-Key: expected')
    assert "secret" not in server.log
    assert server.get("/refund?a").text.endswith('urlPath: expected "/refunds", got "/refund"\n')
    assert server.get("/later").text.endswith('scenario "s": expected the state "on"\n')


def test_a_route_comes_first_and_what_no_stub_takes_goes_on(stubs):
    picky = {"urlPattern": "/.*", "headers": {"X-Stub": {"equalTo": "yes"}}}
    server = stubs(stub(picky), flags=["--handler", "builtin", "--route", "/routed /status/201",
                                       "--fallback", "/status/202"])
    paths = "/routed", "/status/203", "/unknown"
    assert [server.get(path, headers={"X-Stub": "yes"}).status for path in paths] == [201, 200, 200]
    assert [server.get(path).status for path in paths] == [201, 203, 202]
    content = b"abc" * 30000
    assert server.get("/", "POST", body=content).body == content
    assert server.get("/upload", "POST", body=content).json()["bytes"] == len(content)
    assert server.get("/post", "POST", body=content).json()["data"] == content.decode()


def test_a_route_may_pass_to_a_stub_that_passes_too(stubs):
    server = stubs(stub({"urlPattern": "/.*", "headers": {"X-Stub": {"equalTo": "yes"}}}, name="picky"),
                   flags=["--handler", "builtin", "--route", "/* /delay/1ms?status=pass"])
    assert server.get("/", "POST", {"X-Stub": "yes"}, "mine").text == "ok"
    assert server.get("/", "POST", body="mine").text == "mine"


@pytest.mark.parametrize("flags", [[], ["--route", "/other /status/201"]], ids=["alone", "routes"])
def test_only_a_stub_that_names_a_probe_has_its_path(stubs, flags):
    server = stubs(stub("/healthz", {"status": 500}), stub({"urlPattern": ".*"}, {"status": 418},
                                                           priority=9), flags=flags)
    assert [server.get(path).status for path in ("/healthz", "/readyz", "/a")] == [500, 200, 418]
    assert server.get("/healthz", kind="admin").status == 200


def test_a_stubs_label_is_its_name_or_its_method_and_url(stubs):
    server = stubs(stub("/a", name='the "first"'), stub({"method": "GET", "urlPathPattern": "/b.*"}),
                   *(stub(f"/{end}", name="a\n" + "é" * 200 + end) for end in "de"))
    for path in "/a", "/b1", "/b2", "/c", "/d", "/e":
        server.get(path)
    server.wait_stats(requests=6)
    assert sorted((row["route"], row["status"]) for row in server.stats()["routes"]) == [
        ("GET /b.*", 200), ("a " + "é" * 150, 200), ("none", 404), ('the "first"', 200)]
    assert r'route="the \"first\""' in server.get("/metrics", kind="admin").text


def test_a_websocket_is_checked_and_served_behind_a_stub(stubs):
    server = stubs(stub({"urlPattern": "/.*", "headers": {"X-Stub": {"equalTo": "yes"}}}),
                   flags=["--handler", "builtin"])
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    assert server.get("/", headers=upgrade).status == 400
    key = {"Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA=="}
    client = server.connect().ask("/", headers=upgrade | key)
    assert client.reply(to_head=True).status == 101
    client.send(b"\x81\x82\0\0\0\0hi").expect(b"\x81\x02hi")


def test_a_modules_limits_hold_behind_a_stub(start, tmp_path):
    flags = write_folder(tmp_path / "s", stub({"headers": {"X-Stub": {"equalTo": "yes"}}}))
    sized = start(*flags, "--handler", module("bodies"))
    assert [sized.get("/count/ten", "POST", body="x" * size).status for size in (10, 11)] == [200, 413]

    server = start(*flags, "--handler", module("service"), gated=True)
    clients = [server.connect().ask("/limited") for _ in range(5)]
    server.wait_stats(route_full=1, busy=2)
    server.gate.open()
    assert sorted(client.reply().status for client in clients) == [200] * 4 + [503]


@pytest.mark.parametrize("script", [[], ["--route", "/* /sleep/0?status=pass"]])
def test_a_hook_guards_a_route_behind_a_stub(start, tmp_path, script):
    flags = write_folder(tmp_path / "s", stub({"headers": {"X-Stub": {"equalTo": "yes"}}}))
    (tmp_path / "private").mkdir()
    (tmp_path / "private/a").write_text("secret")
    server = start(*flags, *script, "--handler", module("guarded"), "--set", f"root={tmp_path}")
    reply = server.get("/private/a")
    assert (reply.status, reply.headers["x-route"]) == (401, "/private/*")
    assert server.get("/private/a", headers={"Authorization": "x"}).text == "secret"


@pytest.mark.parametrize("flags", [[], ["--record", "9"], ["--route", "/* /sleep/0?status=pass"]])
def test_a_call_that_no_stub_takes_is_answered_before_it_ends(stubs, flags):
    client = stubs(stub({"url": "/a"}), flags=flags).connect_http2()
    call = client.open("/a.B/Chat", "POST", [("content-type", "application/grpc")], end=False)
    client.wait(lambda: call.statuses)
    assert list(map(int, call.statuses)) == [404]


def test_http2_reaches_stubs(stubs):
    server = stubs(stub({"url": "/a?b", "headers": {"Host": {"matches": ".+"}}},
                        {"body": "two", "headers": {"Connection": "keep-alive", "X-Upper": "1"}}),
                   flags=["--http2"])
    reply = server.connect_http2().get("/a?b")
    assert (reply.text, reply.headers["x-upper"]) == ("two", "1")
