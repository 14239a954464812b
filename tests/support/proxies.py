"""A real nginx or HAProxy in front of a server."""

import contextlib
import socket
import subprocess

from harness import need

WAYS = ["direct", "nginx", "haproxy"]


@contextlib.contextmanager
def entrance(way, server, folder, configs):
    """The address at which clients reach the server. `configs` has a template for each proxy, which
    inherits its listening socket."""
    if way == "direct":
        yield server.address()
        return
    config = folder / "proxy.conf"
    command = [need(way), *(["-e", "stderr", "-c"] if way == "nginx" else ["-db", "-f"]), config]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        front, fd = f"127.0.0.1:{listener.getsockname()[1]}", listener.fileno()
        listener.setblocking(False)
        text = configs[way]
        config.write_text(text.format(folder=folder, front=front, back=server.address(), fd=fd))
        with subprocess.Popen(command, pass_fds=[fd], env={"NGINX": f"{fd};"}) as proxy:
            try:
                yield front
            finally:
                proxy.terminate()
