"""A user's program under ThreadSanitizer, with a libtpoold that was built without it."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from client import request
from frames import open_websocket
from harness import INSTRUMENTED, ROOT

pytestmark = pytest.mark.skipif(INSTRUMENTED, reason="the library has instruments of its own")

# Each handler waits for the other, by atomics that order nothing.
RACY = """
    #include <tpoold.h>
    static int arrived, total;
    static void race(tpoold_request_t *request) {
        __atomic_fetch_add(&arrived, 1, __ATOMIC_RELAXED);
        while (__atomic_load_n(&arrived, __ATOMIC_RELAXED) < 2)
            continue;
        tpoold_printf(request, "%d", ++total);
    }
    static const tpoold_route_t routes[] = {{.path = "/", .handler = race}, TPOOLD_ROUTES_END};
    TPOOLD_MODULE(.routes = routes);"""


@pytest.fixture
def sanitized(shell, tmp_path):
    def build(source):
        shell(f"gcc -g -fsanitize=thread -o program '{source}' '{ROOT}/examples/hello_main.c' "
              "$(pkg-config --cflags --libs libtpoold)")
        return tmp_path / "program"

    return build


def side_by_side(visit):
    with ThreadPoolExecutor(4) as executor:
        list(executor.map(visit, range(4)))


# The harness fails a test whose server draws a report.


@pytest.mark.parametrize("mode", [[], ["--no-master"]], ids=["master", "solo"])
def test_hello_draws_no_report(start, sanitized, mode):
    server = start("-t4", "--access-log", "--record", 10, *mode,
                   program=sanitized(ROOT / "examples/hello.c"))

    def visit(number):
        for client in server.connect(), server.connect_http2():
            for _ in range(50):
                assert client.get(f"/hello?name={number}").text == f"hello, {number}\n"
        client = server.connect().send(request("/hello") * 64)
        assert [client.reply().status for _ in range(64)] == [200] * 64

    side_by_side(visit)


def test_nor_do_steps_streams_and_messages(start, sanitized, tmp_path):
    server = start("-t4", "--handler", "builtin", "--set", f"log={tmp_path}/room",
                   program=sanitized(ROOT / "examples/chat.c"))

    def visit(number):
        listener = server.connect().ask("/events")
        assert listener.reply(to_head=True).status == 200
        client, echo, body = server.connect(), server.connect("echo"), f"a{number}" * 150_000
        for _ in range(10):
            assert client.get("/say", "POST", body="hello").status == 204
            assert listener.read_chunk()
            assert client.get("/post", "POST", body=body).json()["data"] == body
            assert client.get("/delay/0.001").status == 200
            echo.send("ping").expect("ping")
            server.connect().ask("/sleep/1ms").reset()

    side_by_side(visit)
    open_websocket(server.connect(), "/socket").echo("one").echo("two")


def test_a_real_race_is_still_reported(start, sanitized, tmp_path):
    (tmp_path / "racy.c").write_text(RACY)
    server = start("-t2", "--no-master", program=sanitized(tmp_path / "racy.c"),
                   env={"TSAN_OPTIONS": f"log_path={tmp_path}/report exitcode=0"})
    clients = [server.connect().ask() for _ in range(2)]
    assert [client.reply().status for client in clients] == [200, 200]
    [report] = tmp_path.glob("report.*")
    assert "global 'total'" in report.read_text()
