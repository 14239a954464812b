"""--proxy-protocol on each kind of listener."""

import contextlib
import ipaddress
import struct
import time

import pytest

from client import Client, request
from harness import wait_until
from tls_client import ManualTls, context_for, needs_tls

V1 = b"PROXY TCP4 192.0.2.7 192.0.2.1 4000 80\r\n"


def v2(command, family, rest=b""):
    return b"\r\n\r\n\0\r\nQUIT\n" + struct.pack("!BBH", command, family, len(rest)) + rest


def v2_from(client, padding=0):
    address = ipaddress.ip_address(client)
    extra = struct.pack("!BH", 4, padding) + bytes(padding)
    return v2(0x21, 0x11 if address.version == 4 else 0x21,
              address.packed * 2 + struct.pack("!HH", 4000, 80) + extra)


HEADERS = {
    "v1 IPv4": (V1, "192.0.2.7"),
    "v1 IPv6": (b"PROXY TCP6 2001:db8::7 ::1 4000 80\r\n", "2001:db8::7"),
    "v1 unknown": (b"PROXY UNKNOWN\r\n", "127.0.0.1"),
    "v2 IPv4": (v2_from("192.0.2.8"), "192.0.2.8"),
    "v2 IPv6": (v2_from("2001:db8::8"), "2001:db8::8"),
    "v2 local": (v2(0x20, 0), "127.0.0.1"),
    "v2 of 4096 bytes": (v2_from("192.0.2.9", padding=4065), "192.0.2.9"),
}


@pytest.fixture(scope="module")
def proxied(start_shared):
    return start_shared("--proxy-protocol", "--access-log", "on")


@pytest.mark.parametrize("header, origin", HEADERS.values(), ids=HEADERS)
def test_the_client_reaches_handlers_and_the_log(proxied, header, origin):
    with proxied.connect() as client:
        assert client.send(header + request("/ip")).reply().json() == {"origin": origin}
        assert client.get("/ip").json() == {"origin": origin}
    proxied.wait_log(f'client="?{origin}')


@pytest.mark.parametrize("header", [V1, v2_from("192.0.2.7")], ids=["v1", "v2"])
def test_a_header_may_come_a_byte_at_a_time(proxied, header):
    with proxied.connect() as client:
        for byte in header:
            client.send(bytes([byte]))
        assert client.get("/ip").json() == {"origin": "192.0.2.7"}


def test_echo_returns_all_but_the_first_header(proxied):
    with proxied.connect("echo") as client:
        assert client.send(V1 + V1 + b"rest").half_close().read_to_end() == V1 + b"rest"


@needs_tls
def test_the_header_comes_before_tls(start):
    server = start("--proxy-protocol", listen=("https",))
    tls = ManualTls(server, context_for(server))
    tls.outgoing.write(v2_from("192.0.2.7"))
    tls.handshake(tls.wire.sendall).wire.sendall(tls.encrypt(request("/ip")))
    assert Client(tls).reply().json() == {"origin": "192.0.2.7"}


@pytest.mark.parametrize("kind", ["http", "echo"])
@pytest.mark.parametrize("opening", [b"", b"PROXY TCP4 nonsense\r\n", v2_from("192.0.2.9", 4066)],
                         ids=["absent", "malformed", "too long"])
def test_without_a_good_header_nothing_is_served(proxied, kind, opening):
    before = proxied.stats()["rejected"]["bad_request"]
    with proxied.connect(kind) as client, contextlib.suppress(ConnectionResetError):
        client.send(opening + request()).expect_close()
    assert not client.unread
    proxied.wait_stats(bad_request=before + 1)


@pytest.mark.parametrize("kind", ["http", "echo"])
def test_an_unfinished_header_ends_at_the_header_timeout(start, kind):
    server = start("--proxy-protocol", "--header-timeout", "200ms")
    began = time.monotonic()
    wait_until(server.connect(kind).send(V1[:-1]).is_hung_up, "the close")
    assert time.monotonic() - began >= 0.18  # libevent's clock is the coarse one.


def test_when_it_is_off_no_claimed_address_is_trusted(start):
    server = start()
    reply = server.connect().send(V1 + request("/ip")).reply()
    assert reply.status == 400 and "PROXY" in reply.text

    seen = server.get("/get", headers={"X-Forwarded-For": "192.0.2.7"}).json()
    assert seen["origin"] == "127.0.0.1" and seen["headers"]["X-Forwarded-For"] == "192.0.2.7"
