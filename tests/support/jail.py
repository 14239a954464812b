"""Runs a program as a container does: as process 1 and some user, in a root that is read-only."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from client import PATIENCE
from harness import wait_until


class Jail:
    def __init__(self, root, command, user, env, log):
        uid, gid = user.split(":")
        self.enter = ["env", "-i", *env, shutil.which("unshare"), f"--map-user={uid}",
                      f"--map-group={gid}", f"--root={root}"]
        self.log = log
        self.process = subprocess.Popen(
            ["unshare", "--mount", "--pid", "--ipc", "--uts", "--kill-child", "sh", "-ec",
             'mount --bind -o ro "$0" "$0" && exec "$@"', root, *self.enter, *command],
            stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def children(self, pid):
        return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]

    @property
    def pid(self):
        """Of process 1, as seen from outside."""
        return self.children(self.process.pid)[0]

    @property
    def output(self):
        return Path(self.log.name).read_text()

    def wait_log(self, pattern):
        wait_until(lambda: re.search(pattern, self.output), lambda: f"{pattern!r} in {self.output}")

    def run(self, command):
        """As `docker exec` does. Returns the exit status."""
        join = ["nsenter", "--target", str(self.pid), "--mount", "--pid"]
        return subprocess.run([*join, *self.enter, *command], timeout=PATIENCE).returncode

    def stop(self):
        os.kill(self.pid, signal.SIGTERM)
        return self.process.wait(PATIENCE)


@contextlib.contextmanager
def jailed(root, command, user, env=()):
    with tempfile.NamedTemporaryFile() as log:
        jail = Jail(root, command, user, env, log)
        try:
            yield jail
        finally:
            jail.process.kill()
            jail.process.wait()
            print(jail.output)
