"""Other people's TLS clients against the server."""

import base64
import hashlib
import re
import subprocess
from xml.etree import ElementTree

import pytest

from certificates import ELLIPTIC, RSA, issue, openssl
from client import PATIENCE
from harness import need
from tls_client import HTTPS, needs_tls

pytestmark = needs_tls


@pytest.fixture(scope="module")
def https(start_shared):
    return start_shared(listen=HTTPS)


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
