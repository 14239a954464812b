"""--record and /requests, the counters by route, and the access log's fields."""

import datetime
import json
import re
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from client import request
from control import with_and_without_master, worker_of
from harness import run_tpoold, wait_until
from metrics import scrape


def listing(server, query=""):
    reply = server.get(f"/requests?{query}", kind="admin")
    assert reply.status == 200, reply.text
    return reply.json()


def column(server, name, query=""):
    return [entry[name] for entry in listing(server, query)["requests"]]


def by_route(server):
    return {(row["route"], row["status"]): row["requests"] for row in server.stats()["routes"]}


@with_and_without_master
def test_an_entry_describes_its_request(start, mode):
    server = start("--record=5", "--route", "POST /users/{id} /sleep/5ms?status=201", *mode)
    headers = [("x-tag", "a"), ("Cookie", "a=1"), ("X-TAG", '"é"'), ("cookie", "b=2")]
    before = datetime.datetime.now(datetime.timezone.utc)
    client = server.connect()
    assert client.get("/users/7?a=b", "POST", headers, "hello").status == 201
    server.get("/healthz")

    [entry] = listing(server)["requests"]
    time = datetime.datetime.fromisoformat(entry.pop("time").replace("Z", "+00:00"))
    assert before <= time <= datetime.datetime.now(datetime.timezone.utc)
    assert entry.pop("duration_us") >= entry.pop("handler_us") >= 5000 and entry.pop("queue_us") >= 0
    assert entry == {
        "id": 1, "method": "POST", "target": "/users/7?a=b", "protocol": "HTTP/1.1",
        "headers": {"Content-Length": "5", "Cookie": "a=1; b=2", "Host": "localhost",
                    "X-Tag": 'a,"é"'},
        "truncated": False, "body": "hello", "body_bytes": 5, "peer": "127.0.0.1",
        "peer_port": client.sock.getsockname()[1], "worker": server.stats()["workers"][0]["pid"],
        "connection": 1, "route": "POST /users/{id}", "status": 201, "outcome": "served"}


def test_large_and_binary_requests_are_cut_and_stay_json(start):
    server = start("--record=5", "--record-body=1k")
    server.get("/upload", "POST", body="a" + "é" * 50_000)
    server.get("/", "POST", body=b"\xff\x00")
    server.get("/", headers={"A": "kept", "B": "x" * 9000})
    text, binary, long = listing(server)["requests"]
    assert (text["body"], text["body_bytes"]) == ("a" + "é" * 511, 100_001)
    assert (text["truncated"], binary["truncated"]) == (True, False)
    assert binary["body"] == "data:application/octet-stream;base64,/wA="
    assert (long["truncated"], long["headers"]) == (True, {"A": "kept", "Host": "localhost"})


def test_a_body_is_kept_whole_up_to_64k_and_can_be_searched(start):
    server = start("--record=5")
    bodies = ["x" * 65_533 + "end", "y" * 65_534 + "end"]
    for body in bodies:
        server.get("/post", "POST", body=body)
    assert column(server, "body") == [bodies[0], bodies[1][:-1]]
    assert column(server, "truncated") == [False, True]
    assert column(server, "id", "body=end") == column(server, "id", "body=xe&limit=1") == [1]
    assert (column(server, "id", "text=XEND"), column(server, "id", "body=XEND")) == ([1], [])
    assert column(server, "body", "text=en&body_limit=2") == ["xx", "yy"]
    assert column(server, "truncated", "body_limit=0") == [False, True]


@pytest.mark.parametrize("path, status", [("/nowhere", 404), ("/get", 405)])
def test_the_body_of_a_request_that_no_route_took_is_waited_for(start, path, status):
    server = start("--record=5")
    client = server.connect().ask(path, "POST", {"Content-Length": "6", "Expect": "100-continue"})
    assert client.reply().status == 100
    assert client.send("item=7").reply().status == status
    assert column(server, "body") == ["item=7"]


def test_a_body_that_follows_the_replys_head_is_added(start):
    server = start("--record=5", "--record-body=8")
    client = server.connect().ask("/a.B/C", "POST", {"Content-Type": "application/grpc",
                                                    "Content-Length": "12"})
    assert client.send(b"\0\0\0\0\7a").reply(to_head=True).status == 200
    client.send("bcdefg")
    server.wait_stats(requests=1)
    [entry] = listing(server)["requests"]
    assert (entry["body"], entry["body_bytes"], entry["truncated"]) == ("\0\0\0\0\7abc", 12, True)


def test_a_request_that_is_answered_before_its_body_has_come_is_truncated(start):
    server = start("--record=5", "--max-body=1k",
                   "--route", "/upload /sleep/0?sequence=503,pass")
    early = server.connect().send(request("/upload", "POST", body="abcdef")[:-3])
    assert early.reply().status == 503
    assert server.get("/upload", "POST", body="abcdef").status == 200
    assert server.connect().ask("/post", "POST", {"Content-Length": "2000"}).reply().status == 413
    assert column(server, "body") == ["abc", "abcdef", ""]
    assert column(server, "truncated") == [True, False, True]


def test_the_memory_of_large_bodies_goes_when_small_ones_replace_them(start):
    server = start("--record=8", "--no-master")

    def shared_kib_after(body):
        client = server.connect()
        for _ in range(270):
            client.get("/status/200", "POST", body=body)
        with open(f"/proc/{server.pid}/status") as status:
            return int(re.search(r"RssShmem:\s*(\d+)", status.read())[1])

    assert shared_kib_after(bytes(65_536)) - shared_kib_after(b"") > 250 * 56


def test_every_outcome_is_recorded_and_counted(start):
    server = start("--record=9", "-t1", "-q1", gated=True)
    running, waiting = server.hold(2)
    assert server.get("/get").status == 503
    waiting.reset()
    server.wait_stats(cancelled=1)
    server.gate.release()
    assert running.reply().status == 200
    assert server.connect().send("nonsense\r\n\r\n").reply().status == 400
    with pytest.raises(ConnectionResetError):
        server.get("/fault/reset")

    assert column(server, "status") == [503, 499, 200, 400, 0]
    assert column(server, "outcome") == ["queue_full", "cancelled", "served", "bad_request", "cut"]
    assert column(server, "status", "outcome=refused") == [503, 400]
    routes = column(server, "route")
    assert by_route(server) == dict.fromkeys(zip(routes, column(server, "status")), 1)


def test_a_stream_is_there_from_its_head_and_ends_in_place(start):
    server = start("--record=5")
    client = server.connect().ask("/drip?numbytes=1000&duration=20&delay=0")
    assert client.reply(to_head=True).status == 200
    assert column(server, "outcome") == ["streaming"]
    server.get("/drip?numbytes=3&duration=0.01&delay=0")
    client.reset()
    server.wait_stats(cancelled=1)
    assert column(server, "outcome") == ["cancelled", "served"]
    assert column(server, "status") == [200, 200]


def test_a_reply_whose_worker_died_before_its_end_was_cut(start):
    server = start("--record=5")
    server.get("/")
    assert server.connect().ask("/sse?duration=20").reply(to_head=True).status == 200
    unread = server.connect(receive_buffer=4096).ask("/", "POST", body=bytes(16 << 20))
    assert unread.reply(to_head=True).status == 200
    server.kill(*server.workers())
    server.wait_log("was killed")
    assert column(server, "outcome") == ["served", "cut", "cut"]


def test_filters(start):
    server = start("--record=9")
    server.get("/status/200?x=1", headers={"X-Id": "a b"})
    server.get("/status/503", "POST", {"X-Id": "c"})
    server.get("http://example.test/status/%35%303")
    for query, ids in {"path=/status/200": [1], "path=/status/503": [2, 3], "path=/status": [],
                       "method=post": [2], "status=503": [2, 3], "header=x-id:+a%20b": [1],
                       "header=X-Id": [1, 2], "header=X-Id:c&header=Host:other": [],
                       "after=1": [2, 3], "after=9": [], "status=503&method=GET": [3],
                       "limit=2": [2, 3], "limit=1&header=X-Id": [2], "outcome=cut": [],
                       "status=": [1, 2, 3], "class=5xx": [2, 3], "class=4XX": [],
                       "path_part=US/50": [2, 3], "path_part=x=1": [], "text=X=1": [1],
                       "text=id:+A+b": [1], "text=503": [2, 3], "before=3": [1, 2],
                       "before=3&limit=1": [2], "before=0": [], "after=1&before=3": [2]}.items():
        answer = listing(server, query)
        assert ([entry["id"] for entry in answer["requests"]], answer["dropped"]) == (ids, 0), query
    for query in ("stauts=200", "status=5xx", "after=-1", "header=:a", "path=/a&path=/b",
                  "class=5", "wait=2h"):
        reply = server.get(f"/requests?{query}", kind="admin")
        assert (reply.status, reply.json()["field"]) == (400, query.partition("=")[0])


def read_list(client):
    return json.loads(b"".join(iter(client.read_chunk, b"")))


def test_a_list_waits_for_its_matches_or_its_time_or_a_stop(start):
    server = start("--record=9", "-w2")
    server.get("/?mine")
    server.get()
    assert listing(server, "text=none&wait=10ms") == {
        "requests": [], "dropped": 0, "searched": {"after": 0, "last": 2}}

    two, endless = (server.connect("admin").ask(f"/requests?text=mine&wait=1h&{rest}")
                    for rest in ("limit=2", "after=1"))
    for client in two, endless:
        client.reply(to_head=True)
    server.get("/?other")
    server.get("/?MINE")
    assert [entry["target"] for entry in read_list(two)["requests"]] == ["/?mine", "/?MINE"]
    endless.read_chunk()
    assert b"/?MINE" in endless.read_chunk()
    server.signal(signal.SIGTERM)
    assert b'"searched"' in endless.read_chunk()


def test_a_list_that_waits_says_what_the_record_dropped_before_it_looked(start):
    server = start("--record=3", "-w2")
    client = server.connect()
    serving = worker_of(client)
    with server.frozen(serving):
        waiting = server.connect("admin").ask("/requests?text=mine&wait=1h&limit=1")
        waiting.reply(to_head=True)
    [other] = set(server.workers()) - {serving}
    with server.frozen(other):
        for target in "/?mine-lost", *["/"] * 300, "/?mine-kept":
            client.get(target)
    answer = read_list(waiting)
    assert [entry["target"] for entry in answer["requests"]] == ["/?mine-kept"]
    assert answer["searched"] == {"after": 303 - (3 + 256), "last": 303}


def test_a_search_of_many_large_bodies_finds_the_oldest(start):
    server = start("--record=200")
    client = server.connect()
    for mark in "Needle", *["hay"] * 199:
        client.get("/status/200", "POST", body="x" * 65_000 + mark)
    assert column(server, "id", "text=needle&limit=5&body_limit=0") == [1]


def test_the_record_is_bounded_outlasts_a_reload_and_can_be_emptied(start):
    server = start("--record=3")
    client = server.connect().send(b"".join(request(f"/?{i}") for i in range(600)))
    assert {client.reply().status for _ in range(600)} == {200}
    client.close()
    server.signal(signal.SIGHUP)
    server.wait_log("reloaded")
    assert column(server, "target") == ["/?597", "/?598", "/?599"]
    assert listing(server)["dropped"] == 597

    assert server.get("/requests?path=/", "DELETE", kind="admin").status == 400
    assert server.get("/requests", "DELETE", kind="admin").status == 200
    assert listing(server) == {"requests": [], "dropped": 0}
    server.get()
    assert (column(server, "id"), listing(server)["dropped"]) == ([601], 0)


def test_workers_share_one_order_and_a_reply_is_never_ahead_of_it(start):
    server = start("--record=2000", "-w3")

    def ask(name):
        for turn in range(40):
            server.get(f"/?{turn}", headers={"X-Client": name, "X-Padding": "x" * 2000})
            assert column(server, "target", f"header=X-Client:{name}&limit=1") == [f"/?{turn}"]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(ask, "abcd"))
    ids = column(server, "id")
    assert len(ids) == 160 and ids == sorted(set(ids))
    assert column(server, "target", "header=X-Client:a") == [f"/?{turn}" for turn in range(40)]


def test_a_long_list_waits_for_its_reader_and_may_be_left(start):
    server = start("--record=2000")
    client = server.connect()
    for _ in range(2000):
        client.get(headers={"X-Padding": "x" * 5000})
    slow, leaving = (server.connect("admin", 4096).ask("/requests") for _ in range(2))
    slow.reply(to_head=True)
    leaving.reply(to_head=True)
    leaving.reset()
    for _ in range(2600):
        client.get()
    answer = read_list(slow)
    assert answer["dropped"] > 0 and len(answer["requests"]) + answer["dropped"] == 2000


def test_routes_are_counted_by_pattern_through_crashes(start):
    server = start("-w2", "--route", "GET /users/{id} /sleep/1ms", "--route", '/a"b /status/418')
    for path in "/users/1", "/users/2", "/secret-1", "/secret-2", '/a"b', "/readyz":
        server.get(path)
    counts = {("GET /users/{id}", 200): 2, ("none", 404): 2, ('/a"b', 418): 1}
    assert by_route(server) == counts
    server.kill(*server.workers())
    wait_until(lambda: server.log.count("starting another") == 2, "the replacements")
    assert by_route(server) == counts

    samples = scrape(server)
    labels = 'route="GET /users/{id}",status="200",outcome="served"'
    assert samples[f"tpoold_route_requests_total{{{labels}}}"] == 2
    assert samples[f'tpoold_route_duration_seconds_bucket{{{labels},le="0.001"}}'] == 0
    assert samples[f'tpoold_route_duration_seconds_bucket{{{labels},le="+Inf"}}'] == 2
    assert samples[r'tpoold_route_requests_total{route="/a\"b",status="418",outcome="served"}'] == 1
    assert not any("secret" in series for series in samples)


def test_a_scripted_503_is_counted_apart_from_a_refusal_and_a_departure(start):
    server = start("-t1", "-q1", "--route", "/down /status/503", gated=True)
    assert server.get("/down").status == 503
    [held] = server.hold(1)
    leaving = server.connect().ask("/down")
    server.wait_stats(queue_depth=1)
    assert [server.get("/down").status for _ in range(2)] == [503, 503]
    leaving.reset()
    server.wait_stats(cancelled=1)
    server.gate.open()
    held.reply()

    rows = [row for row in server.stats()["routes"] if row["route"] == "/down"]
    expected = [(499, "cancelled", 1), (503, "served", 1), (503, "refused", 2)]
    assert [(row["status"], row["outcome"], row["requests"]) for row in rows] == expected
    samples = scrape(server)
    for status, outcome, count in expected:
        labels = f'{{route="/down",status="{status}",outcome="{outcome}"}}'
        assert samples["tpoold_route_requests_total" + labels] == count
        assert samples["tpoold_route_duration_seconds_count" + labels] == count


def test_the_access_log_has_the_protocol_the_connection_and_headers(start):
    server = start("--access-log", "--log-header", "X-Request-Id,Status")
    server.connect().send("GET / HTTP/1.0\r\nx-request-id: a b\r\n\r\n").reply()
    server.wait_log(re.escape('protocol=HTTP/1.0 connection=1 http_x_request_id="a b" http_status='))
    assert "expected a header's name" in run_tpoold("--log-header", "X-Id:").stderr
