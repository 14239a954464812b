"""What describes the options: --help, the man page, the docs and the completions."""

import os
import pty
import re
import select
import shlex
import shutil
import subprocess

import pytest
from harness import BUILD, ROOT, module, need, run_tpoold, wait_until


# --help, the man page and docs/options.md say the same, and their examples are valid.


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


# The installed completions, in the real shells.


def in_bash(folder, *words):
    [script] = (BUILD / "stage").rglob("completions/tpoold")
    program = ('source "$0"; COMP_WORDS=(tpoold "$@"); COMP_CWORD=$#; '
               '_tpoold tpoold "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; printf "%s\\n" "${COMPREPLY[@]}"')
    output = subprocess.check_output(["bash", "-c", program, script, *words], cwd=folder, text=True)
    return sorted(filter(None, output.splitlines()))


def test_bash_offers_every_option(tmp_path):
    options = re.findall(r"^ {2,6}(?:-., )?(--[\w-]+)", run_tpoold("--help").stdout, re.M)
    assert in_bash(tmp_path, "--") == sorted(options)


@pytest.mark.parametrize("words, offered", [
    (["--when-full", ""], ["block", "reject"]),
    (["--log-level", "=", "w"], ["warn"]),
    (["--log-format", "="], ["json", "text"]),
    (["-w", ""], ["auto"]),
    (["--threads", ""], []),
    (["--handler", "b"], ["b c.so", "builtin"]),
    (["--access-log", "--when"], ["--when-full"]),
    (["--daemon", "--pid"], ["--pidfile"]),
])
def test_bash_offers_values(tmp_path, words, offered):
    (tmp_path / "b c.so").touch()
    assert in_bash(tmp_path, *words) == offered


def test_zsh_completes_flags_words_and_files(tmp_path):
    [script] = (BUILD / "stage").rglob("_tpoold")
    (tmp_path / "only.conf").touch()
    (tmp_path / ".zshrc").write_text(f"""fpath=('{script.parent}' $fpath)
        autoload compinit && compinit -u -D
        tpoold() {{ print -r -- "$@" >typed.tmp && mv typed.tmp typed }}
        zle-line-init() {{ touch ready }}; zle -N zle-line-init""")
    terminal, device = pty.openpty()

    def has(name):
        while select.select([terminal], [], [], 0)[0]:
            print(os.read(terminal, 4096))
        return (tmp_path / name).exists()

    with subprocess.Popen(["setsid", "--ctty", need("zsh"), "-d", "-i"], cwd=tmp_path, stdin=device,
                          stdout=device, stderr=device, env=os.environ | {"ZDOTDIR": tmp_path}) as zsh:
        try:
            wait_until(lambda: has("ready"))
            os.write(terminal, b"tpoold --when-\tb\t-c on\t--handler bu\t--dae\t\n")
            wait_until(lambda: has("typed"))
        finally:
            zsh.kill()
            os.close(device)
            os.close(terminal)
    assert (tmp_path / "typed").read_text() == "--when-full=block -c only.conf --handler builtin --daemon\n"


def test_an_unknown_shell():
    done = run_tpoold("--completion", "fish")
    assert (done.returncode, done.stderr) == (2, "tpoold: --completion 'fish': expected bash or zsh\n")
