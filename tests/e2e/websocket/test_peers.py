"""Real clients get their messages and events, directly and through real proxies."""

import asyncio
import ssl

import pytest

from chromium import open_chromium
from client import PATIENCE
from harness import HAS_TLS, SANITIZED
from proxies import WAYS, entrance

NGINX = """
daemon off; pid {folder}/pid; error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path {folder}/body; proxy_temp_path {folder}/proxy;
    fastcgi_temp_path {folder}/f; uwsgi_temp_path {folder}/u; scgi_temp_path {folder}/s;
    server {{
        listen {front};
        location / {{
            proxy_pass http://{back};
            proxy_http_version 1.1;
            proxy_set_header Host $http_host;
            proxy_set_header Upgrade $http_upgrade;
            proxy_set_header Connection upgrade;
        }}
    }}
}}
"""

HAPROXY = """
listen front
    mode http
    timeout connect 30s
    timeout client 30s
    timeout server 30s
    bind fd@{fd}
    server back {back}
"""

CONFIGS = {"nginx": NGINX, "haproxy": HAPROXY}


async def converse(server, url, **options):
    import websockets

    async with websockets.connect(url, max_size=None, **options) as ws:
        for message in "", "κόσμε", b"\x00\xff", bytes(range(256)) * 8000:
            await ws.send(message)
            assert await ws.recv() == message
        await ws.send(["in ", "three ", "parts"])
        assert await ws.recv() == "in three parts"
        await (await ws.ping())
        await ws.close(4321, "done")
        assert ws.close_code == 4321

    async with websockets.connect(url, **options) as ws:
        server.process.terminate()
        await ws.wait_closed()
        assert ws.close_code == 1001


@pytest.mark.parametrize("way", WAYS)
def test_python_websockets(start, tmp_path, way):
    server = start()
    with entrance(way, server, tmp_path, CONFIGS) as address:
        asyncio.run(asyncio.wait_for(converse(server, f"ws://{address}/websocket/echo"), PATIENCE))
    assert server.wait() == 0


@pytest.mark.skipif(not HAS_TLS, reason="built without OpenSSL")
def test_python_websockets_over_tls(start):
    server = start(listen=("https",))
    trust = ssl.create_default_context(cafile=server.folder / "cert.pem")
    talk = converse(server, f"wss://{server.address()}/", ssl=trust, server_hostname="localhost")
    asyncio.run(asyncio.wait_for(talk, PATIENCE))
    assert server.wait() == 0


ECHO = """
const [url, done] = arguments, seen = [], ws = new WebSocket(url, ["chat", "other"]);
ws.binaryType = "arraybuffer";
ws.onopen = () => { ws.send("κόσμε"); ws.send(new Uint8Array(500000).fill(2)); };
ws.onmessage = ({data}) => {
    seen.push(typeof data == "string" ? data : new Uint8Array(data).reduce((a, b) => a + b));
    if (seen.length == 2) ws.close(4000);
};
ws.onclose = (event) => done([...seen, ws.protocol, event.code, event.wasClean]);
"""

# The second event is not due for 20 s, so the first has not waited for the reply's end.
EVENTS = """
const done = arguments[0], source = new EventSource("/sse?count=2&duration=20");
source.addEventListener("ping", ({data}) => { source.close(); done(JSON.parse(data).id); });
"""


@pytest.fixture(scope="module")
def browser():
    if SANITIZED:
        pytest.skip("a sanitizer does not change what a browser does")
    with open_chromium() as browser:
        browser.set_script_timeout(15)
        yield browser


@pytest.mark.parametrize("way", WAYS)
def test_chromium(start, browser, tmp_path, way):
    server = start()
    with entrance(way, server, tmp_path, CONFIGS) as address:
        browser.get(f"http://{address}/html")
        seen = browser.execute_async_script(ECHO, f"ws://{address}/websocket/echo")
        assert seen == ["κόσμε", 1_000_000, "chat", 4000, True]
        assert browser.execute_async_script(EVENTS) == 0
    server.process.kill()
    server.wait()


def test_chromium_connects_from_another_origin_only_under_cors_origin(start, browser):
    page = start()
    closed, allowing = start(), start("--cors-origin", f"http://{page.address()}")
    browser.get(page.url("/html"))
    assert browser.execute_async_script(ECHO, f"ws://{closed.address()}/") == ["", 1006, False]
    closed.wait_log("refused bad_request: .*--cors-origin")
    assert browser.execute_async_script(ECHO, f"ws://{allowing.address()}/")[-2:] == [4000, True]
