"""TLS clients whose settings, and whose bytes on the wire, a test controls."""

import ssl

import pytest

from client import Client, open_socket
from harness import HAS_TLS

needs_tls = pytest.mark.skipif(not HAS_TLS, reason="built without OpenSSL")
each_version = pytest.mark.parametrize("version", ["TLSv1_2", "TLSv1_3"])

HTTPS = ("https", "admin")


def trusting(authority, version="TLSv1_3", identity=None):
    context = ssl.create_default_context(cafile=authority)
    context.minimum_version = context.maximum_version = ssl.TLSVersion[version]
    context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
    if identity:
        context.load_cert_chain(identity.cert, identity.key)
    return context


def context_for(server, *settings):
    """Trusts the server's temporary certificate."""
    return trusting(server.folder / "cert.pem", *settings)


def connect(server, context, name="localhost", session=None):
    """A Client to which an end without close_notify is an error."""
    sock = context.wrap_socket(open_socket(server.address("https")), server_hostname=name,
                               session=session, suppress_ragged_eofs=False)
    server.clients.append(client := Client(sock))
    return client


class ManualTls:
    """Encrypts into memory, so the test says how the records meet the socket. Give it to Client."""

    def __init__(self, server, context):
        self.wire = open_socket(server.address("https"))
        self.incoming, self.outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self.tls = context.wrap_bio(self.incoming, self.outgoing, server_hostname="localhost")
        server.clients.append(self)

    def handshake(self, send):
        self._complete(self.tls.do_handshake, send)
        send(self.outgoing.read())
        return self

    def encrypt(self, *pieces, notify=False):
        """A record or more for each piece, and then perhaps close_notify."""
        for piece in pieces:
            self.tls.write(piece)
        if notify:
            with pytest.raises(ssl.SSLWantReadError):
                self.tls.unwrap()
        return self.outgoing.read()

    def dribble(self, data):
        for byte in data:
            self.wire.sendall(bytes([byte]))

    def recv(self, size):
        try:
            return self._complete(lambda: self.tls.read(size), self.wire.sendall)
        except ssl.SSLZeroReturnError:
            return b""

    def close(self):
        self.wire.close()

    def _complete(self, call, send):
        while True:
            try:
                return call()
            except ssl.SSLWantReadError:
                if self.outgoing.pending:
                    send(self.outgoing.read())
                data = self.wire.recv(1 << 16)
                assert data, "the server closed without close_notify"
                self.incoming.write(data)
