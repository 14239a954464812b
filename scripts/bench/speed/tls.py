"""HTTP/1 over TLS."""

from dataclasses import replace

from bench.speed.compare import Comparison
from bench.speed.http1 import beside_all
from bench.work import KIB, MIB, Wire, Work

# Few connections and long rounds, so that the handshakes add little.
KEEP_ALIVE = Work(Wire.TLS, connections=32)

ROWS = [
    beside_all("tls-keep-alive", "TLS, 32 connections", KEEP_ALIVE, stretch=2),
    beside_all("tls-handshakes", "TLS, full handshakes", replace(KEEP_ALIVE, keep_alive=False)),
    beside_all(
        "tls-body", "TLS, 64 KiB sent back", replace(KEEP_ALIVE, body_bytes=64 * KIB), stretch=2
    ),
    Comparison(
        "tls-download",
        "TLS, 1 MiB replies",
        Work(Wire.TLS, f"/bytes/{MIB}", download_bytes=MIB, connections=16),
    ),
]
