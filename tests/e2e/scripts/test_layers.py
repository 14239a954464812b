"""scripts/layers passes the includes and calls that point to a lower layer, and no others."""

import subprocess

import pytest
from harness import ROOT


@pytest.fixture
def check(tmp_path):
    """Runs it on a tree of two files, and returns its exit status and what it said."""
    def check(folder, header, spelling=None):
        include = "#include " + (spelling or f'"{header}"')
        for path, text in (header, ""), (f"{folder}/a.c", include):
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(text)
        done = subprocess.run(ROOT / "scripts/layers", cwd=tmp_path, capture_output=True, text=True)
        return done.returncode, done.stderr.strip()

    return check


@pytest.mark.parametrize("folder, header", [
    ("pool", "pool/queue.h"),
    ("server/work", "pool/tpool.h"),
    ("server/wire/http2", "server/exchange/b.h"),
])
def test_an_include_of_its_own_folder_or_a_lower_layer_passes(check, folder, header):
    assert check(folder, header) == (0, "")


@pytest.mark.parametrize("folder, header, spelling", [
    ("proto", "server/base/b.h", None),
    ("server/net", "server/net/tls/b.h", '"tls/b.h"'),
    ("server/work", "server/net/b.h", '"../net/b.h"'),
    ("proto", "server/include/tpoold.h", "<tpoold.h>"),
    ("server/work", "pool/queue.h", "<queue.h>"),
    ("server/wire/udp", "server/wire/tcp/b.h", None),
    ("server/admin", "server/endpoints/b.h", None),
    ("server", "tests/b.h", None),
])
def test_any_other_fails_however_it_is_spelt(check, folder, header, spelling):
    complaint = f"{folder}/a.c:1: {folder}/ may not include {header}"
    assert check(folder, header, spelling) == (1, complaint)


def test_a_folder_in_no_layer_fails(check):
    complaint = "server/new/a.c: server/new/ is in none of the layers of scripts/layers"
    assert check("server/new", "proto/b.h") == (1, complaint)


def check_calls(tree, calls):
    """Each file defines a function of its own name, which has the given body."""
    for path, body in calls.items():
        (tree / path).parent.mkdir(parents=True, exist_ok=True)
        (tree / path).write_text(f"void {(tree / path).stem}(void)\n{{\n    {body}\n}}\n")
    done = subprocess.run(ROOT / "scripts/layers", cwd=tree, capture_output=True, text=True)
    return done.returncode, done.stderr.strip()


def test_a_call_upwards_fails_without_any_include(tmp_path):
    calls = {"proto/a.c": "b();", "server/base/b.c": ""}
    assert check_calls(tmp_path, calls) == (1, "proto/a.c: proto/ may not call into server/base/b.c")


def test_calls_in_a_circle_fail(tmp_path):
    calls = {"proto/a.c": "b();", "proto/b.c": "c();", "proto/c.c": "later(a);"}
    complaint = "calls go in a circle: proto/a.c -> proto/b.c -> proto/c.c -> proto/a.c"
    assert check_calls(tmp_path, calls) == (1, complaint)


def test_a_comment_a_string_or_a_field_is_no_call(tmp_path):
    calls = {"proto/a.c": "b();", "proto/b.c": 'puts("a()"); /* a() */ x->a(); y.a();'}
    assert check_calls(tmp_path, calls) == (0, "")
