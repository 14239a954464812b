"""UDP echo: datagrams, listeners and real tools."""

import json
import random
import socket
import subprocess
from pathlib import Path

import pytest
from client import PATIENCE
from control import activated, failure_of, needs_libsystemd, with_and_without_master
from datagrams import LISTEN, connect_udp, echo, numbered, outcomes, receive, send_all, udp_socket
from harness import lack, need, run_tpoold, wait_until
from metrics import scrape


@pytest.mark.parametrize("host, largest", [("127.0.0.1", 65507), ("::1", 65527)])
def test_every_size_comes_back_whole(start, host, largest):
    server = start("--udp-echo", "[::1]:0" if ":" in host else "0", listen=())
    client = connect_udp(server, host)
    data = random.Random(1).randbytes(largest)
    for size in [*range(1600), *range(1600, largest, 251), largest - 1, largest]:
        echo(client, data[largest - size:])


def test_a_burst_from_several_clients_comes_back_to_each_in_order(start):
    server = start(listen=LISTEN)
    dice = random.Random(2)
    sent = {connect_udp(server): [] for _ in range(3)}
    with server.frozen():
        for _ in range(40):
            client = dice.choice(list(sent))
            run = [dice.randbytes(dice.choice([0, 1, 64, 64, 64, 300])) for _ in range(4)]
            send_all(client, run)
            sent[client] += run
    for client, payloads in sent.items():
        assert receive(client, len(payloads)) == payloads


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
def test_replies_of_one_size_stay_apart(start, host):
    server = start("--udp-echo", ":0", listen=())
    one, other = connect_udp(server, host), connect_udp(server, host)
    dice = random.Random(3)
    for size in 0, 1, 64, 1023, 1024, 1452, 1453:
        payloads = [dice.randbytes(size) for _ in range(72)]
        with server.frozen():
            send_all(one, payloads[:68])
            send_all(other, payloads[68:])
        assert receive(one, 68) + receive(other, 4) == payloads


@pytest.mark.parametrize("address, hosts", [
    ("0.0.0.0:0", ["127.0.0.1", "127.0.0.2", "127.9.8.7"]),
    (":0", ["127.0.0.1", "127.0.0.2", "::1"]),
])
def test_a_wildcard_listener_answers_from_the_address_that_was_asked(start, address, hosts):
    server = start("--udp-echo", address, listen=())
    for host in hosts:
        echo(connect_udp(server, host), b"hi")

    asked = [(host, server.port("udp-echo")) for host in hosts[:2] * 2]
    with udp_socket() as client:
        with server.frozen():
            for target in asked:
                client.sendto(b"hi", target)
        assert [client.recvfrom(9)[1] for _ in asked] == asked


def test_ten_of_the_largest_at_once(start):
    if int(Path("/proc/sys/net/core/rmem_max").read_text()) < 1 << 20:
        pytest.skip("net.core.rmem_max lets no socket hold them")
    server = start(listen=LISTEN)
    client = connect_udp(server)
    payloads = [bytes([number]) * 65507 for number in range(10)]
    with server.frozen():
        send_all(client, payloads)
    assert receive(client, 10) == payloads


@with_and_without_master
def test_datagrams_are_counted(start, mode):
    server = start(*mode, listen=LISTEN)
    echo(connect_udp(server), b"", b"four", b"three")
    samples = scrape(server)
    assert samples['tpoold_datagrams_total{outcome="echoed"}'] == 3
    assert samples["tpoold_received_bytes_total"] == samples["tpoold_sent_bytes_total"] == 9
    assert server.stop() == 0 and server.log.endswith(" datagrams=3\n")


def test_echoes_on_port_0_get_the_same_number(start):
    server = start("--echo", "0,0,[::1]:0", "--udp-echo", "0,0,[::1]:0", listen=())
    assert server.addresses["udp-echo"] == server.addresses["echo"]
    echo(connect_udp(server), b"udp")
    server.connect("echo").send("tcp").expect("tcp")


def test_a_port_that_is_taken_is_not_shared(start):
    address = start(listen=LISTEN).address("udp-echo")
    line = failure_of(run_tpoold("--udp-echo", address), 1)
    assert f"--udp-echo {address}: Address already in use" in line


@pytest.mark.parametrize("address, cause", [
    ("unix:s", "UDP needs a port"), ("9000,9000", "an earlier --udp-echo has that address"),
])
def test_a_bad_address_is_an_error(address, cause):
    done = run_tpoold("--check", "--udp-echo", address)
    assert done.returncode == 2 and cause in done.stderr


@needs_libsystemd
@pytest.mark.parametrize("name", ["tpoold.socket", "echo", "udp-echo"])
def test_an_activated_socket_answers_the_datagram_that_woke_it(start, name):
    with udp_socket() as listener, udp_socket() as client:
        listener.bind(("0.0.0.0", 0))
        client.connect(("127.0.0.2", listener.getsockname()[1]))
        client.send(b"early")
        server = activated(start, {name: listener})
        assert receive(client) == [b"early"]
        echo(client, *numbered(3))
        assert server.stop() == 0
        client.send(b"for the next server")
        assert receive(listener) == [b"for the next server"]


@needs_libsystemd
def test_an_activated_stream_cannot_serve_udp(start):
    with socket.create_server(("127.0.0.1", 0)) as stream:
        server = activated(start, {"udp-echo": stream}, wait=False)
    assert server.wait() == 1 and "needs ListenDatagram=" in server.log


def through_nc(port, host="127.0.0.1"):
    command = [need("nc"), "-u", "-W1", host, str(port)]
    return subprocess.run(command, input=b"hi\n", capture_output=True, timeout=PATIENCE).stdout


def test_nc_works(start):
    assert through_nc(start(listen=LISTEN).port("udp-echo")) == b"hi\n"


def test_nc_works_through_nginx(start, tmp_path):
    program = need("nginx")
    modules = list(Path("/usr").glob("lib*/nginx/modules/ngx_stream_module.so"))
    if not modules:
        lack("nginx's stream module")
    server = start(listen=LISTEN)
    # While the port is taken on this address, the kernel gives it to nobody, and nginx can have it
    # on another.
    server.clients.append(reserved := udp_socket())
    reserved.bind(("127.0.0.1", 0))
    host, port = "127.0.0.2", reserved.getsockname()[1]
    (tmp_path / "nginx.conf").write_text(f"""
        load_module {modules[0]};
        daemon off; master_process off; pid {json.dumps(str(tmp_path / "pid"))};
        events {{}}
        stream {{
            server {{ listen {host}:{port} udp; proxy_pass {server.address("udp-echo")}; }}
        }}""")
    with subprocess.Popen([program, "-e", "stderr", "-p", tmp_path, "-c", "nginx.conf"]) as nginx:
        try:
            wait_until((tmp_path / "pid").exists, "nginx")
            assert through_nc(port, host) == b"hi\n"
            echo(connect_udp(server, host, port), *numbered(20))
        finally:
            nginx.kill()
    server.wait_stats(datagrams=outcomes(echoed=21))


def test_an_idle_server_holds_no_memory(start):
    server = start(listen=LISTEN)
    echo(connect_udp(server), b"")
    server.wait_stats(lambda stats: stats["buffered_bytes"] > 0)
    server.wait_stats(buffered_bytes=0)
