"""Many tiny things cost time in proportion to their number."""

import pytest

from client import request
from harness import SANITIZED
from mappings import stub, write_folder
from procfs import cpu_seconds

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitizer checks all of memmem's haystack")

FEW, MANY = 1000, 32_000
CHUNKED = {"Transfer-Encoding": "chunked"}
PART = '--x\r\nContent-Disposition: form-data; name="k{}"\r\n\r\nv\r\n'


def repeat(template, count):
    return "".join(map(template.format, range(count)))


def post(content_type, body):
    return request("/post", "POST", {"Content-Type": content_type}, body)


REQUESTS = {
    "chunks": lambda n: request("/", "POST", CHUNKED, "1\r\nc\r\n" * n + "0\r\n\r\n"),
    "raw_chunks": lambda n: request("/dump", "POST", CHUNKED, "1\r\nc\r\n" * n + "0\r\n\r\n"),
    "trailers": lambda n: request("/", "POST", CHUNKED, "0\r\n" + "t: v\r\n" * n + "\r\n"),
    "blank_lines": lambda n: b"\r\n" * n + request(),
    "headers": lambda n: request("/headers", headers=[(f"h{i}", "v") for i in range(n)]),
    "one_header_repeated": lambda n: request("/headers", headers=[("h", "v")] * n),
    "cookies": lambda n: request("/cookies", headers={"Cookie": repeat("k{}=v; ", n)}),
    "parameters": lambda n: request("/get?" + repeat("k{}=v&", n)),
    "one_parameter_repeated": lambda n: request("/get?" + "k=v&" * n),
    "reply_headers": lambda n: request("/response-headers?" + repeat("k{}=v&", n)),
    "form_fields": lambda n: post("application/x-www-form-urlencoded", repeat("k{}=v&", n)),
    "parts": lambda n: post("multipart/form-data; boundary=x", repeat(PART, n) + "--x--\r\n"),
    "json_members": lambda n: post("application/json", "{" + repeat('"k{}":0,', n) + '"k":0}'),
}


@pytest.fixture(scope="module")
def server(start_shared):
    return start_shared("--no-master", "--max-header", "1M")


def cost(server, wire, kind=None):
    """The server's own CPU time, which a busy machine does not stretch: the least of three."""
    costs = []
    with server.connect(kind) as client:
        for _ in range(3):
            before = cpu_seconds(server.pid)
            assert client.send(wire).reply().status == 200
            server.wait_asleep()
            costs.append(cpu_seconds(server.pid) - before)
    return min(costs)


@pytest.mark.parametrize("things", REQUESTS)
def test_cost_of_each_does_not_grow_with_their_number(server, things):
    few, many = (cost(server, REQUESTS[things](count)) / count for count in (FEW, MANY))
    # Quadratic time would make it 32 times; sorting and caches may make it two or three.
    assert many < 8 * few


def test_cost_of_each_listed_stub_does_not_grow_with_its_scenario(start, tmp_path):
    def cost_of_each(count):
        steps = [stub(f"/{i}", scenarioName="s", newScenarioState=f"s{i}") for i in range(count)]
        server = start("--no-master", *write_folder(tmp_path / str(count), *steps))
        server.get("/0")
        return cost(server, request(f"/stubs?limit={count}", headers={"Host": "localhost"}),
                    "admin") / count

    assert cost_of_each(MANY) < 8 * cost_of_each(FEW)
