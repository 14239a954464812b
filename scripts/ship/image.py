"""Writes the image of the Containerfile's last stage as an OCI archive, with no container tool.

OCI has no field for a health check, so its tools drop the one that Docker and Podman read."""

import argparse
import gzip
import hashlib
import io
import json
import tarfile
from pathlib import Path, PurePath
from typing import Any

CONTAINERFILE = Path(__file__).with_name("Containerfile")
MEDIA_TYPE = "application/vnd.oci.image.{}"
NS_PER_S = 10**9

Json = dict[str, Any]


def health_check(words: str) -> Json:
    flags, command = words.split(" CMD ")
    times = (flag.removeprefix("--").removesuffix("s").split("=") for flag in flags.split())
    check: Json = {name.title(): int(seconds) * NS_PER_S for name, seconds in times}
    return check | {"Test": ["CMD", *json.loads(command)]}


def read_settings() -> Json:
    stage = CONTAINERFILE.read_text().split("FROM scratch\n")[1].splitlines()
    words = dict(line.split(" ", 1) for line in stage if line and not line.startswith("#"))
    return {
        "Env": words["ENV"].split(),
        "ExposedPorts": {port: {} for port in words["EXPOSE"].split()},
        "User": words["USER"],
        "Healthcheck": health_check(words["HEALTHCHECK"]),
        "Entrypoint": json.loads(words["ENTRYPOINT"]),
    }


def tar_of(files: dict[str, bytes], mode: int) -> bytes:
    """With no owner or time, so that the same files give the same digest."""
    folders = {str(folder) for name in files for folder in PurePath(name).parents} - {"."}
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w") as archive:
        for name in sorted(folders | set(files)):
            entry, data = tarfile.TarInfo(name), files.get(name, b"")
            entry.size, entry.mode = len(data), mode
            if name in folders:
                entry.type, entry.mode = tarfile.DIRTYPE, 0o755
            archive.addfile(entry, io.BytesIO(data))
    return output.getvalue()


def digest_of(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def path_of(descriptor: Json) -> str:
    return f"blobs/{descriptor['digest'].replace(':', '/')}"


def encode(value: object) -> bytes:
    return json.dumps(value).encode()


def archive_of(program: bytes, architecture: str, version: str) -> bytes:
    files = {"oci-layout": encode({"imageLayoutVersion": "1.0.0"})}

    def add_blob(kind: str, data: bytes) -> Json:
        descriptor = {"mediaType": MEDIA_TYPE.format(kind), "digest": digest_of(data)}
        files[path_of(descriptor)] = data
        return descriptor | {"size": len(data)}

    settings = read_settings()
    platform = {"architecture": architecture, "os": "linux"}
    root = tar_of({settings["Entrypoint"][0].lstrip("/"): program}, 0o755)
    rootfs = {"type": "layers", "diff_ids": [digest_of(root)]}
    layer = add_blob("layer.v1.tar+gzip", gzip.compress(root, mtime=0))
    config = add_blob("config.v1+json", encode(platform | {"config": settings, "rootfs": rootfs}))
    parts = {"schemaVersion": 2, "config": config, "layers": [layer]}
    manifest = add_blob("manifest.v1+json", encode(parts))
    names = {
        "org.opencontainers.image.ref.name": version,
        "io.containerd.image.name": f"docker.io/library/tpoold:{version}",
    }
    entry = manifest | {"platform": platform, "annotations": names}
    files["index.json"] = encode({"schemaVersion": 2, "manifests": [entry]})
    # `docker load` reads this instead.
    docker = {"Config": path_of(config), "Layers": [path_of(layer)]}
    files["manifest.json"] = encode([docker | {"RepoTags": [f"tpoold:{version}"]}])
    return tar_of(files, 0o644)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="a static tpoold")
    parser.add_argument("architecture", help="as OCI names it: amd64, arm64")
    parser.add_argument("version")
    parser.add_argument("archive", type=Path)
    options = parser.parse_args()
    program = options.program.read_bytes()
    options.archive.write_bytes(archive_of(program, options.architecture, options.version))
