"""Real clients speak HTTP/2 and gRPC to the server, directly and through real proxies."""

import random
import subprocess

import grpc
import pytest
from chromium import open_chromium
from client import PATIENCE
from harness import HAS_TLS, SANITIZED
from proxies import WAYS, entrance

BODY = random.Random(1).randbytes(1_000_000)

# nginx speaks HTTP/2 to a server only through grpc_pass, which carries any request.
CONFIGS = {"nginx": """
daemon off; pid {folder}/pid; error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path {folder}/body; proxy_temp_path {folder}/proxy;
    fastcgi_temp_path {folder}/f; uwsgi_temp_path {folder}/u; scgi_temp_path {folder}/s;
    server {{
        listen {front} http2;
        location / {{ grpc_pass {back}; }}
    }}
}}
""", "haproxy": """
listen front
    mode http
    timeout connect 30s
    timeout client 30s
    timeout server 30s
    bind fd@{fd} proto h2
    server back {back} proto h2
"""}

needs_tls = pytest.mark.skipif(not HAS_TLS, reason="built without OpenSSL")


@pytest.fixture(scope="module")
def server(start_shared):
    return start_shared("--max-body", "2M", listen=["http"] + ["https"] * HAS_TLS)


@pytest.fixture(scope="module", params=WAYS)
def address(request, server, tmp_path_factory):
    with entrance(request.param, server, tmp_path_factory.mktemp("proxy"), CONFIGS) as front:
        yield front


def output_of(*command, data=b""):
    return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True,
                          timeout=PATIENCE).stdout


def curl(*words, **options):
    return output_of("curl", "-sS", "--noproxy", "*", *words, **options)


def test_curl(address):
    assert curl("--http2-prior-knowledge", f"{address}/dump").startswith(b"GET /dump HTTP/2.0\r\n")
    assert curl("--http2-prior-knowledge", address, "--data-binary", "@-", data=BODY) == BODY


def test_nghttp(address):
    assert output_of("nghttp", "-d", "-", f"http://{address}/", data=BODY) == BODY


def test_h2load(address):
    report = output_of("h2load", "-n400", "-c4", "-m32", f"http://{address}/")
    assert b"status codes: 400 2xx" in report


def test_grpcio(address):
    messages = [b"one", b"", bytes(200_000)]
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        assert channel.unary_unary("/echo.Echo/Unary")(b"hi", PATIENCE) == b"hi"
        replies = channel.stream_stream("/echo.Echo/Stream")(iter(messages), PATIENCE)
        assert list(replies) == messages


@needs_tls
def test_curl_gets_http2_by_alpn_and_sees_an_early_refusal(server):
    output = curl("-k", server.url("/", "https"), "--data-binary", "@-", "-w", "%{http_version}",
                  data=BODY * 20)
    assert output == b"too_large: the body is larger than --max-body\n2"


@needs_tls
@pytest.mark.skipif(SANITIZED, reason="a browser takes long to start, and shows nothing new here")
def test_chromium(server):
    with open_chromium("--ignore-certificate-errors") as browser:
        browser.get(server.url("/html", "https"))
        assert browser.execute_async_script("""
            const sizes = [1, 70000, 1500000].map(async (size) => {
                const reply = await fetch("/", {method: "POST", body: new Uint8Array(size)});
                return (await reply.arrayBuffer()).byteLength;
            });
            const [page] = performance.getEntriesByType("navigation");
            Promise.all([page.nextHopProtocol, ...sizes]).then(arguments[0]);
        """) == ["h2", 1, 70000, 1500000]
