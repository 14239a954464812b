"""Visits that carry messages or bare bytes: WebSocket, a module's protocol, and the two echoes."""

import time
from collections import Counter

import frames
from datagrams import received_so_far, send_all, udp_socket

from soak import routes
from soak.accounts import POOL_REFUSALS, Claim
from soak.questions import payload
from soak.visitor import HOST, Visitor, expect, is_refusal, settle

NORMAL, GOING_AWAY = (code.to_bytes(2, "big") for code in (1000, 1001))


def is_sent_away(visitor: Visitor, opcode: int, data: bytes) -> bool:
    return (opcode, data[:2]) == (frames.CLOSE, GOING_AWAY) and visitor.site.is_reloaded


def websocket(visitor: Visitor) -> None:
    dice = visitor.dice
    with visitor.connect() as (client, visit):
        claim, name = visitor.claim(visit)
        if is_refusal(claim, reply := client.send(frames.upgrade(headers=name)).reply()):
            return
        expect(reply.status == 101, f"{claim.name} got {reply}")
        settle(claim, 101)
        peer = frames.WebSocket(client)
        for _ in range(dice.choice([1, 5, 30])):
            data = payload(dice, 70_000)
            visit.possible.update(messages_in=1, messages_out=1)
            opcode, back = peer.send(frames.fragments(frames.BINARY, [data[:9], data[9:]])).read()
            if is_sent_away(visitor, opcode, back):
                visit.possible.clear()
                settle(claim, 101, "served")
                return
            expect((opcode, back) == (frames.BINARY, data), f"{claim.name} got {back[:200]!r}")
            visit.certain += visit.possible
            visit.possible.clear()
            visitor.pause()
        if dice.random() < 0.3:
            settle(claim, 101, "cancelled", *["served"] * visitor.site.is_restless)
            visitor.leave(client)
        else:
            expect(peer.send(frames.close_frame(1000)).read()[0] == frames.CLOSE, "no Close")
            settle(claim, 101, "served")


def paced_websocket(visitor: Visitor) -> None:
    """Each line of the route's file is a message. A cut has no Close frame."""
    is_cut = visitor.dice.random() < 0.5
    with visitor.connect() as (client, visit):
        claim, name = visitor.claim(visit)
        path = routes.paced(visitor.dice, "cut" if is_cut else "whole", "lines")
        if is_refusal(claim, reply := client.send(frames.upgrade(path, name)).reply()):
            return
        expect(reply.status == 101, f"{claim.name} got {reply}")
        settle(claim, 101)
        claim.is_fault = is_cut
        peer = frames.WebSocket(client)
        lines = routes.PIECES["lines"][: routes.CUT_AFTER if is_cut else None]
        visit.possible["messages_out"] = len(lines)
        for line in lines:
            opcode, data = peer.read()
            if is_sent_away(visitor, opcode, data):
                settle(claim, 101, "served")
                return
            expect((opcode, data) == (frames.TEXT, line[:-1]), f"{claim.name} got {data!r}")
            visit.certain["messages_out"] += 1
            visit.possible["messages_out"] -= 1
        try:
            opcode, data = peer.read()
        except EOFError:
            if not is_cut:
                raise
            settle(claim, 101, "cut")
            return
        expect(is_sent_away(visitor, opcode, data)
               or (opcode, data[:2], is_cut) == (frames.CLOSE, NORMAL, False),
               f"{claim.name} ended with {opcode} {data!r}")
        peer.send(frames.close_frame(1000))
        settle(claim, 101, "served")


def own_protocol(visitor: Visitor) -> None:
    """One line on a connection, which is named by its client's address, as it has no header."""
    source = next(visitor.site.sources)
    with visitor.connect("tcp", source) as (client, visit):
        visit.claims.append(claim := Claim(source))
        back = client.send(f"{claim.name}\r\n").read(1)
        while not back.endswith(b"\n"):
            back += client.read(1)
        if (reason := back[1:-1].decode()) in POOL_REFUSALS:
            settle(claim, 503, reason)
        else:
            expect(back == f"{claim.name}\r\n".encode(), f"{claim.name} got {back!r}")
            settle(claim, 200, "served")


def echo(visitor: Visitor) -> None:
    """A full pool refuses a new connection by closing it."""
    with visitor.connect("echo") as (client, visit):
        visit.possible["refused"] = 1
        is_let_in = client.send(b"!").sock.recv(1) == b"!"
        if not is_let_in and visitor.site.is_restless:
            return  # A killed worker's close looks the same.
        visit.certain["refused"], visit.possible["refused"] = not is_let_in, 0
        for _ in range(visitor.dice.choice([1, 5, 30]) * is_let_in):
            data = payload(visitor.dice, 70_000)
            expect(client.send(data).read(len(data)) == data, "an echo differs")
            visitor.pause()
        if is_let_in and visitor.dice.random() < 0.3:
            client.send(payload(visitor.dice, 70_000)).reset()


def datagrams(visitor: Visitor) -> None:
    """A refused one gets no reply, so the replies are taken only once the server is at rest."""
    sock = visitor.at_rest.enter_context(udp_socket())
    sock.connect((HOST, visitor.site.ports["udp-echo"]))
    visit = visitor.begin(port=0)
    sent = [payload(visitor.dice, 1400) for _ in range(visitor.dice.choice([1, 20]))]
    send_all(sock, sent)
    visit.certain["datagrams"], visit.ended = len(sent), time.monotonic()

    def collect() -> None:
        back = received_so_far(sock)
        expect(not Counter(back) - Counter(sent), "a datagram came back changed, or twice")
        visit.certain["datagrams echoed"] = len(back)

    visitor.at_rest.callback(collect)


VISITS = [websocket, websocket, paced_websocket, own_protocol, echo, datagrams, datagrams]
