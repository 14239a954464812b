"""Visits that carry messages or bare bytes: WebSocket, a module's protocol, and the two echoes."""

import time
from collections import Counter

import frames
from datagrams import received_so_far, send_all, udp_socket

from soak.accounts import POOL_REFUSALS, Claim, name_by_port
from soak.questions import payload
from soak.visitor import Visitor, expect, is_refusal, settle

GOING_AWAY = (1001).to_bytes(2, "big")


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
            if opcode == frames.CLOSE and back[:2] == GOING_AWAY and visitor.site.is_restless:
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


def own_protocol(visitor: Visitor) -> None:
    """One line on a connection, as a message has no header to name it."""
    with visitor.connect("tcp") as (client, visit):
        visit.claims.append(claim := Claim(name_by_port(visit.port)))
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
    host, _, port = visitor.site.addresses["udp-echo"].rpartition(":")
    sock = visitor.at_rest.enter_context(udp_socket())
    sock.connect((host, int(port)))
    visit = visitor.begin(port=0)
    sent = [payload(visitor.dice, 1400) for _ in range(visitor.dice.choice([1, 20]))]
    send_all(sock, sent)
    visit.certain["datagrams"], visit.ended = len(sent), time.monotonic()

    def collect() -> None:
        back = received_so_far(sock)
        expect(not Counter(back) - Counter(sent), "a datagram came back changed, or twice")
        visit.certain["datagrams echoed"] = len(back)

    visitor.at_rest.callback(collect)


VISITS = [websocket, websocket, own_protocol, echo, datagrams, datagrams]
