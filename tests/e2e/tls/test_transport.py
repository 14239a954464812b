"""The TLS transport: handshakes, records and endings."""

import base64
import contextlib
import hashlib
import random
import re
import socket
import ssl
import struct
import subprocess
from xml.etree import ElementTree

import pytest
from certificates import ELLIPTIC, RSA, issue, openssl
from client import PATIENCE, Client, open_socket, request
from harness import need, wait_until
from tls_client import HTTPS, ManualTls, connect, context_for, each_version, needs_tls

pytestmark = needs_tls

SO_TIMESTAMPNS = 35


@pytest.fixture(scope="module")
def https(start_shared):
    return start_shared(listen=HTTPS)


def manual(server, version="TLSv1_3"):
    return ManualTls(server, context_for(server, version))


def client_hello(server):
    hello = ssl.MemoryBIO()
    tls = context_for(server).wrap_bio(ssl.MemoryBIO(), hello, server_hostname="localhost")
    with pytest.raises(ssl.SSLWantReadError):
        tls.do_handshake()
    return hello.read()


def plain(server):
    return Client(open_socket(server.address("https")))


@each_version
def test_whoami_shows_what_was_agreed(https, version):
    with connect(https, context_for(https, version)) as client:
        assert client.get("/whoami").json()["tls"] == {
            "version": client.sock.version(), "cipher": client.sock.cipher()[0],
            "server_name": "localhost", "client_subject": None}


def test_without_http2_alpn_picks_http_1_1_or_fails(start):
    https = start("--http2=off", listen=["https"])
    context = context_for(https)
    context.set_alpn_protocols(["h2", "http/1.0", "http/1.1"])
    with connect(https, context) as client:
        assert client.sock.selected_alpn_protocol() == "http/1.1"
    context.set_alpn_protocols(["h2"])
    with pytest.raises(ssl.SSLError, match="no application protocol"):
        connect(https, context)


@each_version
def test_a_session_resumes_in_another_process(start, version):
    server = start(listen=HTTPS)
    context = context_for(server, version)
    first = connect(server, context)
    before = first.get("/whoami").json()
    server.kill(*server.workers())

    second = connect(server, context, session=first.sock.session)
    after = second.get("/whoami").json()
    assert second.sock.session_reused
    assert after["pid"] != before["pid"] and after["tls"] == before["tls"]


@each_version
def test_the_server_ends_with_close_notify(https, version):
    with connect(https, context_for(https, version)) as client:
        assert client.get(headers={"Connection": "close"}).status == 200
        client.expect_close()


def test_a_request_that_arrives_with_close_notify_is_answered(https):
    tls = manual(https)
    tls.handshake(tls.wire.sendall).wire.sendall(tls.encrypt(request(body="last"), notify=True))
    with Client(tls) as client:
        assert client.reply().body == b"last"
        client.expect_close()


@each_version
def test_handshake_and_records_may_come_a_byte_at_a_time(https, version):
    tls = manual(https, version)
    tls.handshake(tls.dribble).dribble(tls.encrypt(request(body="slow")))
    with Client(tls) as client:
        assert client.reply().body == b"slow"


def test_many_records_in_one_segment_are_all_read(https):
    tls = manual(https)
    text = b"".join(request(body=str(number)) for number in range(100))
    records = tls.handshake(tls.wire.sendall).encrypt(*(bytes([byte]) for byte in text))
    tls.wire.sendall(records)
    with Client(tls) as client:
        assert [client.reply().text for _ in range(100)] == [str(number) for number in range(100)]


def test_a_damaged_record_ends_only_its_connection(https):
    tls = manual(https)
    record = tls.handshake(tls.wire.sendall).encrypt(request())
    tls.wire.sendall(record[:-1] + bytes([record[-1] ^ 1]))
    with Client(tls) as client, pytest.raises(ssl.SSLError, match="bad record mac"):
        client.reply()
    assert https.get().status == 200


def test_readers_that_stall_each_get_their_own_bytes(https):
    bodies = [random.Random(seed).randbytes((6 << 20) + seed) for seed in range(2)]
    clients = [https.connect(receive_buffer=1 << 16).ask(body=body) for body in bodies]
    assert https.get().status == 200
    for client, body in zip(clients, bodies):
        with client:
            assert client.reply().body == body


@pytest.mark.parametrize("text", [request(), request(method="PATCH", body="x" * 50000), b"G"],
                         ids=["GET", "upload", "one byte"])
def test_plain_http_gets_a_readable_400(https, text):
    before = https.stats()["rejected"]["bad_request"]
    with plain(https) as client:
        reply = client.send(text).reply()
        client.expect_close()
    assert reply.status == 400 and "plain HTTP was sent to an HTTPS port" in reply.text
    assert reply.headers["x-tpoold-refused"] == "bad_request" and "date" in reply.headers
    https.wait_stats(bad_request=before + 1)


@pytest.mark.parametrize("sent", [0, 20, None], ids=["nothing", "part of a hello", "a hello"])
def test_a_stalled_handshake_ends_at_the_header_timeout(start, sent):
    server = start("--header-timeout", "200ms", listen=HTTPS)
    with plain(server) as client:
        wait_until(client.send(client_hello(server)[:sent]).is_hung_up, "the close")


def arrival(client):
    """When the kernel received the client's next byte, which no delay in the test can change.
    None for a moment after the machine's first socket has asked for such stamps."""
    _, stamps, _, _ = client.sock.recvmsg(1, socket.CMSG_SPACE(16), socket.MSG_PEEK)
    return struct.unpack("ll", stamps[0][2]) if stamps else None


def is_stamped(client):
    stamp = arrival(client.ask("/healthz"))
    client.reply()
    return stamp is not None


def test_an_open_connection_is_served_amid_a_storm_of_handshakes(start):
    server = start(listen=("http", *HTTPS))
    hello = client_hello(server)
    with contextlib.ExitStack() as cleanup:
        client = cleanup.enter_context(server.connect())
        storm = [cleanup.enter_context(plain(server)) for _ in range(200)]
        for member in [client, *storm]:
            member.sock.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        wait_until(lambda: is_stamped(client), "the kernel to stamp arrivals")
        server.wait_stats(lambda stats: stats["connections"] > len(storm))

        # The worker wakes to find the whole storm ahead of the request.
        with server.frozen():
            for member in storm:
                member.send(hello)
            client.ask("/healthz")

        answered = arrival(client)
        assert sum(arrival(member) < answered for member in storm) < len(storm) / 2
        assert client.reply().status == 200


# Other people's TLS clients against the server.


def output_of(*command):
    return subprocess.run([str(word) for word in command], stdin=subprocess.DEVNULL, check=True,
                          capture_output=True, text=True, timeout=3 * PATIENCE).stdout


def test_curl_trusts_the_saved_certificate(https):
    assert output_of("curl", "-sS", "--noproxy", "*", "--cacert", https.folder / "cert.pem",
                     "-d", "ping", https.url()) == "ping"


@pytest.mark.parametrize("version", ["-tls1_2", "-tls1_3"])
def test_s_client(https, version):
    reply = openssl("s_client", version, "-quiet", "-connect", https.address(), "-CAfile",
                    https.folder / "cert.pem", "-verify_return_error", text="GET / HTTP/1.0\n\n")
    assert reply.startswith("HTTP/1.1 200") and reply.endswith("hello from tpoold\n")


def test_wrk(https):
    report = output_of("wrk", "-t1", "-c8", "-d1s", "--timeout", PATIENCE, https.url())
    assert int(re.search(r"(\d+) requests in", report)[1]) > 0
    assert "Socket errors" not in report and "Non-2xx" not in report


def test_chromium(https, tmp_path):
    key = openssl("x509", "-in", https.folder / "cert.pem", "-pubkey", "-noout")
    der = base64.b64decode("".join(key.splitlines()[1:-1]))
    pin = base64.b64encode(hashlib.sha256(der).digest()).decode()
    page = output_of(need("chromium"), "--headless", "--no-sandbox", "--no-proxy-server",
                     "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                     "--disable-background-networking", f"--user-data-dir={tmp_path}",
                     f"--ignore-certificate-errors-spki-list={pin}", "--dump-dom",
                     https.url("/whoami"))
    assert "TLSv1.3" in page


@pytest.mark.parametrize("algorithm", [ELLIPTIC, RSA], ids=["ECDSA", "RSA"])
def test_sslscan_finds_nothing_weak(start, tmp_path, algorithm):
    server = start(*issue(tmp_path, "scanned", algorithm=algorithm).flags, listen=HTTPS)
    scan = ElementTree.fromstring(output_of("sslscan", "--xml=-", "--no-heartbleed", "--no-groups",
                                            f"--timeout={PATIENCE}", server.address()))
    enabled = {found.get("version") for found in scan.findall(".//protocol[@enabled='1']")}
    ciphers = [found.get("cipher") for found in scan.iter("cipher")]
    assert enabled == {"1.2", "1.3"}
    assert len(ciphers) == 6
    assert all(re.match(r"(TLS_|ECDHE-).*(GCM|POLY1305)", cipher) for cipher in ciphers)
