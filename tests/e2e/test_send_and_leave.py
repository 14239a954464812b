"""What a client sent before it closed or reset its connection still runs, if a thread is free."""

import pytest
from client import Client, open_socket
from frames import BINARY, TEXT, close_frame, frame, open_websocket
from harness import module, wait_until
from http2_client import Http2Client
from tls_client import HTTPS, context_for, needs_tls

MESSAGES = "--handler", module("messages")
SERVICE = "--handler", module("service")
either_way = pytest.mark.parametrize("leave", [Client.close, Client.reset])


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


@needs_tls
def test_under_off_a_close_over_tls_is_no_reset(start):
    """As it would be, if the client had a session ticket that it had not read."""
    server = start("-t1", "--queue-target=off", listen=HTTPS, gated=True)
    server.hold(2)[1].close()
    server.wait_asleep()
    server.gate.open()
    server.wait_stats(requests=2)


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
