"""examples/chat.c."""

import pytest
from control import reload
from frames import TEXT, close_frame, frame, open_websocket
from harness import ROOT
from outside import build_module


@pytest.fixture
def chat(installed, tmp_path):
    built = build_module(installed, ROOT / "examples/chat.c", tmp_path / "chat.so")
    return "--handler", built, "--set", f"log={tmp_path}/room"


def join(server, headers=()):
    client = server.connect().ask("/events", headers=headers)
    assert client.reply(to_head=True).headers["content-type"] == "text/event-stream"
    return client


def test_everyone_hears_everyone_and_a_reload_loses_no_line(start, chat):
    server = start(*chat, "-w3", "-t2")
    listeners = []
    while not all(worker["accepted"] for worker in server.stats()["workers"]):
        listeners.append(join(server))
    sockets = [open_websocket(server.connect(), "/socket") for _ in range(3)]

    assert server.get("/say", "POST", body="hello").status == 204
    assert {listener.read_chunk() for listener in listeners} == {b"id: 6\ndata: hello\n\n"}
    sockets[0].send(frame(TEXT, b"hi"))
    assert {listener.read_chunk() for listener in listeners} == {b"id: 9\ndata: hi\n\n"}
    for socket in sockets:
        socket.expect(TEXT, b"hello")
        socket.expect(TEXT, b"hi")

    reload(server)
    assert {listener.read_chunk() for listener in listeners} == {b""}
    assert server.get("/say", "POST", body="again").status == 204
    assert join(server, {"Last-Event-ID": 9}).read_chunk() == b"id: 15\ndata: again\n\n"
    assert server.get("/say", "POST", body="two\nlines").status == 400


def test_lines_that_arrived_before_a_reload_are_all_said(start, chat):
    server = start(*chat)
    socket = open_websocket(server.connect(), "/socket").echo("first")
    lines = "one", "two", "three"
    with server.frozen():
        socket.send(*(frame(TEXT, line) for line in lines))
        reload(server)
    for line in lines:
        socket.expect(TEXT, line)
    socket.expect_close(1001)


def test_lines_that_came_ahead_of_a_close_are_all_said(start, chat, tmp_path):
    lines = [f"{number:01000}" for number in range(40)]
    socket = open_websocket(start(*chat).connect(), "/socket")
    socket.send(*(frame(TEXT, line) for line in lines), close_frame(1000)).client.read_to_end()
    assert (tmp_path / "room").read_text().split() == lines


def test_so_are_those_of_a_client_that_left_far_behind(start, chat, tmp_path):
    server = start(*chat)
    socket = open_websocket(server.connect(), "/socket").echo("first")
    with server.frozen(), open(tmp_path / "room", "a") as room:
        room.write(f"{'.' * 999}\n" * 1000)
        socket.send(*[frame(TEXT, "mine")] * 10, close_frame(1000)).client.close()
    server.wait_stats(websockets=0)
    assert (tmp_path / "room").read_text().count("mine") == 10
