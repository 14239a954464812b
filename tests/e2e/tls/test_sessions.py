"""What ends a client's access: expiry, revocation, a ticket's age and the system's policy."""

import base64
import os
import re
import signal
import ssl
import time

import pytest
from certificates import ELLIPTIC, Identity, issue, openssl
from control import reload_fully, wait_gone
from harness import BUILD
from tls_client import HTTPS, connect, context_for, each_version, needs_tls

pytestmark = needs_tls

PERIOD = 7200


class Calendar:
    """The date as a server sees it that was started with `env`."""

    def __init__(self, path):
        self.path = path
        path.touch()
        self.env = {
            "LD_PRELOAD": BUILD / "tests/faults/calendar.so",
            "CALENDAR_FILE": path,
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        }

    def set(self, seconds):
        os.utime(self.path, (seconds, seconds))


@pytest.fixture
def calendar(tmp_path):
    return Calendar(tmp_path / "calendar")


def visit(server, context, session=None):
    """Whether the session resumed, and the one to use next."""
    with connect(server, context, session=session) as client:
        assert client.get().status == 200
        return client.sock.session_reused, client.sock.session


def expect_refusal(server, context, cause, session=None):
    with pytest.raises(ssl.SSLError, match=f"ALERT_CERTIFICATE_{cause}"):
        visit(server, context, session)


def issue_for_a_day(folder, name, issuer, authority=False):
    made = Identity(folder / f"{name}.pem", folder / f"{name}.key")
    openssl("req", "-x509", "-newkey", *ELLIPTIC, "-noenc", "-keyout", made.key, "-out", made.cert,
            "-subj", f"/CN={name}", "-CA", issuer.cert, "-CAkey", issuer.key, "-days", 1,
            "-addext", f"basicConstraints=critical,CA:{str(authority).upper()}")
    end = openssl("x509", "-in", made.cert, "-noout", "-enddate").strip().partition("=")[2]
    return made, ssl.cert_time_to_seconds(end)


@each_version
@pytest.mark.parametrize("expiring", ["client", "authority"])
def test_resumption_ends_when_the_chain_expires(start, tmp_path, calendar, version, expiring):
    root = issue(tmp_path, "root", authority=True)
    brief, end = issue_for_a_day(tmp_path, "brief", root, authority=expiring == "authority")
    member, trusted = brief, root
    if expiring == "authority":
        member, trusted = issue(tmp_path, "member", brief), brief
    server = start("--tls-client-ca", trusted.cert, listen=HTTPS, env=calendar.env)
    context = context_for(server, version, member)

    calendar.set(end - 10)
    session = None
    for expected in [False, True, True]:
        resumed, session = visit(server, context, session)
        assert resumed == expected
    calendar.set(end + 10)
    expect_refusal(server, context, "EXPIRED", session)


def key_name(server):
    """A ticket starts with the name of its key."""
    output = openssl("s_client", "-tls1_2", "-connect", server.address())
    return re.search(r"TLS session ticket:\s+0000 - (.{47})", output)[1]


@each_version
def test_the_ticket_key_changes_for_every_worker_and_cuts_no_session(start, calendar, version):
    server = start(listen=HTTPS, env=calendar.env)
    context = context_for(server, version)
    boundary = (int(time.time()) // PERIOD + 1) * PERIOD

    calendar.set(boundary - 10)
    first_name = key_name(server)
    _, before = visit(server, context)
    assert key_name(server) == first_name

    calendar.set(boundary + 10)
    second_name = key_name(server)
    assert second_name != first_name
    _, after = visit(server, context)

    [worker] = server.workers()
    os.kill(worker, signal.SIGTERM)
    wait_gone(worker)
    assert key_name(server) == second_name
    assert [visit(server, context, session)[0] for session in (before, after)] == [True, True]

    # Once erased, a key is gone even for a ticket that seems young.
    calendar.set(boundary + 2 * PERIOD)
    key_name(server)
    calendar.set(boundary + 10)
    assert not visit(server, context, after)[0]


def revocation_list(folder, authority, *revoked):
    (folder / "index").write_text("")
    (conf := folder / "ca.cnf").write_text(
        f"[ca]\ndefault_ca=own\n[own]\ndatabase={folder}/index\ndefault_md=sha256\n")
    signer = ["ca", "-config", conf, "-cert", authority.cert, "-keyfile", authority.key]
    for identity in revoked:
        openssl(*signer, "-revoke", identity.cert)
    return openssl(*signer, "-gencrl", "-crldays", 1)


@each_version
def test_a_reload_applies_revocation_lists(start, tmp_path, calendar, version):
    root, listless = (issue(tmp_path, name, authority=True) for name in ["root", "listless"])
    middle = issue(tmp_path, "middle", root, authority=True)
    identities = [issue(tmp_path, f"client{n}", issuer)
                  for n, issuer in enumerate([root, listless, root, middle])]
    authorities = "".join(each.cert.read_text() for each in [root, listless, middle])
    (file := tmp_path / "ca").write_text(authorities)
    server = start("--tls-client-ca", file, listen=HTTPS, env=calendar.env)
    contexts = [context_for(server, version, identity) for identity in identities]
    calendar.set(time.time() + 2 * 86400)  # by when the list is out of date
    visitors = [(context, visit(server, context)[1]) for context in contexts]

    file.write_text(authorities + revocation_list(tmp_path, root, identities[2], middle))
    reload_fully(server)
    for context, session in visitors[:2]:
        assert not visit(server, context, session)[0]
    for context, session in visitors[2:]:
        expect_refusal(server, context, "REVOKED", session)
    server.wait_log("failed: certificate revoked")


def as_der(pem):
    return base64.b64decode("".join(pem.splitlines()[1:-1]))


def admits(server, identity):
    try:
        visit(server, context_for(server, "TLSv1_3", identity))
    except ssl.SSLError as error:
        assert "ALERT_CERTIFICATE_REVOKED" in str(error)
        return False
    return True


@pytest.mark.parametrize("joined", [
    lambda root, crl: root.encode() + as_der(crl),
    lambda root, crl: as_der(crl) + root.encode(),
    lambda root, crl: as_der(root) + as_der(crl),
    lambda root, crl: root.strip().encode() + as_der(crl) + b"\n",
    lambda root, crl: (root.strip() + crl.strip()).encode(),
    lambda root, crl: f"# root\n\n{root}".encode() + crl.replace("\n", "\r\n").encode("utf-8-sig"),
], ids=["der-last", "der-first", "all-der", "der-on-the-line", "pem-on-the-line", "windows"])
def test_a_list_counts_however_it_is_joined(start, tmp_path, joined):
    root = issue(tmp_path, "root", authority=True)
    kept, revoked = (issue(tmp_path, name, root) for name in ["kept", "revoked"])
    (file := tmp_path / "ca").write_bytes(
        joined(root.cert.read_text(), revocation_list(tmp_path, root, revoked)))
    server = start("--tls-client-ca", file, listen=HTTPS)
    assert (admits(server, kept), admits(server, revoked)) == (True, False)
    assert "ignoring" not in server.log


@pytest.mark.parametrize("order", [1, -1])
def test_a_revoked_authority_takes_with_it_those_below(start, tmp_path, order):
    def authority(name, issuer=None, **options):
        return issue(tmp_path, name, issuer, authority=True, **options)

    root = authority("root")
    middle = authority("middle", root)
    namesake = authority("namesake", root, subject="/CN=middle")
    lower = authority("lower", middle)
    issuing, other = authority("issuing", lower), authority("other", namesake)
    clients = [issue(tmp_path, f"client{n}", issuer) for n, issuer in enumerate([issuing, other])]
    parts = [each.cert.read_text() for each in [root, middle, namesake, lower, issuing, other]]
    parts.append(revocation_list(tmp_path, root, middle))
    (file := tmp_path / "ca").write_text("".join(parts[::order]))
    server = start("--tls-client-ca", file, listen=HTTPS)
    assert [admits(server, client) for client in clients] == [False, True]

    parts.append(openssl("req", "-x509", "-key", middle.key, "-subj", "/CN=middle",
                         "-CA", root.cert, "-CAkey", root.key))
    file.write_text("".join(parts[::order]))
    reload_fully(server)
    assert [admits(server, client) for client in clients] == [True, True]


def under_policy(start, folder, policy):
    (conf := folder / "openssl.cnf").write_text(
        f"openssl_conf=init\n[init]\nssl_conf=ssl\n[ssl]\nsystem_default=own\n[own]\n{policy}\n")
    return start(listen=HTTPS, env={"OPENSSL_CONF": conf})


def test_a_higher_minimum_version_of_the_system_stands(start, tmp_path):
    server = under_policy(start, tmp_path, "MinProtocol=TLSv1.3")
    visit(server, context_for(server, "TLSv1_3"))
    with pytest.raises(ssl.SSLError, match="PROTOCOL_VERSION"):
        visit(server, context_for(server, "TLSv1_2"))


@pytest.mark.parametrize("policy, offered, chosen", [
    ("Options=ServerPreference", "X448", "X448"),
    ("Groups=ffdhe8192:ffdhe4096:ffdhe2048", "ffdhe8192:ffdhe4096:ffdhe2048", "DH, 2048 bits"),
    ("Groups=P-384", "P-256:P-384", "ECDH, secp384r1"),
])
def test_the_groups_are_those_of_openssl_and_the_system(start, tmp_path, policy, offered, chosen):
    server = under_policy(start, tmp_path, policy)
    output = openssl("s_client", "-groups", offered, "-connect", server.address())
    assert f"Temp Key: {chosen}" in output
