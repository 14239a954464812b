"""What /sleep, /burn and /delay make of a script, from a client and in a route."""

import json
import queue
import random
import re
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from client import PATIENCE, request
from grpc import StatusCode
from harness import wait_until

CONTENT = random.Random(1).randbytes(100_000)
RETRIES = json.dumps({"methodConfig": [{"name": [{}], "retryPolicy": {
    "maxAttempts": 3, "initialBackoff": "0.001s", "maxBackoff": "0.001s", "backoffMultiplier": 1,
    "retryableStatusCodes": ["UNAVAILABLE"]}}]})


def statuses(server, path, count, headers=()):
    client = server.connect().send(request(path, headers=headers) * count)
    return [client.reply().status for _ in range(count)]


@pytest.fixture(scope="module")
def plain(start_shared):
    return start_shared("--max-delay", "2ms")


@pytest.mark.parametrize("time", ["1ms..2ms", "1ms:1,2ms:1", "EXP:1ms", "p50:1ms,%20p99:2ms"])
@pytest.mark.parametrize("endpoint", ["sleep", "burn", "delay"])
def test_each_endpoint_takes_each_distribution(plain, endpoint, time):
    assert plain.get(f"/{endpoint}/{time}").status == 200


@pytest.mark.parametrize("time", ["1h..2h", "1h,2h", "exp:999h", "p1:1h,p99:2h"])
def test_a_draw_is_capped(plain, time):
    assert plain.get(f"/sleep/{time}?seed=1").text == "slept 2ms\n"


def test_a_clients_seed_gives_one_draw(plain):
    drawn = [plain.get(f"/sleep/0..2ms?seed={seed}").text for seed in (1, 2, 1)]
    assert drawn[0] == drawn[2] != drawn[1]


def test_a_routes_seed_gives_one_series_in_every_run(start):
    def series(seed, workers):
        server = start("-w", workers, "--route", f"/x /sleep/0..9us?status=200,503&seed={seed}")
        return [(reply.status, reply.text) for reply in map(server.get, ["/x"] * 30)]

    first = series(1, workers=1)
    assert {status for status, _ in first} == {200, 503}
    assert first == series(1, workers=3) != series(2, workers=1)


def test_a_seed_with_per_draws_for_each_value_in_any_order(start):
    def drawn(ids):
        server = start("--route", "/x /sleep/0?status=200,503&seed=1&per=X-Id")
        return {id: statuses(server, "/x", 16, {"X-Id": id}) for id in ids}

    first = drawn("ab")
    assert first == drawn("ba") and first["a"] != first["b"]


def test_a_sequence_goes_through_faults_and_stays_on_its_last(plain):
    path = "/sleep/0?sequence=503,reset,Close,truncate,hang,429,201"
    assert plain.get(path).status == 503
    with pytest.raises(ConnectionResetError):
        plain.connect().ask(path).read_to_end()
    plain.connect().ask(path).expect_close()
    with pytest.raises(EOFError, match="half of the body"):
        plain.get(path)
    before = plain.stats()["requests"]
    hung = plain.connect().ask(path)
    plain.wait_stats(requests=before + 1)
    assert statuses(plain, path, 4) == [429, 201, 201, 201]
    assert hung.is_quiet()
    hung.reset()


@pytest.mark.parametrize("path", ["/sleep/0?status=", "/status/"])
def test_a_fault_can_be_drawn(plain, path):
    with pytest.raises(ConnectionResetError):
        plain.connect().ask(path + "200:0,reset:1").read_to_end()


def test_each_url_and_each_value_has_its_own_sequence(plain):
    path = "/sleep/0?sequence=503,200&per=x-id"
    asked = [(path, "a"), (path, "b"), (path, "a"), (path + "&n=2", "a"), (path, "b")]
    assert [plain.get(url, headers={"X-Id": id}).status for url, id in asked] == [
        503, 503, 200, 503, 200]
    assert statuses(plain, path, 2) == [503, 200]


def test_sequences_are_exact_across_workers(start):
    server = start("-w", 3, "--route", "/one/* /sleep/0?sequence=" + "503," * 50 + "200",
                   "--route", "/each /sleep/0?sequence=500,502,200&per=X-Id")
    clients = {}
    wait_until(lambda: clients.setdefault((c := server.connect()).get("/whoami").json()["pid"], c)
               and len(clients) == 3, "a connection to each worker")

    def ask(client):
        client.send(b"".join(request(f"/one/{n}") + request("/each", headers={"X-Id": n})
                             for n in range(40)))
        return [(client.reply().status, client.reply().status) for _ in range(40)]

    with ThreadPoolExecutor(3) as pool:
        seen = list(pool.map(ask, clients.values()))
    assert Counter(one for pairs in seen for one, _ in pairs) == {503: 50, 200: 70}
    assert [sorted(each for _, each in pairs) for pairs in zip(*seen)] == [[200, 500, 502]] * 40


def test_a_sequence_outlasts_a_worker_and_a_reload_restarts_it(start):
    server = start("--route", "/x /sleep/0?sequence=500,501,502")

    def replace(act):
        [worker] = server.workers()
        act(worker)
        wait_until(lambda: worker not in server.workers())
        return server.get("/x").status

    assert server.get("/x").status == 500
    assert replace(server.kill) == 501
    assert replace(lambda _: server.signal(signal.SIGHUP)) == 500


def test_headers_and_a_body_from_a_client_are_sandboxed(plain):
    reply = plain.get("/sleep/0?status=429&header=Retry-After:+2&header=X-A:1:2&header=X-A:"
                      "&header=Content-Type:text/html&body=%3Cb%3E+%00")
    assert (reply.status, reply.body) == (429, b"<b> \0")
    assert [field for field in reply.fields if field[0] in ("Retry-After", "X-A", "Content-Type")
            ] == [("Retry-After", "2"), ("X-A", "1:2"), ("X-A", ""), ("Content-Type", "text/html")]
    assert reply.headers["content-security-policy"] == "sandbox"


@pytest.mark.parametrize("query, name, value", [
    ("status=302&header=location:/get", "location", "/get"),
    ("status=401&header=WWW-Authenticate:Bearer", "www-authenticate", "Bearer"),
    ("size=9&header=Content-Type:a/b", "content-type", "a/b"),
])
def test_a_header_replaces_the_servers_own(plain, query, name, value):
    fields = plain.get(f"/sleep/0?{query}").fields
    assert [text for field, text in fields if field.lower() == name] == [value]


@pytest.mark.parametrize("query, size", [
    ("size=0", 0), ("body=", 0), ("size=5", 5), ("size=200k", 204800), ("size=9&status=205", 0),
    ("body=x&status=205", 0)])
def test_the_size_of_the_body(plain, query, size):
    reply = plain.get(f"/sleep/0?{query}")
    assert len(reply.body) == int(reply.headers["content-length"]) == size


def test_a_route_may_do_what_a_client_may_not(start, tmp_path):
    content = random.Random(1).randbytes(300_000)
    (tmp_path / "a b.JSON").write_bytes(content)
    (tmp_path / "empty").touch()
    server = start("--route", f"/file /sleep/0?file={tmp_path}/a b.JSON&status=201",
                   "--route", f"/empty /sleep/0?file={tmp_path}/empty",
                   "--route", "/away /sleep/0?status=302&header=Location:https://elsewhere.example/"
                   "&header=Access-Control-Allow-Origin:*")
    (tmp_path / "a b.JSON").unlink()
    reply = server.get("/file")
    assert (reply.status, reply.headers["content-type"], reply.body) == (
        201, "application/json", content)
    assert server.get("/empty").body == b""
    headers = server.get("/away").headers
    assert (headers["location"], headers["access-control-allow-origin"]) == (
        "https://elsewhere.example/", "*")
    assert "content-security-policy" not in headers


@pytest.mark.parametrize("tail, cause", [
    ("2ms..1ms", "duration must be a range from the shorter"),
    ("1ms:10", "duration must be more than one time"),
    ("p99:1ms", "duration must be 2 to 16 rising percentiles"),
    ("0?status=503:30", "status must be more than one outcome"),
    ("0?status=rest", "status must be a code"),
    ("0?sequence=503:2,200", "sequence must be a list with no weights"),
    ("0?sequence=503,", "sequence must be a code"),
    ("0?sequence=503&status=200", "sequence must be given without status"),
    ("0?per=X-Id", "per must be given with sequence or seed"),
    ("0?sequence=200&per=a+b", '"a b" cannot be the name of a header'),
    ("0?header=Retry-After", "header must be Name:value"),
    ("0?header=X:a%0D%0AY:b", "X cannot be set"),
    ("0?header=Access-Control-Allow-Origin:*", "Access-Control-Allow-Origin cannot be set"),
    ("0?header=Location://elsewhere.example", "Location must be on this host"),
    ("0?size=17G", "size must be a number of bytes"),
    ("0?size=1&body=x", "only one of body, size and file"),
    ("0?file=ports.json", "file must be given in a flag"),
    ("0?seed=x", "seed must be"),
    *((f"0?{written}=1", f'there is no parameter "{written}"; did you mean "{meant}"?')
      for written, meant in [("stauts", "status"), ("sequnce", "sequence"), ("headers", "header"),
                             ("bdy", "body"), ("szie", "size"), ("sed", "seed")]),
])
def test_a_bad_script_is_refused(plain, tail, cause):
    reply = plain.get(f"/sleep/{tail}")
    assert (reply.status, reply.text[:len(cause)]) == (400, cause)


def test_a_clients_own_parameters_are_ignored(plain):
    assert plain.get("/sleep/0?page=2&state=x&site=y&_=1&status=&header=").text == "slept 0\n"


def test_a_grpc_code_in_plain_http_is_its_status(plain):
    assert statuses(plain, "/sleep/0?sequence=unavailable,NOT_FOUND,OK", 3) == [503, 404, 200]


# Scripted replies on HTTP/2, and on gRPC methods as Python's grpcio sees them.


@pytest.fixture(scope="module")
def scripted(start_shared, tmp_path_factory):
    file = tmp_path_factory.mktemp("scripted") / "reply.json"
    file.write_bytes(CONTENT)
    targets = {
        "Empty": "/sleep/1ms", "Body": "/sleep/0?body=%0A%02hi&header=X-Shard:7&status=OK",
        "File": f"/sleep/0?file={file}", "Size": "/sleep/0?size=300k", "Huge": "/sleep/0?size=4G",
        "Codes": "/sleep/0?sequence=" + ",".join(code.name for code in StatusCode),
        "Status": "/status/not_found", "Proxy": "/sleep/0?status=503",
        "Reset": "/sleep/0?status=stream-reset", "Delay": "/delay/1ms",
        "Worded": "/sleep/0?status=ABORTED&header=Grpc-Message:no stock",
        "Retry": "/sleep/0?sequence=UNAVAILABLE,UNAVAILABLE,OK&per=x-id&body=done",
    }
    return start_shared(*(f"--route=/a.B/{name} {target}" for name, target in targets.items()))


def call(server, method, *options, **more):
    with grpc.insecure_channel(server.address(), [("grpc.enable_http_proxy", 0), *options]) as dial:
        answer = dial.unary_unary(f"/a.B/{method}").future(b"ask", PATIENCE, **more)
        answer.code()
        return answer


def test_success_is_one_message(scripted):
    assert call(scripted, "Empty").result() == b""
    assert call(scripted, "File").result() == CONTENT
    assert len(call(scripted, "Size").result()) == 300 * 1024
    answer = call(scripted, "Body")
    assert (answer.result(), dict(answer.initial_metadata())["x-shard"]) == (b"\n\x02hi", "7")


def test_every_code_has_its_name(scripted):
    assert [call(scripted, "Codes").code() for _ in StatusCode] == list(StatusCode)


@pytest.mark.parametrize("method, code", [
    ("Status", StatusCode.NOT_FOUND), ("Proxy", StatusCode.UNAVAILABLE),
    ("Reset", StatusCode.INTERNAL), ("Huge", StatusCode.RESOURCE_EXHAUSTED)])
def test_other_outcomes(scripted, method, code):
    assert call(scripted, method).code() == code


def test_a_retry_policy_gets_through_a_sequence(scripted):
    assert call(scripted, "Retry", metadata=[("x-id", "a")]).code() == StatusCode.UNAVAILABLE
    retried = call(scripted, "Retry", ("grpc.service_config", RETRIES), metadata=[("x-id", "b")])
    assert retried.result() == b"done"


def test_plain_http2_gets_the_plain_reply(scripted):
    client = scripted.connect_http2()
    assert client.get("/a.B/File").body == CONTENT
    assert len(client.get("/a.B/Size").body) == 300 * 1024
    statuses = [client.get("/a.B/Retry", headers={"x-id": "c"}).status for _ in range(3)]
    assert statuses == [503, 503, 200]


def test_a_delay_ends_in_an_empty_message(scripted):
    assert call(scripted, "Delay").result() == b""


def test_a_script_may_word_its_failure(scripted):
    assert call(scripted, "Worded").details() == "no stock"


def test_a_call_is_counted_under_the_status_of_its_code(start):
    server = start("--record=9", "--access-log", "--log-format=json",
                   "--route=/a.B/C /sleep/0?sequence=UNAVAILABLE,NOT_FOUND,OK")
    for _ in range(3):
        call(server, "C")
    with server.connect_http2() as client:  # This one fails in its trailers.
        client.get("/a.Other/Echo", "POST", {"content-type": "application/grpc"}, b"\0\0\0\0\2a")

    stats = server.wait_stats(requests=4)
    assert {(row["route"], row["status"]): row["requests"] for row in stats["routes"]} == {
        ("/a.B/C", 503): 1, ("/a.B/C", 404): 1, ("/a.B/C", 200): 1, ("grpc", 500): 1}
    assert [stats["responses"][kind] for kind in ("2xx", "4xx", "5xx")] == [1, 1, 2]
    entries = server.get("/requests", kind="admin").json()["requests"]
    assert [entry["status"] for entry in entries] == [503, 404, 200, 500]
    server.wait_log("/a.Other/Echo")
    assert re.findall(r'"status":(\d+)', server.log) == ["503", "404", "200", "500"]


def test_each_outcome_has_its_own_body_and_headers(start, tmp_path):
    (tmp_path / "down.html").write_text("<p>down")
    server = start("--route", "/a /delay/0?sequence=201,429,500,503&body={}&header=X-A:all"
                   "&header=Content-Type:application/json&body.429=[]&header.429=x-a:own"
                   "&file.500=down.html", cwd=tmp_path)
    replies = [server.get("/a") for _ in range(4)]
    assert [(reply.status, reply.text, reply.headers.get("content-type"), reply.headers["x-a"])
            for reply in replies] == [
        (201, "{}", "application/json", "all"), (429, "[]", "application/json", "own"),
        (500, "<p>down", "text/html; charset=utf-8", "all"), (503, "", None, "all")]
    assert "content-security-policy" not in replies[0].headers


def test_a_plain_body_is_the_failures_where_there_is_no_success(plain):
    assert plain.get("/sleep/0?sequence=503,429,reset&body=later").text == "later"


def test_to_status_and_delay_a_clients_parameters_are_its_own(plain):
    assert plain.get("/status/200?body=x").text == ""
    assert plain.get("/delay/0?status=503").json()["args"] == {"status": "503"}


def test_a_scripts_header_replaces_the_servers_own(start):
    own = {"x-served-by": "me", "access-control-allow-credentials": "true",
           "access-control-expose-headers": "X-A", "content-security-policy": "default-src *"}
    query = "&".join(f"header={name}:{value}" for name, value in own.items())
    server = start("--name=a", "--cors-origin=http://a.test", "--route", f"/a /delay/0?{query}")
    head = server.connect().ask("/a", headers={"Origin": "http://a.test"})
    lines = [line.decode().lower() for line in iter(head.read_line, b"")]
    for name, value in own.items():
        assert [line for line in lines if line.startswith(name)] == [f"{name}: {value}".lower()]


@pytest.mark.parametrize("asked, status, body, whereabouts", [
    ("bytes=2-4", 206, "234", "bytes 2-4/10"), ("bytes=-2", 206, "89", "bytes 8-9/10"),
    ("bytes=10-", 416, "", "bytes */10"), ("pages=1", 200, "0123456789", None)])
def test_a_file_obeys_ranges(start, tmp_path, asked, status, body, whereabouts):
    (tmp_path / "a.txt").write_text("0123456789")
    reply = start("--route", "/a /sleep/0?file=a.txt", cwd=tmp_path).get("/a", headers={"Range": asked})
    assert (reply.status, reply.text, reply.headers.get("content-range")) == (status, body, whereabouts)


def test_an_endpoints_default_stays_within_max_delay(plain):
    assert plain.get("/drip").text == plain.get("/drip?delay=2ms").text == "*" * 10
    assert plain.get("/sse").text.count("data:") == 10
    assert plain.get("/drip?delay=2ms&duration=1ms").status == 400


@pytest.fixture(scope="module")
def channel(start_shared):
    server = start_shared("--route", "/shop.Orders/Get /status/NOT_FOUND?header=grpc-message:é 5%25%0A",
                          "--route", "/chat.Room/Talk /sleep/0?body=hi",
                          "--route", "/pass.Through/Get /status/pass")
    with grpc.insecure_channel(server.address(), [("grpc.enable_http_proxy", 0)]) as opened:
        yield opened


def test_a_grpc_message_arrives_as_it_was_typed(channel):
    call = channel.unary_unary("/shop.Orders/Get").future(b"", PATIENCE)
    assert (call.code(), call.details()) == (StatusCode.NOT_FOUND, "é 5%\n")


def test_a_scripted_call_is_answered_before_its_last_message(channel):
    outbox = queue.Queue()
    assert list(channel.stream_stream("/chat.Room/Talk")(iter(outbox.get, None), PATIENCE)) == [b"hi"]
    outbox.put(None)


@pytest.mark.parametrize("method, code", [
    ("/shop.Orders/Cancel", StatusCode.UNIMPLEMENTED), ("/shop.Order/Cancel", StatusCode.OK),
    ("/pass.Through/Get", StatusCode.OK), ("/pass.Through/Put", StatusCode.OK)])
def test_a_scripted_service_does_not_echo_its_other_methods(channel, method, code):
    assert channel.unary_unary(method).future(b"a", PATIENCE).code() == code


@pytest.mark.parametrize("flags", [("--fallback", "/sleep/0"), ("--route", "/* /sleep/0")])
def test_no_catch_all_takes_grpcs_own_services(start, flags):
    with grpc.insecure_channel(start(*flags).address(), [("grpc.enable_http_proxy", 0)]) as opened:
        method = opened.unary_unary("/grpc.reflection.v1.ServerReflection/ServerReflectionInfo")
        assert method.future(b"", PATIENCE).code() == StatusCode.UNIMPLEMENTED


def test_the_record_has_a_calls_first_message_but_needs_none(start):
    server = start("--record=9", "--route", "/a.B/C /status/OK")
    with server.connect_http2() as client:
        late, silent = (client.open("/a.B/C", "POST", {"content-type": "application/grpc"}, end=False)
                        for _ in range(2))
        for part in b"\0\0\0\0\2a", b"b":
            client.sync()
            client.send_body(late, part, end=False)
        assert client.reply_to(late).status == client.reply_to(silent).status == 200
    entries = server.get("/requests", kind="admin").json()["requests"]
    assert [entry["body"] for entry in entries] == ["\0\0\0\0\2ab", ""]
