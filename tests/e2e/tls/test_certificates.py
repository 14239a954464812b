"""The server's certificate, its reloads, and client certificates."""

import shutil
import signal
import ssl

import pytest

from certificates import RSA, Identity, issue, openssl
from harness import HAS_TLS, run_tpoold, wait_until
from tls_client import HTTPS, connect, context_for, each_version, needs_tls, trusting


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("certificates")


@pytest.fixture(scope="module")
def root(folder):
    return issue(folder, "root", authority=True)


@pytest.fixture(scope="module")
def leaf(folder, root):
    return issue(folder, "leaf", root)


def served_certificate(server, context):
    with connect(server, context) as client:
        assert client.get().status == 200
        return client.sock.getpeercert(binary_form=True)


def reload(server):
    old = set(server.workers())
    server.signal(signal.SIGHUP)
    wait_until(lambda: old.isdisjoint(server.workers()), "the old workers to leave")


@needs_tls
def test_the_temporary_certificate_is_for_loopback_and_outlasts_a_reload(start):
    server = start(listen=HTTPS)
    context = context_for(server)
    for name in ["localhost", "127.0.0.1", "::1"]:
        connect(server, context, name).close()
    with pytest.raises(ssl.SSLCertVerificationError):
        connect(server, context, "example.test")

    before = served_certificate(server, context)
    reload(server)
    assert served_certificate(server, context) == before
    assert not any("PRIVATE KEY" in file.read_text() for file in server.folder.iterdir())


@needs_tls
@each_version
def test_a_chain_and_its_key_may_share_a_file_saved_on_windows(start, tmp_path, root, version):
    middle = issue(tmp_path, "middle", root, authority=True)
    end = issue(tmp_path, "end", middle)
    bundle = tmp_path / "bundle.pem"
    text = "".join(file.read_text() for file in [end.cert, middle.cert, end.key])
    bundle.write_text(text, encoding="utf-8-sig", newline="\r\n")
    server = start(*Identity(bundle, bundle).flags, listen=HTTPS)
    assert served_certificate(server, trusting(root.cert, version)) == end.der


@needs_tls
def test_a_reload_takes_a_good_certificate_and_survives_a_bad_one(start, tmp_path, root, leaf):
    live = issue(tmp_path, "live", root)
    first = live.der
    server = start(*live.flags, listen=HTTPS)
    context = trusting(root.cert)

    shutil.copy(leaf.cert, live.cert)
    server.signal(signal.SIGHUP)
    server.wait_log("does not match")
    assert served_certificate(server, context) == first

    shutil.copy(leaf.key, live.key)
    reload(server)
    assert served_certificate(server, context) == leaf.der


@pytest.fixture(scope="module")
def bad_files(folder, leaf):
    (folder / "junk").write_text("no PEM here\n")
    (folder / "empty").touch()
    with open(folder / "huge", "w") as huge:
        huge.truncate((256 << 20) + 1)
    openssl("pkey", "-in", leaf.key, "-aes128", "-passout", "pass:word", "-out", folder / "locked")
    issue(folder, "rsa", algorithm=RSA)
    issue(folder, "weak", algorithm=["rsa:1024"])
    return folder


@needs_tls
@pytest.mark.parametrize("option, name, cause", [
    ("--tls-cert", "absent", "No such file"),
    ("--tls-cert", "junk", "no valid certificate"),
    ("--tls-cert", "leaf.key", "no valid certificate"),
    ("--tls-cert", "weak.pem", "too small"),
    ("--tls-key", "absent", "No such file"),
    ("--tls-key", "leaf.pem", "no valid private key"),
    ("--tls-key", "locked", "passphrase"),
    ("--tls-key", "root.key", "does not match"),
    ("--tls-key", "rsa.key", "does not match"),
    ("--tls-client-ca", "absent", "No such file"),
    ("--tls-client-ca", "junk", "no valid certificate"),
    ("--tls-client-ca", "empty", "no valid certificate"),
    ("--tls-client-ca", "huge", "too large"),
    ("--tls-client-ca", ".", "Is a directory"),
])
def test_a_bad_file_is_named_with_its_fault(bad_files, option, name, cause):
    files = {"--tls-cert": "leaf.pem", "--tls-key": "leaf.key", option: name}
    done = run_tpoold("--https", "0", *(word for pair in files.items() for word in pair),
                      cwd=bad_files)
    assert done.returncode == 1
    assert f"{option} {name}" in done.stderr and cause in done.stderr


@needs_tls
@pytest.mark.parametrize("option", ["--tls-cert", "--tls-client-ca"])
def test_what_might_be_a_certificate_and_cannot_be_read_is_an_error(tmp_path, root, leaf, option):
    good, pem = leaf.cert.read_bytes(), root.cert.read_bytes()
    lines = pem.splitlines(keepends=True)
    for extra, cause in [
        (root.der[:-1], "these bytes are neither"),
        (b"".join(lines[:-1]), "this block has no end"),
        (b"".join(lines[:-1]) + pem, "this block has no end"),
        (b"".join(lines[:2] + lines[3:]), "this block is damaged"),
        (pem.replace(b"M", b"!"), "this block is damaged"),
        (pem.replace(b"CERTIFICATE", b"X509 CRL"), "this block is damaged"),
        (ssl.DER_cert_to_PEM_cert(root.der * 2).encode(), "this block is damaged"),
        (pem.replace(b"CERTIFICATE", b"PKCS7"), "this block is neither"),
        (b"".join(b"  " + line for line in lines), "a block must start"),
        (lines[-1], "a block must start"),
    ]:
        (tmp_path / "file").write_bytes(good + extra)
        files = {"--tls-cert": leaf.cert, "--tls-key": leaf.key, option: "file"}
        done = run_tpoold("--check", *(word for pair in files.items() for word in pair),
                          cwd=tmp_path)
        assert done.returncode == 1
        assert f"{option} file: line {len(good.splitlines()) + 1}: {cause}" in done.stderr


@needs_tls
def test_what_is_ignored_is_named_and_a_comment_is_not_trusted(start, tmp_path, root, leaf):
    retired = issue(tmp_path, "retired")
    commented = "".join(f"# {line}\n" for line in retired.cert.read_text().splitlines())
    key = root.key.read_text()
    (file := tmp_path / "ca").write_text(f"Ours\n0 more\n{key}{root.cert.read_text()}{commented}")
    (chain := tmp_path / "chain").write_text(
        openssl("ecparam", "-name", "prime256v1") + leaf.cert.read_text() + leaf.key.read_text())
    server = start("--tls-client-ca", file, *Identity(chain, chain).flags, listen=HTTPS)

    assert f"{file}: ignoring text at line 1, and a private key at line 3\n" in server.log
    assert f"{chain}: ignoring a block that is not a certificate at line 1\n" in server.log
    context = trusting(root.cert)
    context.load_cert_chain(retired.cert, retired.key)
    with pytest.raises(ssl.SSLError, match="alert"):
        connect(server, context).get()


@needs_tls
def test_a_chain_may_be_in_der(start, tmp_path, root):
    middle = issue(tmp_path, "middle", root, authority=True)
    end = issue(tmp_path, "end", middle)
    (chain := tmp_path / "chain").write_bytes(end.der + middle.der)
    server = start(*Identity(chain, end.key).flags, listen=HTTPS)
    assert served_certificate(server, trusting(root.cert)) == end.der


@needs_tls
def test_cert_out_reports_a_bad_path_and_spares_other_files(tmp_path, root):
    done = run_tpoold("--https", "0", "--tls-cert-out", tmp_path / "absent/cert.pem")
    assert done.returncode == 1 and "--tls-cert-out" in done.stderr

    before = root.cert.read_text()
    done = run_tpoold("--https", "0", "--tls-cert-out", root.cert, "--tls-client-ca", root.cert)
    assert done.returncode == 1 and root.cert.read_text() == before


@needs_tls
@each_version
def test_a_client_ca_admits_its_clients_alone(start, tmp_path, root, version):
    member = issue(tmp_path, "member", root, subject='/O=Caf\u00e9, "A"/CN=member')
    stranger = issue(tmp_path, "stranger")
    server = start("--tls-client-ca", root.cert, listen=HTTPS)

    for identity in [None, stranger]:
        with pytest.raises(ssl.SSLError, match="alert"):
            connect(server, context_for(server, version, identity)).get()
    server.wait_log("TLS handshake with 127.0.0.1 failed: .*certificate")

    context = context_for(server, version, member)
    session = None
    for resumed in [False, True]:
        client = connect(server, context, session=session)
        subject = client.get("/whoami").json()["tls"]["client_subject"]
        assert subject == 'CN=member,O=Caf\u00e9\\, \\"A\\"'
        assert client.sock.session_reused == resumed
        session = client.sock.session


@pytest.mark.skipif(HAS_TLS, reason="built with OpenSSL")
def test_a_build_without_openssl_says_so():
    done = run_tpoold("--https", "0")
    assert done.returncode == 1 and "--without-openssl" in done.stderr
