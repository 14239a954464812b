"""Makes keys and certificates with the openssl command."""

import ssl
import subprocess
from dataclasses import dataclass
from pathlib import Path

from client import PATIENCE

ELLIPTIC = ["ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
RSA = ["rsa:2048"]


def openssl(*arguments, text=""):
    return subprocess.run(["openssl", *map(str, arguments)], input=text, text=True, check=True,
                          capture_output=True, timeout=PATIENCE).stdout


@dataclass
class Identity:
    cert: Path
    key: Path

    @property
    def flags(self):
        return ["--tls-cert", self.cert, "--tls-key", self.key]

    @property
    def der(self):
        return ssl.PEM_cert_to_DER_cert(self.cert.read_text())


def issue(folder, name, issuer=None, authority=False, subject=None, algorithm=ELLIPTIC):
    """A certificate that is valid for localhost. With no issuer it signs itself."""
    made = Identity(folder / f"{name}.pem", folder / f"{name}.key")
    signer = ["-CA", issuer.cert, "-CAkey", issuer.key] if issuer else []
    role = (["basicConstraints=critical,CA:TRUE", "keyUsage=keyCertSign"] if authority
            else ["basicConstraints=CA:FALSE", "subjectAltName=DNS:localhost"])
    openssl("req", "-x509", "-newkey", *algorithm, "-noenc", "-keyout", made.key, "-out", made.cert,
            "-utf8", "-subj", subject or f"/CN={name}", *signer,
            "-addext", role[0], "-addext", role[1])
    return made
