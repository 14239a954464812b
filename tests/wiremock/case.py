"""Mappings, the requests to try on them, and what of an answer is compared."""

import http.client
from dataclasses import dataclass, field

# Each server frames a reply in its own way.
IGNORED_HEADERS = {
    *("content-length", "transfer-encoding", "connection", "date", "server", "vary"),
    *("matched-stub-id", "matched-stub-name"),
}


@dataclass(frozen=True)
class Request:
    url: str = ""  # What follows the case's own path.
    method: str = "GET"
    headers: tuple[tuple[str, str], ...] = ()
    body: str | None = None


@dataclass(frozen=True)
class Case:
    """Every "@@" in a mapping stands for a path that is this case's alone."""

    name: str
    mappings: list[dict[str, object]]
    requests: list[Request]
    files: dict[str, str] = field(default_factory=dict)
    shape: str = ""  # A regex that the body must match, in place of being the same.
    differs: str = ""  # Why the answers are not the same, as docs/stubs.md lists it.


@dataclass(frozen=True)
class Answer:
    status: int  # 0 if the connection broke.
    headers: tuple[tuple[str, str], ...] = ()
    body: bytes = b""


def post(body: str, url: str = "") -> Request:
    return Request(url, "POST", body=body)


def ask(port: int, path: str, request: Request) -> Answer:
    """Each server words its own 404 and 500, so those are only a status."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    body = request.body.encode() if request.body is not None else None
    try:
        connection.putrequest(request.method, path + request.url, True, True)
        for name, value in ("Host", "stubs.test:81"), *request.headers:
            connection.putheader(name, value)
        if body is not None:
            connection.putheader("Content-Length", str(len(body)))
        connection.endheaders(body)
        reply = connection.getresponse()
        content = reply.read()
    except (http.client.HTTPException, ConnectionError):
        return Answer(0)
    finally:
        connection.close()
    if reply.status in (404, 500):
        return Answer(reply.status)
    headers = [(name.lower(), value) for name, value in reply.getheaders()]
    kept = [header for header in headers if header[0] not in IGNORED_HEADERS]
    return Answer(reply.status, tuple(sorted(kept, key=lambda header: header[0])), content)
