"""Loading modules that were built outside the checkout: errors at start-up, and reloads."""

import itertools
import os
import signal
import subprocess

import pytest

from harness import module, run_tpoold, wait_until
from outside import build_module, repeating

TEMPLATE = """
#include <tpoold.h>
void answer(tpoold_request_t *request) {{ {body}; }}
const tpoold_route_t routes[] = {{ {routes}, TPOOLD_ROUTES_END }};
{declaration}
"""


def route(method='"GET"', path='"/x"', handler="answer", flags=0):
    return f"{{.method = {method}, .path = {path}, .handler = {handler}, .flags = {flags}}}"


@pytest.fixture
def build(installed, tmp_path):
    numbers = itertools.count()

    def build(*flags, body='tpoold_print(request, "one")', routes=route(),
              declaration="TPOOLD_MODULE(.routes = routes);", compiler="cc"):
        source = tmp_path / f"module{next(numbers)}.{'c' if compiler == 'cc' else 'cpp'}"
        source.write_text(TEMPLATE.format(body=body, routes=routes, declaration=declaration))
        return build_module(installed, source, source.with_suffix(".so"), *flags, compiler=compiler)

    return build


def refusal(*modules):
    """Why the server will not start, which --check says too."""
    flags = ["--http", "0", *(word for name in modules for word in ["--handler", name])]
    checked, started = run_tpoold("--check", *flags), run_tpoold(*flags)
    assert (checked.returncode, started.returncode) == (1, 1)
    cause = checked.stderr.removeprefix("tpoold: ").strip()
    assert cause in started.stderr
    assert str(modules[-1]) in cause and "/proc/" not in cause
    return cause


def test_file_that_is_no_module(tmp_path):
    assert "No such file" in refusal(tmp_path / "absent.so")
    assert "not a regular file" in refusal(tmp_path)
    os.mkfifo(tmp_path / "fifo")
    assert "not a regular file" in refusal(tmp_path / "fifo")
    (tmp_path / "source.c").write_text("int x;\n" * 100)
    assert "invalid ELF header" in refusal(tmp_path / "source.c")


@pytest.mark.parametrize("parts, cause", [
    (dict(declaration=""), "lacks the symbol tpoold_module"),
    (dict(body="void absent(void *); absent(request)"), "undefined symbol: absent"),
    (dict(declaration="const tpoold_module_t tpoold_module = {.abi = 99};"), "ABI version 99"),
    (dict(declaration="TPOOLD_MODULE(.routes = NULL);"), "has no .routes"),
    (dict(routes=route(path="NULL")), "has no path"),
    (dict(routes=route(path='"x"')), "must start with a slash"),
    (dict(routes=route(path='"/x?y"')), "cannot hold a query"),
    (dict(routes=route(path='"/%s"' % ("x" * 255))), "longer than 255"),
    (dict(routes=route(method='"get"')), "upper case"),
    (dict(routes=route(handler="NULL")), "has no handler"),
    (dict(routes=route(flags=1 << 17)), "unknown flag"),
    (dict(routes=f"{route()}, {route()}"), "GET /x clashes with GET /x"),
    (dict(routes=route(path='"/healthz"')), "/healthz of the probes"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_flawed_module(build, parts, cause):
    assert cause in refusal(build(**parts))


def test_clash_names_both_owners(build):
    first, second = build(), build(routes=route(method="NULL"))
    assert f"any method on /x clashes with GET /x of {first}" in refusal(first, second)
    assert "of the built-in endpoints" in refusal("builtin", build(routes=route(path='"/"')))


def test_modules_keep_their_own_symbols_and_may_share_a_path(start, build):
    other = build(body='tpoold_print(request, "two")', routes=route(method='"PUT"'))
    server = start("--handler", build(), "--handler", other, "-t", 1)
    assert [server.get("/x", method).text for method in ["GET", "PUT"]] == ["one", "two"]


def test_longest_path_and_catch_all(start, build):
    longest = route(path='"/%s"' % ("x" * 254))
    server = start("--handler", build(routes=longest), "--handler", module("routes"), "--handler",
                   build(routes=route('"POST"', '"/"', flags="TPOOLD_PREFIX")), "-t", 1)
    assert server.get("/" + "%78" * 254).status == 200
    assert server.get("/" + "%78" * 255).status == 405
    assert server.get("/a/b/c", "POST").text == "one"


@pytest.mark.parametrize("compiler, standard", [("cc", "c99"), ("c++", "c++20")])
def test_module_in_c_or_cpp_with_hidden_symbols(start, build, compiler, standard):
    built = build(f"-std={standard}", "-fvisibility=hidden", compiler=compiler)
    assert start("--handler", built, "-t", 1).get("/x").text == "one"


def test_the_header_leaves_every_warning_on(build, capfd):
    with pytest.raises(subprocess.CalledProcessError):
        build(declaration="TPOOLD_MODULE(.routes = routes); struct { int a, b; } own = {1};")
    assert "missing-field-initializers" in capfd.readouterr().err


OLDER = """
typedef struct tpoold_request request_t;
void tpoold_print(request_t *request, const char *text);
static void answer(request_t *request) { tpoold_print(request, "older"); }
static const struct route {
    const char *method, *path;
    void (*handler)(request_t *);
    unsigned flags;
    const char *summary;
    unsigned long long max_body;
    unsigned max_running, max_waiting;
} routes[] = {{.path = "/a", .handler = answer}, {.method = "GET", .path = "/b", .handler = answer},
              {0}};
const struct module {
    unsigned abi;
    unsigned long size, route_size;
    const struct route *routes;
    void *hooks[8];
} tpoold_module = {2, sizeof(struct module), sizeof(struct route), routes, {0}};
"""


def test_a_module_with_the_structs_of_0_2_0_still_loads(start, installed, tmp_path):
    (tmp_path / "older.c").write_text(OLDER)
    server = start("--handler", build_module(installed, tmp_path / "older.c", tmp_path / "older.so"))
    assert [server.get(path).text for path in ("/a", "/b", "/c")] == \
        ["older", "older", "no route has this path\n"]


@pytest.mark.parametrize("mode", [[], ["--no-master"]], ids=["master", "alone"])
def test_bare_name_means_the_working_directory(start, mode):
    routes = module("routes")
    server = start("--handler", routes.name, "-t", 1, *mode, cwd=routes.parent)
    assert server.get("/a").status == 200


def test_hup_loads_a_module_overwritten_in_place_with_no_failed_request(start, build):
    served = build()
    versions = {"one": served.read_bytes(),
                "two": build("-O2", body='tpoold_print(request, "two")').read_bytes()}
    server = start("--handler", served, "-w", 2, "-t", 2)
    seen = set()

    with repeating(lambda _: seen.add(server.get("/x").text)):
        for version in ["two", "one", "two"]:
            old = set(server.workers())
            served.write_bytes(versions[version])
            server.signal(signal.SIGHUP)
            wait_until(lambda: not old & set(server.workers()), "the old workers leaving")
            assert server.get("/x").text == version
    assert seen <= versions.keys() and seen


def test_broken_rebuild_changes_nothing_even_for_a_replaced_worker(start, build):
    served = build()
    server = start("--handler", served, "-t", 1)
    [worker] = server.workers()
    served.write_text("not a module\n" * 100)
    server.signal(signal.SIGHUP)
    server.wait_log("invalid ELF header")
    assert server.get("/x").text == "one"

    server.kill(worker)
    assert server.get("/x").text == "one"
