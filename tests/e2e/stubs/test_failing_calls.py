"""When an allocation fails, the stubs fail one start, call or request, and give no wrong answer."""

import contextlib
import errno

import pytest
from faults import Call, Faults
from harness import run_tpoold
from mappings import admin, stub, write_folder

EVERYTHING = stub(
    {"urlPathTemplate": "/a/{id}", "queryParameters": {"q": {"matches": "a b"}},
     "basicAuthCredentials": {"username": "u", "password": "p"},
     "bodyPatterns": [{"equalToJson": '{"a": 1}'}, {"matchesJsonPath": "$.a"}]},
    {"bodyFileName": "{{request.path.id}}", "headers": {"A": "{{request.method}}"},
     "transformers": ["response-template"]}, scenarioName="s", newScenarioState="t")
FILES = {"__files/b": "{{jsonPath request.body '$.a'}}" + "x" * 3000}


@pytest.fixture
def faults(tmp_path):
    return Faults(tmp_path / "plan")


def ask(server, path):
    return server.get(path, "POST", {"Authorization": "Basic dTpw"}, '{"a": 1}')


def test_a_check_passes_or_says_why_not(tmp_path, faults):
    flags = write_folder(tmp_path / "s", EVERYTHING, files=FILES)

    def check():
        done = run_tpoold("--check", *flags, env=faults.env)
        assert done.returncode == 0 or (done.returncode in (1, 2) and "tpoold: " in done.stderr), done

    faults.each_in_turn(Call.ALLOCATE, errno.ENOMEM, check)


def test_calls_and_requests_succeed_or_are_refused(start, tmp_path, faults):
    server = start("--control", "--record", 4, "-t", 2, "--min-threads", 2, "--no-master",
                   *write_folder(tmp_path / "s", EVERYTHING, files=FILES), env=faults.env)

    def use():
        with contextlib.suppress(EOFError, ConnectionError):
            reply = ask(server, "/a/b?q=a+b")
            assert reply.status in (500, 503) or reply.text == "1" + "x" * 3000
            assert ask(server, "/a/b?q=c").status in (404, 500, 503)
            assert admin(server, "GET", "requests").status in (200, 503)
            assert admin(server, "GET", "scenarios").status in (200, 503)
            assert admin(server, "POST", "mappings", EVERYTHING).status in (201, 422, 503)
            assert admin(server, "POST", "reset").status in (200, 500, 503)

    faults.each_in_turn(Call.ALLOCATE, errno.ENOMEM, use)
    assert ask(server, "/a/b?q=a+b").status == 200
