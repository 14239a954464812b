"""WireMock as its makers publish it on npm, and folders of mappings for it and for tpoold."""

import functools
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from bench.tools import ROOT, Command, output_of

VERSION = "3.13.2"
PACKAGES = f"wiremock@{VERSION}", "wiremock-captain@3.6.0"


@functools.cache
def node_modules() -> Path:
    """Installs them under build/, once."""
    folder = ROOT / "build" / "-".join(PACKAGES)
    if not (folder / "package-lock.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        quietly = "--ignore-scripts", "--no-audit", "--no-fund"
        output_of(["npm", "install", "--prefix", folder, *quietly, *PACKAGES])
    return folder / "node_modules"


def command(folder: Path, port: int, *flags: str) -> Command:
    jar = node_modules() / f"wiremock/build/wiremock-standalone-{VERSION}.jar"
    java = "java", "-Dfile.encoding=UTF-8", "-Duser.timezone=UTC", "-jar", jar
    listen = "--bind-address", "127.0.0.1", "--port", str(port)
    return [*java, *listen, "--root-dir", folder, "--disable-banner", *flags]


def write_folder(folder: Path, mappings: Sequence[Mapping[str, object]], each: int = 1) -> Path:
    """With `each` mappings in a file."""
    (folder / "mappings").mkdir(parents=True)
    for at in range(0, len(mappings), each):
        content = {"mappings": mappings[at : at + each]} if each > 1 else mappings[at]
        (folder / f"mappings/{at:06}.json").write_text(json.dumps(content, indent=2))
    return folder
