"""--help, the man page and docs/options.md say the same, and their examples are valid."""

import re
import shlex
import shutil
import subprocess

import pytest
from harness import ROOT, module, need, run_tpoold


@pytest.fixture(scope="module")
def help_text():
    return run_tpoold("--help").stdout


@pytest.fixture(scope="module")
def options(help_text):
    """Each option as one line: its flags, its argument, its meaning and its default."""
    entries = re.findall(r"^ {2,6}(-.*(?:\n {32}.*)*)", help_text, re.M)
    assert len(entries) > 40
    return [" ".join(entry.split()) for entry in entries]


def test_help_fits_a_terminal(help_text):
    assert max(map(len, help_text.splitlines())) <= 80


def test_the_man_page_agrees_with_help(options):
    page = re.sub(r"\\f[BIR]|\\", "", (ROOT / "server/tpoold.8").read_text())
    entries = re.findall(r"^\.TP\n(-.*)\n(.*)", page, re.M)
    assert [" ".join(entry) for entry in entries] == options


def test_the_docs_agree_with_help(options):
    text = (ROOT / "docs/options.md").read_text().replace("\\|", "|")
    rows = re.findall(r"^\| `(-.*?)` \| (?:`(.*?)`)? \| (.*) \|$", text, re.M)
    assert [f"{flags} {meaning}" + (f" (default: {default})" if default else "")
            for flags, default, meaning in rows] == options


def test_the_examples_are_valid(help_text, tmp_path):
    shutil.copy(module("stall"), tmp_path / "hello.so")
    shutil.copy(ROOT / "scripts/deploy/tpoold.conf", tmp_path)
    [ini] = re.findall(r"```ini\n(.*?)```", (ROOT / "docs/options.md").read_text(), re.S)
    (tmp_path / "docs.conf").write_text(ini)
    examples = re.findall(r"^    tpoold (.*)", help_text, re.M)
    assert examples
    for example in [*examples, "-c docs.conf"]:
        done = run_tpoold("--check", *shlex.split(example), cwd=tmp_path)
        assert (done.returncode, done.stderr) == (0, "")


def test_logrotate_accepts_the_snippet(tmp_path):
    snippet = tmp_path / "snippet"
    text = (ROOT / "scripts/deploy/tpoold.logrotate").read_text()
    snippet.write_text(text.replace("/var/log/tpoold", str(tmp_path)))
    snippet.chmod(0o644)
    done = subprocess.run([need("logrotate"), "--debug", "--state", tmp_path / "state", snippet],
                          capture_output=True, text=True, check=True)
    assert "14 rotations" in done.stderr and "error" not in done.stderr
