"""The installed completions, in the real shells."""

import os
import pty
import re
import select
import subprocess

import pytest
from harness import BUILD, need, run_tpoold, wait_until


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
