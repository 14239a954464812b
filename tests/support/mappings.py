"""Folders of stubs, and calls to /__admin."""

import json


def stub(request, body="ok", **rest):
    """`request` may be a URL alone, and `body` a whole response."""
    return {"request": {"url": request} if isinstance(request, str) else request,
            "response": {"body": body} if isinstance(body, str) else body, **rest}


def write_folder(folder, *stubs, files=None):
    """`files` are by their paths in the folder. Returns the flags that serve it."""
    contents = {"mappings/all.json": json.dumps({"mappings": stubs}), **(files or {})}
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return ["--stubs", folder]


def admin(server, method, path, body=None, headers=()):
    text = body if body is None or isinstance(body, str) else json.dumps(body)
    return server.get("/__admin/" + path, method, headers, text, "admin")
