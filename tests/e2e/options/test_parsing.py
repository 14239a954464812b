"""Flags, the environment and the config file, as --check and the exit status show them."""

import os
import re
import resource

import pytest
from control import failure_of
from harness import BUILD, HAS_TLS, module, run_tpoold


def settings(*flags, **options):
    """Each line of --check as (name, value, origin)."""
    done = run_tpoold("--check", *flags, **options)
    assert done.returncode == 0, done.stderr
    return re.findall(r"^([\w-]+) = (.*?) +# ((?:default|flag|file|env).*)$", done.stdout, re.M)


def values(name, *flags, **options):
    return [value for key, value, _ in settings(*flags, **options) if key == name]


@pytest.fixture
def conf(tmp_path):
    def write(content):
        path = tmp_path / "tpoold.conf"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.mark.parametrize("flags, words", [
    (["-t", "0"], "--threads '0': expected a whole number from 1"),
    (["-q", "-1"], "--queue '-1'"),
    (["-t", "8x"], "--threads '8x'"),
    (["-t", "auto"], "--threads 'auto'"),
    (["-t", "9" * 30], "--threads '999"),
    (["-t", "1\n2"], "--threads '1?2'"),
    (["-w", "0"], "or auto"),
    (["-t"], "-t needs a value"),
    (["--name"], "--name needs a value"),
    (["--name="], "not an empty value"),
    (["--name", "a\r\nb"], "no control character"),
    (["--frobnicate"], "unknown option --frobnicate"),
    (["--treads=4"], "unknown option --treads; did you mean --threads?"),
    (["-x"], "unknown option -x"),
    (["-dx"], "unknown option -x"),
    (["-dt"], "-dt needs a value"),
    (["--thread=4"], "unknown option --thread; did you mean --threads?"),
    (["--min-thr", "9", "-t2"], "--min-threads 9 is more than --threads 2"),
    (["--", "-t1"], "unexpected argument '-t1'"),
    (["-t1", "8080"], "unexpected argument '8080'"),
    (["--when-full", "drop"], "'drop': expected one of reject|block"),
    (["--daemon=maybe"], "expected on or off"),
    (["--io-timeout", "5 weeks"], "--io-timeout '5 weeks': expected a duration"),
    (["--max-body", "1X"], "--max-body '1X': expected a size"),
    (["--max-buffered", "1k"], "at least 64k"),
    (["--http", "70000"], "--http '70000': a port is at most 65535"),
    (["--http", "1,,2"], "not an empty value"),
    (["--set", "key"], "expected KEY=VALUE"),
    (["--fallback", "sleep"], "starts with /"),
    (["--cors-origin", "a b"], "no space"),
    (["-t", "2", "--min-threads", "3"], "--min-threads 3 is more than --threads 2"),
    (["-w", "2", "--no-master"], "--workers 2 needs the master"),
    (["--tls-cert", "a.pem"], "needs --tls-key"),
    (["--tls-key", "a.pem"], "needs --tls-cert"),
    (["-d", "--access-log", "-"], "standard output"),
    (["-c", "missing.conf"], "missing.conf: No such file"),
    (["-c", "."], "Is a directory"),
])
def test_bad_usage_gets_one_line_and_status_2(flags, words):
    assert words in failure_of(run_tpoold("--check", *flags), 2)


def test_help_and_version_need_no_valid_settings():
    env = {"TPOOLD_THREADS": "many"}
    assert re.fullmatch(r"tpoold \d+\.\d+\.\d+\n", run_tpoold("-V", env=env).stdout)
    assert run_tpoold("-h", env=env).stdout.startswith("Usage: tpoold")
    assert "TPOOLD_THREADS='many'" in failure_of(run_tpoold("--check", env=env), 2)


def test_flag_beats_environment_beats_file_beats_default(conf):
    file = conf("threads = 1\nqueue = 1\nworkers = 3\necho = 1\necho = 2\ndaemon = yes\n")
    env = {"TPOOLD_CONFIG": file, "TPOOLD_THREADS": 2, "TPOOLD_QUEUE": " 2\r\n",
           "TPOOLD_WORKERS": "", "TPOOLD_ECHO": "3, unix:a,"}
    found = settings("-t3", "--daemon=off", env=env)
    assert {("threads", "3", "flag --threads"), ("queue", "2", "environment TPOOLD_QUEUE"),
            ("workers", "3", f"file {file}:3"), ("daemon", "off", "flag --daemon"),
            ("max-body", "64M", "default")} <= set(found)
    assert [value for name, value, _ in found if name == "echo"] == ["3", "unix:a"]


def test_unknown_variables_are_harmless_and_near_misses_get_a_warning():
    env = {"TPOOLD_PORT": "tcp://10.0.0.1:80", "TPOOLD_SERVICE_HOST": "x", "TPOOLD_THREAD": 4}
    done = run_tpoold("--check", env=env)
    assert done.returncode == 0
    assert done.stderr == ("tpoold: warning: TPOOLD_THREAD is ignored; "
                           "did you mean TPOOLD_THREADS?\n")


@pytest.mark.parametrize("flags, expected", [
    ([], {"http": "127.0.0.1:8080", "echo": "127.0.0.1:7007", "udp-echo": "127.0.0.1:7007",
          "admin": "127.0.0.1:8081"}),
    (["--handler", module("stall")], {"http": "127.0.0.1:8080", "admin": "127.0.0.1:8081"}),
    (["--echo", "9"], {"echo": "9"}),
])
def test_default_listeners(flags, expected):
    kinds = {"http", "https", "echo", "udp-echo", "tcp", "admin"}
    assert {name: value for name, value, _ in settings(*flags) if name in kinds} == expected


@pytest.mark.parametrize("flags, expected", [
    ([], "off"), (["--access-log"], "on"), (["--access-log", "-t", "1"], "on"),
    (["--access-log", "-"], "-"), (["--access-log", "a.log"], "a.log"),
    (["--access-log=TRUE"], "on"), (["--access-log", "no"], "off"),
])
def test_the_access_log_takes_an_optional_value(flags, expected):
    assert values("access-log", *flags) == [expected]


def test_auto_workers_follow_the_usable_cpus():
    one_cpu = {min(os.sched_getaffinity(0))}
    assert values("workers", "-wauto", preexec_fn=lambda: os.sched_setaffinity(0, one_cpu)) == ["1"]
    assert values("workers", "-wauto", "--no-master") == ["1"]


@pytest.mark.parametrize("hard, flags, expected", [
    (1000, [], 935), (1000, ["--handler", module("stall"), "-t", 100], 635), (64, [], 32),
])
def test_connections_follow_the_hard_limit_less_a_reserve(hard, flags, expected):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (40, hard))

    assert values("max-connections", "--http", 0, *flags, preexec_fn=limit) == [str(expected)]


def test_a_limit_on_connections_that_cannot_be_reached_gets_a_warning():
    assert "open descriptors" in run_tpoold("--check", "--max-connections", 2**31 - 1).stderr


@pytest.mark.parametrize("content", [
    "min-threads = 7\nname = a b\n",
    "min-threads=7\r\nname=a b",
    "# note\rmin-threads = 7\rname = a b\r",
    "\ufeff  min-threads = 7\nname = a b\n",
    "\n; note\n[Pool] # note\n\n  MIN_Threads : 7  ; note\n\tName\t=\ta b\t# note\n",
    "min-threads = '7'\nname = \"a b\" # note\n",
    "min-threads = 1\nmin-threads = 7\nname = a b\n",
    f"# {'long ' * 200} queue = x\nmin-threads = {' ' * 500}7\nname = a b\n",
], ids=["clean", "crlf", "cr", "bom", "untidy", "quoted", "repeated", "long"])
def test_a_file_reads_like_a_clean_one(conf, content):
    found = {name: value for name, value, _ in settings("-c", conf(content))}
    assert (found["min-threads"], found["name"]) == ("7", '"a b"')


def test_a_long_value_is_kept_whole(conf):
    setting = "key=" + "x,y:z=" * 20000
    assert values("set", "-c", conf(f"set = {setting}\n")) == [setting]


@pytest.mark.parametrize("content, words", [
    ("\n\nthreads = 8x\n", ":3: threads = '8x': expected"),
    ("\r\ntreads = 8\r\n", ":2: unknown key 'treads'; did you mean threads?"),
    ("--threads = 8\n", ":1: unknown key '--threads'; did you mean threads?"),
    ("queue = 1\nthreads 8\nqueue = x\n", ":2: expected KEY = VALUE"),
    ("[pool] threads = 8\n", ":1: expected KEY = VALUE"),
    ("x" * 1000 + " = 1\n", ":1: expected KEY = VALUE"),
    ("name = \"open\n", ":1: name: the value must end with its closing quote"),
    ("name = # note\n", ":1: name = '': expected NAME"),
    ("name =\xa0web\n", ":1: name: there is a no-break space"),
    ("name\xa0= web\n", ":1: name\xa0: there is a no-break space"),
    ("config = other.conf\n", ":1: config works as a flag"),
    ("threads = 8\n".encode("utf-16"), " holds NUL bytes, as UTF-16 does"),
    ("#" * (2**20 + 1), ": a config file has at most"),
], ids=lambda value: ascii(value[:20]))
def test_an_error_names_the_file_line_and_key(conf, content, words):
    file = conf(content)
    assert f"{file}{words}" in failure_of(run_tpoold("--check", "-t", 4, "-c", file), 2)


def test_the_output_of_check_is_a_config_file(conf):
    flags = ["--name", "web #1", "--set", 'a="b" c', "--set", "d=it's", "--io-timeout", "1.5",
             "--max-body", "1.5k", "--when-full", "BLOCK", "--log-level", "warn",
             "--set", "e=\xa0"]
    file = conf(run_tpoold("--check", *flags).stdout)
    assert [row[:2] for row in settings("-c", file)] == [row[:2] for row in settings(*flags)]


def test_check_tries_the_user_and_the_modules():
    assert "no such user" in failure_of(run_tpoold("--check", "--user", "no-such-user"), 1)
    assert "configured.h" in failure_of(
        run_tpoold("--check", "--handler", BUILD / "configured.h"), 1)


@pytest.mark.skipif(not HAS_TLS, reason="built without OpenSSL")
def test_check_tries_the_certificate():
    done = run_tpoold("--check", "--https", 0, "--tls-cert", "none.pem", "--tls-key", "none.key")
    assert "none." in failure_of(done, 1)


def test_check_binds_and_writes_nothing(start, tmp_path):
    (folder := tmp_path / "empty").mkdir()
    assert settings("--http", start().address(), "--echo", "unix:s", "--pidfile", "p", "-d",
                    "--log-file", "l", "--ports-file", "f", cwd=folder)
    assert not list(folder.iterdir())


@pytest.mark.parametrize("flag", ["--name", "--log-file", "-c"])
def test_a_flag_with_no_value_does_not_take_the_next_flag_for_one(flag):
    line = failure_of(run_tpoold("--check", flag, "--daemon"), 2)
    assert f"{flag} needs a value" in line and "not the flag --daemon" in line


def test_a_value_may_start_with_dashes_after_an_equals_sign():
    assert "name = --x " in run_tpoold("--check", "--name=--x").stdout


@pytest.mark.parametrize("mode, one, other", [
    (["--check"], "8080", "127.0.0.1:8080"),
    ([], "unix:socket", "UNIX:socket"),
])
def test_an_address_that_is_named_twice_is_refused(tmp_path, mode, one, other):
    done = run_tpoold(*mode, "--http", one, "--echo", other, cwd=tmp_path)
    assert "an earlier --http has that address" in failure_of(done, 2)


@pytest.mark.parametrize("flag", ["--log-file", "--access-log", "--pidfile", "--ports-file",
                                  "--tls-cert-out"])
def test_check_warns_of_a_missing_folder(tmp_path, flag):
    done = run_tpoold("--check", flag, "new/file", cwd=tmp_path)
    assert done.returncode == 0 and f"{flag} new/file: there is no such folder" in done.stderr
    (tmp_path / "new").mkdir()
    assert run_tpoold("--check", flag, "new/file", cwd=tmp_path).stderr == ""
