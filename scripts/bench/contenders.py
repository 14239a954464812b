"""The servers that are compared, each set up at its best for the work in hand."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

from bench.run import Run
from bench.server import Address, Server, free_port, serving, spell
from bench.tools import ROOT, Command, compile_c, output_of
from bench.work import GREETING, KIB, MIB, Wire, Work

HERE = Path(__file__).parent
MAX_CONNECTIONS = 16384
QUOTED_GREETING = '"' + GREETING.decode().replace("\n", "\\n") + '"'

# As tpoold does, a peer keeps the memory that it frees. Otherwise the kernel clears new pages for
# each large body, which halves libh2o's rate. glibc allows no higher threshold.
KEEP_HEAP = f"MALLOC_MMAP_THRESHOLD_={32 * MIB}", f"MALLOC_TRIM_THRESHOLD_={1024 * MIB}"


@dataclass(frozen=True)
class Contender:
    name: str
    command: Callable[[Run, Work, Address], Command]
    work: Work | None = None  # In place of the row's.

    def start(self, run: Run, work: Work) -> AbstractContextManager[Server]:
        address: Address = run.new_path("socket") if work.wire is Wire.UNIX else free_port()
        command = self.command(run, work, address)
        return serving(command, address, work.pinned, udp=work.wire is Wire.UDP)

    def with_binary(self, name: str, binary: Path) -> "Contender":
        """The same, on another build of tpoold."""

        def command(run: Run, work: Work, address: Address) -> Command:
            own = replace(run, binary=binary, directory=run.new_path(name).parent)
            return self.command(own, work, address)

        return replace(self, name=name, command=command)


def _peer(name: str, command: Callable[[Run, Work, Address], Command]) -> Contender:
    def tuned(run: Run, work: Work, address: Address) -> Command:
        settings = ("env", *KEEP_HEAP) if work.body_bytes > KIB else ()
        return [*settings, *command(run, work, address)]

    return Contender(name, tuned)


def tpoold(
    *flags: str, access_log: bool = False, module: str = "", serves_file: bool = False
) -> Contender:
    def command(run: Run, work: Work, address: Address) -> Command:
        words: list[str | Path] = [run.binary, listener_flag(work.wire), spell(address)]
        if work.wire.is_tls:
            words += ["--tls-cert", run.certificate[0], "--tls-key", run.certificate[1]]
        if access_log:
            words += ["--access-log", run.new_path("access.log")]
        if module:
            words += ["--handler", _build_module(run, module)]
        if serves_file:
            words += ["--set", f"root={_download(run, work).parent}"]
        return [*words, "--workers", str(work.workers), *flags, *run.flags]

    return Contender("tpoold", command)


def _download(run: Run, work: Work) -> Path:
    size = work.download_bytes + 2 * work.range_start
    return run.write(work.path.rpartition("/")[2], bytes(size))


def listener_flag(wire: Wire) -> str:
    echoes = {Wire.ECHO: "--echo", Wire.UDP: "--udp-echo"}
    return echoes.get(wire, "--https" if wire.is_tls else "--http")


def _build_module(run: Run, source: str) -> Path:
    """From the tree that the binary was built in, if any, as a module must match its server."""
    tree = next((folder for folder in run.binary.parents if (folder / source).exists()), ROOT)
    includes = [f"-I{header.parent}" for header in tree.glob("server/*/tpoold.h")]
    return compile_c(tree / source, run.directory, "-shared", "-fPIC", f"-I{tree}/pool", *includes)


def fleet(instances: int) -> Contender:
    """Instances of 8 threads behind HAProxy."""

    def command(run: Run, _work: Work, address: Address) -> Command:
        script = ["env", f"TMPDIR={run.directory}", str(ROOT / "scripts/fleet")]
        options = f"--port {address} --instances {instances} -- -t 8".split()
        return [*script, "--tpoold", run.binary, *options, *run.flags]

    return Contender(f"a fleet of {instances}", command)


def nginx(access_log: bool = False, sendfile: bool = True, keeps_open: bool = True) -> Contender:
    def command(run: Run, work: Work, address: Address) -> Command:
        module = "load_module modules/ngx_http_echo_module.so;" if work.body_bytes else ""
        scratch = run.new_path("nginx")
        temporaries = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
        config = f"""
            {module}
            daemon off;
            pid {scratch}.pid;
            worker_processes {work.workers};
            events {{ worker_connections {MAX_CONNECTIONS}; multi_accept on; }}
            http {{
                {" ".join(f"{kind}_temp_path {scratch};" for kind in temporaries)}
                access_log {f"{scratch}.log" if access_log else "off"};
                server_tokens off;
                keepalive_requests 1000000000;
                client_header_buffer_size 4k;
                http2_chunk_size 16k;
                server {{
                    {_nginx_listener(run, work, address, sendfile)}
                    location / {{ {_nginx_reply(run, work, keeps_open)} }}
                }}
            }}"""
        return ["nginx", "-e", "stderr", "-c", run.write("nginx.conf", config)]

    return _peer("nginx" if sendfile else "nginx, no sendfile", command)


def _nginx_listener(run: Run, work: Work, address: Address, sendfile: bool) -> str:
    listen = f"listen {spell(address)} backlog=65535 {'reuseport' if work.workers > 1 else ''}"
    if work.wire.is_http2:
        listen += " http2"
    if not work.wire.is_tls:
        return f"{listen}; sendfile on; tcp_nopush on;" if sendfile else f"{listen};"
    certificate, key = run.certificate
    return f"""{listen} ssl; ssl_protocols TLSv1.3; output_buffers 2 256k;
        ssl_certificate {certificate}; ssl_certificate_key {key};"""


def _nginx_reply(run: Run, work: Work, keeps_open: bool) -> str:
    if work.body_bytes:
        # The buffer takes the whole body with its framing, so nothing goes through a file.
        return f"""client_max_body_size 0; client_body_buffer_size {_room_for_request(work)};
            echo_read_request_body; echo_request_body;"""
    if work.download_bytes:
        file = _download(run, work)
        cache = "max=8" if keeps_open else "off"
        return f"open_file_cache {cache}; etag off; rewrite ^ /{file.name} break; root {file.parent};"
    return f"return 200 {QUOTED_GREETING};"


def _room_for_request(work: Work) -> int:
    return work.body_bytes + work.body_bytes // 64 + 2 * sum(map(len, work.headers)) + 16 * KIB


def _haproxy(run: Run, work: Work, address: Address) -> Command:
    tls = f"ssl crt {run.certificate[0]}" if work.wire.is_tls else ""
    http2 = ("alpn h2" if tls else "proto h2") if work.wire.is_http2 else ""
    reply = 'lf-string "%[req.body]"' if work.body_bytes else f"string {QUOTED_GREETING}"
    config = f"""
        global
            nbthread {work.workers}
            maxconn {MAX_CONNECTIONS}
            no strict-limits
            tune.bufsize {_room_for_request(work)}
            tune.http.maxhdr {len(work.headers) + 101}
            tune.h2.max-concurrent-streams {max(work.pipeline, 100)}
        frontend bench
            mode http
            timeout client 1m
            bind {address if isinstance(address, Path) else spell(address)} {tls} {http2}
            {"option http-buffer-request" if work.body_bytes else ""}
            http-request return status 200 content-type text/plain {reply}\n"""
    return ["haproxy", "-db", "-f", run.write("haproxy.cfg", config)]


def _microhttpd(run: Run, work: Work, address: Address) -> Command:
    program = compile_c(HERE / "microhttpd_peer.c", run.directory, "-lmicrohttpd")
    # It clears a connection's memory after each request, so less is faster until reads get short.
    memory_bytes = min(4 * KIB + 2 * work.body_bytes, 256 * KIB)
    pem = [file.read_text() for file in run.certificate] if work.wire is Wire.TLS else []
    return [program, str(address), str(work.workers), str(memory_bytes), GREETING.decode(), *pem]


def h2o(keeps_open: bool = True) -> Contender:
    def command(run: Run, work: Work, address: Address) -> Command:
        libraries = "-lh2o-evloop", "-lwslay", "-lssl", "-lcrypto"
        program = compile_c(HERE / "h2o_peer.c", run.directory, *libraries)
        pem = run.certificate if work.wire.is_tls else ()
        file = _download(run, work) if work.download_bytes else ""
        words = address, work.workers, GREETING.decode(), file, int(keeps_open), *pem
        return [program, *map(str, words)]

    return _peer("libh2o", command)


def _epoll(run: Run, work: Work, address: Address) -> Command:
    program = compile_c(HERE / "epoll_peer.c", run.directory)
    return [program, str(address), str(work.workers), GREETING.decode()]


def _grpc(run: Run, _work: Work, address: Address) -> Command:
    flags = output_of(["pkg-config", "--cflags", "--libs", "grpc++"]).split()
    return [compile_c(HERE / "grpc_peer.cpp", run.directory, *flags), spell(address)]


def _websockets(run: Run, work: Work, address: Address) -> Command:
    program = compile_c(HERE / "websockets_peer.c", run.directory, "-lwebsockets")
    return [program, str(address), str(work.body_bytes)]


def _recvmmsg(run: Run, _work: Work, address: Address) -> Command:
    return [compile_c(HERE / "udp_peer.c", run.directory), str(address)]


def _cat(_run: Run, _work: Work, address: Address) -> Command:
    listen = f"TCP-LISTEN:{address},bind=127.0.0.1,backlog=4096,nodelay,fork"
    return ["socat", listen, "EXEC:cat,nofork"]


TPOOLD = tpoold()
NGINX = nginx()
HAPROXY = _peer("HAProxy", _haproxy)
MICROHTTPD = _peer("libmicrohttpd", _microhttpd)
H2O = h2o()
EPOLL = Contender("a bare epoll loop", _epoll)
GRPC = _peer("grpc++", _grpc)
WEBSOCKETS = _peer("libwebsockets", _websockets)
RECVMMSG = Contender("a recvmmsg loop", _recvmmsg)
CAT = Contender("cat", _cat)
