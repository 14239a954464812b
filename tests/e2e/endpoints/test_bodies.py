"""/post streams its reply from the body that it holds, and unpacks a compressed one."""

import gzip
import json
import random
import zlib
from urllib.parse import quote_from_bytes

import pytest
from posts import BINARY, FORM, MULTIPART, part, recover

pytestmark = pytest.mark.also_http2

MIB = 1 << 20
GZIP = {"Content-Encoding": "gzip"}
DEFLATE = {"Content-Encoding": "deflate"}


@pytest.fixture(scope="module")
def server(start_each):
    """It has room for one body at the limit, and not for a copy."""
    return start_each("--max-body", "2M", "--max-buffered", "3M")


@pytest.fixture(scope="module")
def roomy(start_shared):
    return start_shared("--max-body", "2M")


def post(server, body, headers=(), path="/post"):
    with server.connect() as client:
        reply = client.get(path, "POST", headers, body)
        assert (reply.status, int(reply.headers["content-length"])) == (200, len(reply.body))
        assert client.get("/").status == 200
    return reply.json()


def grouped(pairs):
    groups = {}
    for name, value in pairs:
        groups.setdefault(name, []).append(value)
    return list(groups.items())


def recovered(members):
    return [(recover(name), [*map(recover, value if isinstance(value, list) else [value])])
            for name, value in members.items()]


@pytest.mark.parametrize("unit", [b"\0", b"\xff", 'é"\n🌊'.encode()])
@pytest.mark.parametrize("path", ["/post", "/anything", "/delay/0"])
def test_data_needs_no_room_for_its_reply(server, path, unit):
    body = unit * (2 * MIB // len(unit))
    is_exact = recover(post(server, body, path=path)["data"]) == body
    assert is_exact


def test_json_needs_no_room_for_its_reply(server):
    document = [{"a": "b\\c", "n": n} for n in range(70000)]
    is_exact = post(server, json.dumps(document))["json"] == document
    assert is_exact


def test_dump_needs_no_copy(server):
    body = bytes(2 * MIB)
    assert server.get("/dump", "POST", body=body).body.endswith(b"\r\n\r\n" + body)


@pytest.mark.http1_only
def test_a_body_that_is_no_form_has_little_set_aside(start):
    server = start()
    asking = {"Content-Type": "text/plain", "Content-Length": MIB, "Expect": "100-continue"}
    client = server.connect().ask("/post", "POST", asking)
    assert client.reply().status == 100
    assert MIB < server.stats()["buffered_bytes"] < 1.5 * MIB


def test_a_file_needs_no_copy(server):
    files = post(server, part(b'name="f"; filename="f"', b"\xff" * 2000000) + b"--B--", MULTIPART)
    is_exact = recover(files["files"]["f"]) == b"\xff" * 2000000
    assert is_exact


def test_an_encoded_value_needs_one_copy_and_no_room_for_its_reply(server):
    is_exact = post(server, b"a=" + b"%00" * 400000, FORM)["form"] == {"a": "\0" * 400000}
    assert is_exact


@pytest.mark.http1_only
@pytest.mark.parametrize("headers, unit, end, times", [
    (FORM, b"+&", b"", 24), (MULTIPART, b"--B\nContent-Disposition:;name=\n", b"--B--", 2)],
    ids=["encoded", "multipart"])
@pytest.mark.parametrize("size", [MIB // 2, 2 * MIB])
def test_the_costliest_form_takes_no_more_than_was_set_aside(start, headers, unit, end, times, size):
    server = start()
    body = unit * (size // len(unit)) + end
    asking = headers | {"Content-Length": len(body), "Expect": "100-continue"}
    client = server.connect().ask("/post", "POST", asking)
    assert client.reply().status == 100
    set_aside = server.stats()["buffered_bytes"]
    assert (1 + times) * size < set_aside < (1 + times) * size + MIB // 2

    # A new reply may use 14 sixteenths of the budget.
    tight = start("--max-buffered", set_aside * 16 // 14 + MIB // 8)
    assert sum(map(len, post(tight, body, headers)["form"].values())) == size // len(unit)


def test_the_shortest_parts_are_all_shown(roomy):
    body = b"--B\nContent-Disposition:;name=\n" * 5000 + b"--B--"
    assert post(roomy, body, MULTIPART)["form"] == {"": [""] * 5000}


def draw_bytes(chance):
    units = chance.choice([[b"a", b"b"], [b"a", b" ", b"%", b'"', b"\x01", "é🌊".encode()],
                           [b"\xf0\x9f", b"\x8c\x8a", b"a"], [BINARY.encode(), b"\n"]])
    return b"".join(chance.choices(units, k=chance.choice([0, 1, 1, 2, 3, 1535, 1536, 1537, 5000])))


@pytest.mark.parametrize("seed", range(4))
def test_any_form_comes_back_grouped_and_in_order(roomy, seed):
    def spell(data):
        return quote_from_bytes(data).replace("a", chance.choice(["a", "%61"])).replace("%20", "+")

    chance = random.Random(seed)
    names = [draw_bytes(chance)[:6000] for _ in range(20)]
    pairs = [(chance.choice(names), draw_bytes(chance)[:9000]) for _ in range(80)]
    body = "".join(f"{spell(name)}={spell(value)}{chance.choice(['&', '&&&'])}"
                   for name, value in pairs)
    assert recovered(post(roomy, body, FORM)["form"]) == grouped(pairs)

    pairs = [(b"n%d" % chance.randrange(9), value) for _, value in pairs]
    body = b"".join(part(b'name="%s"' % name + b"; filename=f" * (number % 2), value)
                    for number, (name, value) in enumerate(pairs))
    reply = post(roomy, body + b"--B--", MULTIPART)
    assert recovered(reply["form"]) == grouped(pairs[::2])
    assert recovered(reply["files"]) == grouped(pairs[1::2])


@pytest.mark.parametrize("disposition", [
    b"name=" + b"n" * 1025, b"name=n\r\nX: " + b"x" * 66000,
    b"name=n; filename=f\r\nContent-Type: " + b"t" * 1025], ids=["name", "headers", "type"])
def test_a_part_with_overlong_headers_leaves_the_body_as_data(server, disposition):
    body = part(disposition, b"v") + b"--B--"
    assert post(server, body, MULTIPART)["data"] == body.decode()


def test_a_client_that_leaves_in_mid_reply_frees_its_body(server):
    client = server.connect(receive_buffer=4096).ask("/post", "POST", body=bytes(2 * MIB))
    assert client.reply(to_head=True).status == 200
    client.reset()
    server.wait_stats(connections=0, buffered_bytes=0)


@pytest.mark.parametrize("coding, body", [
    ("gzip", gzip.compress(b"[1,2]")), ("X-GZIP", gzip.compress(b"[1,") + gzip.compress(b"2]")),
    ("deflate", zlib.compress(b"[1,2]")), ("identity, deflate", zlib.compress(b"[1,2]")[2:-4]),
    ("br", b"[1,2]"), ("gzip, gzip", b"[1,2]")], ids=range(6))
def test_one_known_coding_is_undone(server, coding, body):
    reply = post(server, body, {"Content-Encoding": coding})
    assert (reply["data"], reply["json"]) == ("[1,2]", [1, 2])


def test_a_compressed_form_is_a_form(server):
    assert post(server, gzip.compress(b"a=1"), FORM | GZIP)["form"] == {"a": "1"}
    assert post(server, gzip.compress(b""), FORM | GZIP)["form"] == {}


@pytest.mark.parametrize("headers, body, cause", [
    (GZIP, b"plain text", "incorrect header check"),
    (GZIP, gzip.compress(b"text")[:-1], "it ends too soon"),
    (GZIP, gzip.compress(b"text") + b"more", "incorrect header check"),
    (DEFLATE, zlib.compress(b"text")[:-1] + b"?", "incorrect data check")], ids=range(4))
def test_a_corrupt_body_is_refused(server, headers, body, cause):
    reply = server.get("/post", "POST", headers, body)
    assert (reply.status, reply.text) == (400, f"the body is not in its Content-Encoding: {cause}\n")


def test_a_body_unpacks_to_max_body_at_most(server):
    assert len(post(server, gzip.compress(b"a" * 2 * MIB), GZIP)["data"]) == 2 * MIB
    reply = server.get("/post", "POST", GZIP, gzip.compress(b"a" * (2 * MIB + 1)))
    assert reply.status == 413 and "--max-body" in reply.text


@pytest.mark.http1_only
def test_the_root_echoes_each_coding(server):
    sent = [("Content-Encoding", "gzip"), ("Content-Encoding", "br")]
    reply = server.get("/", "POST", sent, b"packed")
    assert [field for field in reply.fields if field in sent] == sent and reply.body == b"packed"
