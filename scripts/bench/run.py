"""One run of a suite: its settings, and the files that its rows share."""

import contextlib
import functools
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.tools import output_of

NEW_PREFIX = "new-"
RSA, ECDSA = "rsa:2048", "ec -pkeyopt ec_paramgen_curve:P-256"
TLS_SUITE = "TLS_AES_128_GCM_SHA256"

# Every client offers just this, so every server ends up doing the same arithmetic.
CLIENT_TLS_CONFIG = f"""
openssl_conf = init
[init]
ssl_conf = ssl
[ssl]
system_default = client
[client]
MinProtocol = TLSv1.3
Ciphersuites = {TLS_SUITE}
Groups = X25519
"""


@contextlib.contextmanager
def scratch_directory() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="tpoold-bench-") as name:
        Path(name).chmod(0o755)
        yield Path(name)


@dataclass(frozen=True)
class Run:
    binary: Path
    flags: tuple[str, ...]  # Added to every start of tpoold.
    directory: Path
    rounds: int = 1
    seconds: float = 1  # Of each round.
    key_kind: str = RSA  # With RSA the server, not the client, bounds handshakes.

    def new_path(self, name: str) -> Path:
        """A path that nothing else uses, and that nginx's unprivileged workers can reach."""
        folder = Path(tempfile.mkdtemp(prefix=NEW_PREFIX, dir=self.directory))
        folder.chmod(0o755)
        return folder / name

    def remove_new_paths(self) -> None:
        """After a row. The programs and the certificate stay for the next."""
        for folder in self.directory.glob(f"{NEW_PREFIX}*"):
            shutil.rmtree(folder)

    def write(self, name: str, content: str | bytes) -> Path:
        path = self.new_path(name)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        path.chmod(0o644)
        return path

    @functools.cached_property
    def certificate(self) -> tuple[Path, Path]:
        """The certificate and its key."""
        certificate = self.directory / "localhost.pem"
        key = certificate.with_suffix(".pem.key")  # Where HAProxy looks for it.
        request = f"openssl req -x509 -newkey {self.key_kind} -nodes -days 1 -subj /CN=localhost"
        output_of([*request.split(), "-out", certificate, "-keyout", key])
        return certificate, key

    @functools.cached_property
    def client_env(self) -> dict[str, str]:
        config = self.directory / "client.cnf"
        config.write_text(CLIENT_TLS_CONFIG)
        return {"OPENSSL_CONF": str(config)}
