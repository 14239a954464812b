"""What becomes of a client's work when the client leaves."""

import itertools
import re
import time

import pytest
from client import Client, open_socket, request
from frames import BINARY, TEXT, close_frame, frame, open_websocket
from harness import HAS_TLS, module, wait_until
from http2_client import Http2Client
from procfs import descriptors
from tls_client import HTTPS, context_for, needs_tls

BODIES = ("--handler", module("bodies"))
either_way = pytest.mark.parametrize("leave", [Client.close, Client.reset])
MESSAGES = "--handler", module("messages")
SERVICE = "--handler", module("service")
WAYS_TO_LEAVE = [Client.close, Client.reset]

STAGES = [
    b"",
    b"GET / HT",
    request("/", "POST", {"Content-Length": 1 << 20}, "part"),
    request("/", "POST", {"Content-Length": 9, "Expect": "100-continue"}),
    request("/", "POST", {"Transfer-Encoding": "chunked"}, "9\r\npart"),
    request("/"),
    request("/") * 40 + b"GET",
    request("/", "POST", body=bytes(6 << 20)),
    request("/sleep/10ms") * 2,
    request("/delay/0.05"),
    request("/stream-bytes/100000000"),
    request("/fault/hang"),
    b"nonsense\r\n\r\n",
]


# A client that has closed its connection costs no more work, and one that half-closed is served.


@pytest.fixture(params=["tcp", "tls", "unix"])
def on_each_socket(request, start, tmp_path):
    if request.param == "tls" and not HAS_TLS:
        pytest.skip("built without OpenSSL")

    def on_each_socket(*flags):
        unix = ("--http", f"unix:{tmp_path}/http") if request.param == "unix" else ()
        listen = {"tcp": ("http", "admin"), "tls": ("https", "admin"), "unix": ("admin",)}
        server = start(*flags, *unix, *BODIES, "--access-log", listen=listen[request.param],
                       gated=True)
        server.kind = "https" if request.param == "tls" else "http"
        return server

    return on_each_socket


@either_way
def test_a_waiting_request_gives_up_its_place_at_once_and_never_runs(on_each_socket, leave):
    server = on_each_socket("-t1", "-q3")
    first, second, leaver, last = server.hold(4)
    leave(leaver)
    server.wait_stats(cancelled=1, queue_depth=2)
    server.wait_log(r"target=/gate status=499 .* reason=cancelled")

    [newcomer] = server.hold(1)
    server.gate.open()
    assert [client.reply().text for client in (first, second, last, newcomer)] == list("1234")


def test_a_request_that_waits_for_room_is_dropped_too(on_each_socket):
    server = on_each_socket("-t1", "-q0", "--when-full=block")
    [first] = server.hold(1)
    server.connect().ask("/gate").close()
    server.wait_stats(cancelled=1)
    server.gate.open()
    assert (first.reply().text, server.get("/gate").text) == ("1", "2")


@either_way
def test_a_running_handler_sees_it(on_each_socket, leave):
    server = on_each_socket()
    client = server.connect().ask("/until-cancelled")
    server.wait_stats(busy=1)
    leave(client)
    server.wait_stats(lambda stats: stats["handler_seconds"]["count"] == 1,
                      busy=0, cancelled=1, requests=0)
    server.wait_log(r"status=499 .* reason=cancelled")


def test_a_delay_ends(on_each_socket):
    server = on_each_socket("--max-delay=1h")
    client = server.connect().ask("/delay/1h")
    server.wait_stats(lambda stats: stats["bytes_in"] > 0, busy=0)
    client.close()
    server.wait_stats(cancelled=1, connections=0)


def test_a_quiet_stream_ends_and_is_logged_as_it_was_sent(on_each_socket):
    server = on_each_socket()
    client = server.connect().ask("/begin-stream")
    assert client.reply(to_head=True).status == 200 and client.read_chunk() == b"first"
    client.close()
    assert server.wait_stats(cancelled=1, connections=0)["responses"]["2xx"] == 0
    server.wait_log(r"status=200 bytes_in=0 bytes_out=5 .* reason=cancelled")


def test_a_half_close_gets_its_whole_answer_after_the_early_bytes(on_each_socket):
    server = on_each_socket("-t1")
    running, waiting = server.hold(2)
    for client in (running, waiting):
        client.half_close()
        wait_until(lambda: not client.is_quiet(), "the start of the status line")
    server.gate.open()
    assert [client.reply().text for client in (running, waiting)] == ["1", "2"]
    server.wait_stats(requests=2, cancelled=0)


def test_a_half_close_gets_a_whole_refusal_after_them(start):
    server = start("-t1", "--control", gated=True)
    server.hold(1)
    server.change(queue_timeout="1s")
    reply = server.connect().ask("/").half_close().reply()
    assert reply.headers["x-tpoold-refused"] == "queue_timeout"


def test_a_half_close_in_a_quiet_stream_gets_a_leading_zero(start):
    client = start(*BODIES).connect().ask("/begin-stream")
    assert client.reply(to_head=True).status == 200 and client.read_chunk() == b"first"
    client.half_close().expect("0").reset()


def waste_runs(server, clients, leave, count=12):
    """Each client but the first waits in the queue, gets the thread, and leaves before its run
    ends. Returns how many have, once the server has learned a bound from it."""
    time.sleep(0.5)  # A run counts as wasted only if its client stayed for longer than it took,
    for done, client in enumerate(clients[1:count + 1], 1):
        server.gate.release()
        stats = server.wait_stats(lambda stats: stats["handler_seconds"]["count"] == done)
        if stats["learned_bound"]:
            return done - 1
        server.gate.wait_arrivals(done + 1)
        leave(client)
        server.wait_stats(cancelled=done)
        time.sleep(0.03)  # and only if the clients do not all leave at once.
    return None


def test_auto_learns_a_bound_from_wasted_runs_and_forgets_it_when_the_overload_ends(start):
    server = start("-t1", gated=True)
    clients = server.hold(60)
    wasted = waste_runs(server, clients, Client.reset)
    stats = server.stats()
    bound = stats["learned_bound"]
    assert wasted >= 8 and stats["wasted_seconds"] >= wasted * 0.03
    assert 0 < bound < 20 and stats["learned_wait_seconds"] > 0

    running, *waiting = clients[wasted + 1:]
    oldest, newest = waiting[:len(waiting) - (bound - 1)], waiting[len(waiting) - (bound - 1):]
    assert {client.reply().headers["x-tpoold-refused"] for client in oldest} == {"queue_target"}
    assert server.get("/").headers["x-tpoold-refused"] == "queue_target"
    server.gate.open()
    assert {client.reply().status for client in [running, *newest]} == {200}
    server.wait_stats(learned_bound=0, learned_wait_seconds=0)


def test_off_learns_nothing(start):
    server = start("-t1", "--queue-target=off", gated=True)
    assert waste_runs(server, server.hold(13), Client.reset) is None
    assert server.stats()["wasted_seconds"] >= 11 * 0.03


def test_a_late_half_close_teaches_nothing_and_wastes_nothing(start):
    server = start("-t1", gated=True)
    clients = server.hold(13)
    time.sleep(0.5)
    for done, client in enumerate(clients, 1):
        server.gate.wait_arrivals(done)
        client.half_close()
        time.sleep(0.03)
        server.gate.release()
        assert client.reply().status == 200
    server.wait_stats(requests=13, cancelled=0, learned_bound=0, wasted_seconds=0)


def test_a_client_that_leaves_a_stream_between_events_wastes_nothing(start):
    server = start(*BODIES)
    client = server.connect().ask("/begin-stream")
    assert client.reply(to_head=True).status == 200 and client.read_chunk() == b"first"
    client.close()
    server.wait_stats(lambda stats: stats["handler_seconds"]["count"] == 1, wasted_seconds=0)


@pytest.mark.parametrize("size", [1, 100_000, 1_000_000])
def test_a_reply_to_a_client_that_has_closed_is_never_counted_as_served(on_each_socket, size):
    server = on_each_socket()
    client = server.connect()
    with server.frozen():
        client.ask(f"/bytes/{size}").close()
    server.wait_stats(cancelled=1, requests=0, connections=0)


@either_way
def test_a_plain_queue_runs_it_all_the_same_and_counts_it_as_cancelled(on_each_socket, leave):
    server = on_each_socket("-t1", "--queue-target=off")
    _, leaver, last = server.hold(3)
    leave(leaver)
    server.wait_asleep()
    server.gate.open()
    assert last.reply().text == "3"
    server.wait_stats(requests=2, cancelled=1)


def test_clients_that_leave_the_queue_change_nothing_for_the_others(start):
    server = start("-t1", gated=True)
    clients = server.hold(40)
    patient = clients[::4]
    for client in clients:
        if client not in patient:
            client.close()
    server.wait_stats(cancelled=30, queue_depth=9)
    server.gate.open()
    assert [int(client.reply().text) for client in patient] == list(range(1, 11))
    assert not re.search("refused", server.log)


def test_a_reset_that_comes_with_its_request_is_found_though_handlers_have_been_brief(start):
    server = start("-t", 2, gated=True)
    regular, leaver = server.connect(), server.connect()
    leaver.ask("/").reply()
    for _ in range(300):
        regular.ask("/sleep/0").reply()
    with server.frozen():
        leaver.ask("/gate").reset()
    server.wait_stats(cancelled=1)


@pytest.mark.also_http2
@pytest.mark.parametrize("mode", ["reject", "block"])
def test_waiting_work_of_a_client_that_reset_never_runs(serve, mode):
    server = serve("-t1", "--when-full", mode, gated=True)
    _, leaver, last = server.hold(3)
    leaver.reset()
    server.wait_stats(connections=2)
    server.gate.open()
    assert int(last.reply().text) == 2
    server.wait_stats(requests=2, cancelled=1, busy=0, queue_depth=0)


def test_a_reset_after_a_half_close_still_cancels(start):
    server = start("-t1", gated=True)
    _, leaver, last = server.hold(3)
    leaver.half_close()
    assert server.get("/healthz").status == 200  # By now the loop has seen the half-close.
    leaver.reset()
    server.wait_stats(connections=2)
    server.gate.open()
    assert int(last.reply().text) == 2


def test_a_plain_queue_runs_the_work_of_a_client_that_closed(start):
    server = start("-t1", "--queue-target=off", gated=True)
    _, half_closed, closed, last = server.hold(4)
    half_closed.half_close()
    closed.close()
    server.gate.open()
    assert int(half_closed.reply().text) == 2
    assert int(last.reply().text) == 4


def test_auto_learns_from_streams_that_are_reset_as_they_run(start):
    server = start("-t", 1, gated=True)
    client = server.connect_http2()
    streams = [client.open("/gate") for _ in range(60)]
    server.wait_stats(busy=1, queue_depth=59)
    assert waste_runs(server, streams, client.cancel)
    assert client.get("/gate").headers["x-tpoold-refused"] == "queue_target"


# What a client sent before it closed or reset its connection still runs, if a thread is free.


@either_way
def test_only_those_that_find_a_thread_run(start, leave):
    server = start("-t2", gated=True)
    clients = [server.connect() for _ in range(3)]
    server.wait_stats(connections=3)
    with server.frozen():
        for client in clients:
            leave(client.ask("/gate"))
    server.wait_stats(cancelled=3, busy=2, queue_depth=0)
    server.gate.wait_arrivals(2)
    server.gate.open()
    assert server.get("/gate").text == "3"


@either_way
def test_over_http2(start, leave):
    server = start(gated=True)
    with server.frozen():
        leave(server.connect_http2().ask("/gate").raw)
    server.gate.wait_arrivals(1)
    server.wait_stats(cancelled=1, connections=0)


@needs_tls
@either_way
@pytest.mark.parametrize("protocol, speaker", [("http/1.1", Client), ("h2", Http2Client)])
def test_with_the_last_bytes_of_a_handshake(start, leave, protocol, speaker):
    server = start(listen=HTTPS, gated=True)
    context = context_for(server)
    context.set_alpn_protocols([protocol])
    for count in range(1, 11):
        sock = context.wrap_socket(open_socket(server.address()), server_hostname="localhost")
        with server.frozen():
            speaker(sock).ask("/gate")
            leave(Client(sock))
        server.gate.wait_arrivals(count)
    server.wait_stats(cancelled=10, connections=0)


@either_way
def test_with_a_body_that_is_read_only_after_the_hooks(start, leave):
    server = start(*SERVICE, gated=True)
    with server.frozen():
        leave(server.connect().ask("/gate", "POST", body=bytes(5000)))
    server.gate.wait_arrivals(1)
    server.wait_stats(cancelled=1, connections=0)


def send_during_the_hook(server, path, **sending):
    client = server.connect_http2()
    busy = server.stats()["threads"]["busy"]
    stream = client.open(path, "POST", {"Before": "linger"}, end=False)
    server.wait_stats(busy=busy + 1)
    client.send_body(stream, bytes(5000), **sending)
    client.sync()
    return client.raw


@either_way
def test_with_a_body_that_came_during_the_hooks(start, leave):
    server = start(*SERVICE, gated=True)
    leave(send_during_the_hook(server, "/gate"))
    server.gate.wait_arrivals(1)
    server.wait_stats(cancelled=1, connections=0)


def test_but_not_with_half_of_one(start):
    server = start(*SERVICE, gated=True)
    send_during_the_hook(server, "/gate", end=False).close()
    server.wait_stats(cancelled=1, busy=0, buffered_bytes=0)
    assert server.gate.arrivals == 0


def test_nor_if_its_route_has_no_place(start):
    server = start(*SERVICE, gated=True)
    running = [server.connect().ask("/limited") for _ in range(2)]
    server.wait_stats(busy=2)
    send_during_the_hook(server, "/limited").close()
    server.wait_stats(lambda stats: stats["queue_wait_seconds"]["count"] == 1, cancelled=1, busy=2)
    server.gate.open()
    assert sorted(client.reply().text for client in running) == ["1", "2"]
    server.wait_stats(busy=0, queue_depth=0)
    assert server.get("/limited").text == "3"


def test_nor_if_the_pool_has_no_thread(start):
    server = start(*SERVICE, "-t1", gated=True)
    client = send_during_the_hook(server, "/gate")
    waiting = server.connect().ask("/gate")
    server.wait_stats(queue_depth=1)
    client.close()
    server.wait_stats(lambda stats: stats["queue_wait_seconds"]["count"] == 1, queue_depth=0)
    server.gate.open()
    assert (waiting.reply().text, server.get("/gate").text) == ("1", "2")


def test_a_reset_in_a_body_during_the_hooks_is_no_bad_request(start):
    server = start(*SERVICE, gated=True)
    client = server.connect().ask("/data", "POST", {"Before": "gate", "Content-Length": 9000})
    client.send(bytes(5000))
    server.wait_stats(busy=1)
    client.reset()
    server.wait_asleep()
    server.gate.open()
    server.wait_stats(connections=0, cancelled=1, bad_request=0)


@pytest.mark.parametrize("target, leave", [("auto", Client.close), ("off", Client.reset)])
def test_a_hook_that_goes_on_learns_of_it(start, target, leave):
    server = start(*SERVICE, "--queue-target", target)
    client = server.connect().ask("/data", "POST", {"Before": "linger"}, bytes(5000))
    server.wait_stats(busy=1)
    leave(client)
    server.wait_stats(busy=0, cancelled=1, connections=0)


@either_way
@pytest.mark.parametrize("ending, outcome", [(close_frame(1000), "requests"), (b"", "cancelled")],
                         ids=["with a Close", "without"])
def test_websocket_messages_whose_answers_cannot_be_sent(serve, leave, ending, outcome):
    server = serve(*MESSAGES)
    ws = open_websocket(server.connect(), "/commands").expect(TEXT, "hello")
    with server.frozen():
        leave(ws.send(frame(TEXT, "x" * 5000) * 5, frame(TEXT, "nap 2") * 2, ending).client)
    server.wait_stats(websockets=0, connections=0, messages_in=7, **{outcome: 1})
    wait_until(lambda: server.get("/counts").json() == {"heard": 7, "cancelled": 1}, "each step")


def test_answers_that_were_dropped_do_not_count_as_sent(start):
    server = start(*MESSAGES)
    ws = open_websocket(server.connect(), "/commands").expect(TEXT, "hello")
    with server.frozen():
        ws.send(frame(TEXT, "yawn") * 100).client.reset()
    server.wait_stats(websockets=0, messages_in=100, messages_out=1)
    wait_until(lambda: server.get("/counts").json() == {"heard": 100, "cancelled": 1}, "each step")


@pytest.mark.parametrize("path", ["/backlog", "/backlog?later=1"])
def test_those_that_were_sent_do_though_the_rest_of_their_step_was_not(start, path):
    server = start(*MESSAGES, "--access-log=-")
    ws = open_websocket(server.connect(receive_buffer=4096), path)
    ws.expect(BINARY, bytes(60000)).client.reset()
    sent = int(server.wait_log(r"/backlog.*bytes_out=(\d+)")[1])
    assert 0 < server.stats()["messages_out"] == sent // (4 + 60000) < 100


@either_way
def test_a_handler_that_writes_on_and_never_reads_is_cancelled(start, leave):
    server = start(*MESSAGES, "--io-timeout=0")
    ws = open_websocket(server.connect(), "/commands").expect(TEXT, "hello")
    leave(ws.send(frame(TEXT, "tick"), frame(TEXT, "unread")).expect(TEXT, "tick").client)
    server.wait_stats(websockets=0, connections=0, cancelled=1)


def test_so_is_one_that_does_neither_for_the_io_timeout(start):
    server = start(*MESSAGES, "--io-timeout=1s")
    ws = open_websocket(server.connect(), "/commands").send(frame(TEXT, "nap 60000"))
    wait_until(lambda: server.get("/counts").json()["heard"] == 1, "the nap")
    ws.send(frame(TEXT, "x" * 5000) * 10).client.reset()
    server.wait_stats(websockets=0, connections=0, cancelled=1)


# A client may leave at any stage: nothing leaks, and nobody else notices.


class Bystander:
    """Holds a connection throughout, and checks at the end that all else was given back."""

    def __init__(self, server):
        self.server = server
        self.client = server.connect()
        assert self.client.get("/").status == 200
        [self.worker] = server.workers()
        self.descriptors = descriptors(self.worker)

    def check(self):
        self.server.wait_stats(connections=1, busy=0, queue_depth=0)
        wait_until(lambda: descriptors(self.worker) == self.descriptors, "descriptors to close")
        assert self.client.get("/", "POST", body="mine").text == "mine"
        self.client.close()
        self.server.wait_stats(connections=0, buffered_bytes=0)


def test_at_each_stage_of_a_request(serve):
    server = serve()
    bystander = Bystander(server)
    for sent, leave in itertools.product(STAGES, WAYS_TO_LEAVE):
        leave(server.connect().send(sent))
        client = server.connect().send(sent)
        bystander.client.get("/sleep/2ms")
        leave(client)
    bystander.check()


@pytest.mark.parametrize("mode", ["reject", "block"])
def test_while_running_waiting_or_turned_away(serve, mode):
    server = serve("-t", 2, "-q", 2, "--when-full", mode, gated=True)
    bystander = Bystander(server)
    late = [server.connect() for _ in range(3)]
    streams = [server.connect("echo").send("x").expect("x") for _ in range(2)]
    held = server.hold(4)
    for client in late + streams:
        client.ask("/gate")
    server.stats()
    for client, leave in zip(held + late + streams, itertools.cycle(WAYS_TO_LEAVE)):
        leave(client)
    server.stats()
    server.gate.open()
    bystander.check()


def test_in_the_middle_of_an_echo(start):
    server = start()
    bystander = Bystander(server)
    for size, leave in itertools.product([0, 1, 50_000], WAYS_TO_LEAVE):
        leave(server.connect("echo").send(bytes(size)))
    bystander.check()


@pytest.mark.parametrize("path", ["/delay/20", "/fault/hang"])
def test_a_reset_that_arrives_with_the_request_ends_a_wait_for_nothing(serve, path):
    server = serve()
    client = server.connect()
    assert client.get("/").status == 200
    with server.frozen():
        client.ask(path).reset()
    assert server.wait_stats(connections=0)["responses"]["2xx"] == 1


def test_a_reply_never_reaches_the_next_owner_of_a_descriptor(start):
    server = start(gated=True)
    [gone] = server.hold(1)
    gone.reset()
    server.wait_stats(connections=0)
    heirs = [server.connect() for _ in range(3)]
    server.wait_stats(connections=3)
    server.gate.release()
    server.wait_stats(busy=0)
    assert [heir.get("/", "POST", body="mine").text for heir in heirs] == ["mine"] * 3
