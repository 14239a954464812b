"""Scripted replies on HTTP/2, and on gRPC methods as Python's grpcio sees them."""

import json
import random
import re

import grpc
import pytest
from client import PATIENCE
from grpc import StatusCode

CONTENT = random.Random(1).randbytes(100_000)
RETRIES = json.dumps({"methodConfig": [{"name": [{}], "retryPolicy": {
    "maxAttempts": 3, "initialBackoff": "0.001s", "maxBackoff": "0.001s", "backoffMultiplier": 1,
    "retryableStatusCodes": ["UNAVAILABLE"]}}]})


@pytest.fixture(scope="module")
def scripted(start_shared, tmp_path_factory):
    file = tmp_path_factory.mktemp("scripted") / "reply.json"
    file.write_bytes(CONTENT)
    targets = {
        "Empty": "/sleep/1ms", "Body": "/sleep/0?body=%0A%02hi&header=X-Shard:7&status=OK",
        "File": f"/sleep/0?file={file}", "Size": "/sleep/0?size=300k", "Huge": "/sleep/0?size=4G",
        "Codes": "/sleep/0?sequence=" + ",".join(code.name for code in StatusCode),
        "Status": "/status/not_found", "Proxy": "/sleep/0?status=503",
        "Reset": "/sleep/0?status=stream-reset", "Delay": "/delay/1ms",
        "Worded": "/sleep/0?status=ABORTED&header=Grpc-Message:no stock",
        "Retry": "/sleep/0?sequence=UNAVAILABLE,UNAVAILABLE,OK&per=x-id&body=done",
    }
    return start_shared(*(f"--route=/a.B/{name} {target}" for name, target in targets.items()))


def call(server, method, *options, **more):
    with grpc.insecure_channel(server.address(), [("grpc.enable_http_proxy", 0), *options]) as dial:
        answer = dial.unary_unary(f"/a.B/{method}").future(b"ask", PATIENCE, **more)
        answer.code()
        return answer


def test_success_is_one_message(scripted):
    assert call(scripted, "Empty").result() == b""
    assert call(scripted, "File").result() == CONTENT
    assert len(call(scripted, "Size").result()) == 300 * 1024
    answer = call(scripted, "Body")
    assert (answer.result(), dict(answer.initial_metadata())["x-shard"]) == (b"\n\x02hi", "7")


def test_every_code_has_its_name(scripted):
    assert [call(scripted, "Codes").code() for _ in StatusCode] == list(StatusCode)


@pytest.mark.parametrize("method, code", [
    ("Status", StatusCode.NOT_FOUND), ("Proxy", StatusCode.UNAVAILABLE),
    ("Reset", StatusCode.INTERNAL), ("Huge", StatusCode.RESOURCE_EXHAUSTED)])
def test_other_outcomes(scripted, method, code):
    assert call(scripted, method).code() == code


def test_a_retry_policy_gets_through_a_sequence(scripted):
    assert call(scripted, "Retry", metadata=[("x-id", "a")]).code() == StatusCode.UNAVAILABLE
    retried = call(scripted, "Retry", ("grpc.service_config", RETRIES), metadata=[("x-id", "b")])
    assert retried.result() == b"done"


def test_plain_http2_gets_the_plain_reply(scripted):
    client = scripted.connect_http2()
    assert client.get("/a.B/File").body == CONTENT
    assert len(client.get("/a.B/Size").body) == 300 * 1024
    statuses = [client.get("/a.B/Retry", headers={"x-id": "c"}).status for _ in range(3)]
    assert statuses == [503, 503, 200]


def test_a_delay_ends_in_an_empty_message(scripted):
    assert call(scripted, "Delay").result() == b""


def test_a_script_may_word_its_failure(scripted):
    assert call(scripted, "Worded").details() == "no stock"


def test_a_call_is_counted_under_the_status_of_its_code(start):
    server = start("--record=9", "--access-log", "--log-format=json",
                   "--route=/a.B/C /sleep/0?sequence=UNAVAILABLE,NOT_FOUND,OK")
    for _ in range(3):
        call(server, "C")
    with server.connect_http2() as client:  # This one fails in its trailers.
        client.get("/a.B/Echo", "POST", {"content-type": "application/grpc"}, b"\0\0\0\0\2a")

    stats = server.wait_stats(requests=4)
    assert {(row["route"], row["status"]): row["requests"] for row in stats["routes"]} == {
        ("/a.B/C", 503): 1, ("/a.B/C", 404): 1, ("/a.B/C", 200): 1, ("grpc", 500): 1}
    assert [stats["responses"][kind] for kind in ("2xx", "4xx", "5xx")] == [1, 1, 2]
    entries = server.get("/requests", kind="admin").json()["requests"]
    assert [entry["status"] for entry in entries] == [503, 404, 200, 500]
    server.wait_log("/a.B/Echo")
    assert re.findall(r'"status":(\d+)', server.log) == ["503", "404", "200", "500"]
