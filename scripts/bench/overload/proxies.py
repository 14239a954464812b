"""The proxies that the grid puts in front of tpoold. Each ends TLS and HTTP/2, but for gRPC's."""

import re
from pathlib import Path

from bench.overload.arrivals import Protocol
from bench.run import Run
from bench.server import spell
from bench.tools import ROOT, Command


def haproxy(run: Run, protocol: Protocol, port: int, backend: int, admin: int) -> Command:
    """The shipped file, with its own bind and server lines. tpoold needs --proxy-protocol."""
    tls = f" ssl crt {run.certificate[0]}" if protocol is Protocol.TLS else ""
    http2 = " proto h2 check-proto h1" if protocol is Protocol.GRPC else ""
    config = (ROOT / "scripts/haproxy.cfg").read_text()
    config = re.sub(r"(?m)^( *bind) .*", rf"\1 {spell(port)}{tls}", config)
    config = re.sub(r"(?m)^ *server .*\n", "", config)
    config += f"    server a {spell(backend)} port {admin}{http2}\n"
    return ["haproxy", "-db", "-f", run.write("haproxy.cfg", config)]


def nginx(run: Run, protocol: Protocol, port: int, backend: int) -> Command:
    """Its defaults, but for room for the clients, and for bodies, which would go through files."""
    scratch = run.new_path("nginx")
    temporaries = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
    directive = "grpc_pass grpc" if protocol is Protocol.GRPC else "proxy_pass http"
    config = f"""
        daemon off;
        pid {scratch}.pid;
        events {{ worker_connections 16384; }}
        http {{
            {" ".join(f"{kind}_temp_path {scratch};" for kind in temporaries)}
            access_log off;
            client_max_body_size 2m;
            client_body_buffer_size 2m;
            proxy_max_temp_file_size 0;
            server {{
                listen {spell(port)} backlog=4096 {_nginx_protocol(protocol, *run.certificate)}
                location / {{ {directive}://{spell(backend)}; }}
            }}
        }}"""
    return ["nginx", "-e", "stderr", "-c", run.write("nginx.conf", config)]


def _nginx_protocol(protocol: Protocol, certificate: Path, key: Path) -> str:
    if protocol is Protocol.TLS:
        files = f"ssl_certificate {certificate}; ssl_certificate_key {key};"
        return f"ssl; ssl_protocols TLSv1.3; {files}"
    return "http2;" if protocol in (Protocol.HTTP2, Protocol.GRPC) else ";"
