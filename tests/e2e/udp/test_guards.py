"""Datagrams that get no answer, and routes that only a network of the test's own can have. Each
server is in a network namespace with only a loopback."""

import socket
import struct
import subprocess
import sys

import pytest
from client import PATIENCE, Client
from datagrams import outcomes, receive, received_so_far, send_all
from harness import need

PORT, OTHER_PORT, ADMIN_PORT = 9000, 9001, 9002

SET_UP = """{ip} link set lo up multicast on mtu 1280 &&
    {ip} route add 224.0.0.0/4 dev lo src 127.0.0.1 &&
    {ip} -6 route add local ff00::/8 dev lo &&
    {ip} address add 2001:db8::7 dev lo nodad && {ip} address add fe80::7/64 dev lo nodad &&
    exec "$@" """

MAKE_SOCKET = """
import socket, sys
family, kind, protocol, port = map(int, sys.argv[2:])
made = socket.socket(family, kind, protocol)
made.bind((sys.argv[1], port))
socket.send_fds(socket.socket(fileno=0), [b"."], [made.fileno()])
"""


def socket_beside(server, host, port=0, kind=socket.SOCK_DGRAM, protocol=0):
    """A socket that is bound in the server's namespace."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    ours, theirs = socket.socketpair()
    with ours, theirs:
        subprocess.run(["nsenter", "-t", str(server.pid), "-U", "-n", "--preserve-credentials",
                        sys.executable, "-S", "-c", MAKE_SOCKET, host,
                        *(str(int(word)) for word in (family, kind, protocol, port))],
                       stdin=theirs, check=True)
        server.clients.append(sock := socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0]))
    sock.settimeout(PATIENCE)
    return sock


@pytest.fixture
def isolated(start):
    if subprocess.run(["unshare", "-rn", "true"], capture_output=True).returncode != 0:
        pytest.skip("cannot make a network namespace")
    prefix = ["unshare", "-rn", "sh", "-c", SET_UP.format(ip=need("ip")), "sh"]
    return lambda host: start("--udp-echo", f"{host}:{PORT},127.0.0.3:{OTHER_PORT}",
                              "--admin", ADMIN_PORT, listen=(), prefix=prefix)


def expect_ignored(server, count):
    """An ordinary datagram follows them, so its answer shows that they have been read."""
    client = socket_beside(server, "127.0.0.1", 1024)
    client.sendto(b"hi", ("127.0.0.1", PORT))
    assert client.recv(9) == b"hi"
    admin = socket_beside(server, "127.0.0.1", kind=socket.SOCK_STREAM)
    admin.connect(("127.0.0.1", ADMIN_PORT))
    assert Client(admin).get("/stats").json()["datagrams"] == outcomes(echoed=1, ignored=count)


@pytest.mark.parametrize("wildcard, hosts", [
    ("", ["127.255.255.255", "255.255.255.255"]),  # The kernel gives it no IPv4 multicast.
    ("0.0.0.0", ["127.255.255.255", "255.255.255.255", "224.0.0.1"]),
], ids=["both_families", "ipv4"])
def test_a_broadcast_or_multicast_is_not_answered(isolated, wildcard, hosts):
    server = isolated(wildcard)
    client = socket_beside(server, "127.0.0.1")
    client.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
    for host in hosts:
        client.sendto(b"all", (host, PORT))
    expect_ignored(server, len(hosts))
    assert received_so_far(client) == []


def test_an_ipv6_multicast_is_not_answered(isolated):
    server = isolated("")
    client = socket_beside(server, "::1")
    client.sendto(b"all", ("ff02::1", PORT, 0, 1))
    expect_ignored(server, 1)
    assert received_so_far(client) == []


def test_each_ipv6_address_of_a_wildcard_answers_for_itself(isolated):
    client = socket_beside(isolated(""), "::1")
    for host, scope in ("2001:db8::7", 0), ("fe80::7", 1):
        client.sendto(b"hi", (host, PORT, 0, scope))
        assert client.recvfrom(9) == (b"hi", (host, PORT, 0, scope))


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
def test_replies_beyond_the_mtu_are_fragmented(isolated, host):
    server = isolated("")
    client = socket_beside(server, host)
    client.connect((host, PORT))
    sizes = [9] * 3 + [1400] * 5 + [9] * 3
    payloads = [bytes([number]) * size for number, size in enumerate(sizes)]
    with server.frozen():
        send_all(client, payloads)
    assert receive(client, len(payloads)) == payloads


def test_port_0_and_the_ports_of_echo_services_are_not_answered(isolated):
    server = isolated("")
    clients = [socket_beside(server, "127.0.0.1", port) for port in (7, 1023, 7007, OTHER_PORT)]
    for client in clients:
        client.sendto(b"loop", ("127.0.0.1", PORT))
    raw = socket_beside(server, "127.0.0.1", kind=socket.SOCK_RAW, protocol=socket.IPPROTO_UDP)
    for source in 0, PORT:
        raw.sendto(struct.pack("!4H", source, PORT, 8, 0), ("127.0.0.1", 0))
    expect_ignored(server, 6)
    assert [received_so_far(client) for client in clients] == [[]] * 4
