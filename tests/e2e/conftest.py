import contextlib
import functools
import gc
import itertools
import os
import resource

import pytest

pytest.register_assert_rewrite("client", "harness", "outside", "stalls")

from harness import BUILD, HAS_TLS, LOADS_MODULES, Gate, Server, environment, over
from outside import run_shell

# These begin first, so that no process is left with one when the others have finished.
LONGEST_FILES = ("overload/test_departures.py", "monitoring/test_status_page.py",
                 "connections/test_timeouts.py", "shipping/test_libtpool.py",
                 "robustness/test_crowds.py")


def pytest_configure(config):
    config.pluginmanager.import_plugin("stalls")
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    # By default each process sleeps for a second as it exits.
    os.environ.setdefault("TSAN_OPTIONS", "atexit_sleep_ms=0")
    gc.disable()


def pytest_collection_modifyitems(items):
    """Most tests spell out HTTP/1's bytes, so only those that are marked run over HTTP/2 too."""
    def applies(item):
        choices = item.callspec.params if hasattr(item, "callspec") else {}
        return ("http2" not in (choices.get("transport"), choices.get("start_each"))
                or item.get_closest_marker("also_http2")
                and not item.get_closest_marker("http1_only"))

    items[:] = filter(applies, items)
    items.sort(key=lambda item: not str(item.path).endswith(LONGEST_FILES))


def pytest_collection_finish():
    """The tests themselves are no garbage. Walking them costs seconds, and stalls a client."""
    gc.freeze()
    gc.enable()


@contextlib.contextmanager
def starter(folder):
    numbers = itertools.count()
    with contextlib.ExitStack() as cleanup:

        def start(*flags, listen=("http", "echo", "admin"), gated=False, wait=True, **options):
            if gated and not LOADS_MODULES:
                pytest.skip("the gate is a module")
            home = folder / f"server{next(numbers)}"
            gate = Gate(home.with_suffix(".gate")) if gated else None
            server = Server(home, [*flags, *(gate.flags if gate else [])], listen, **options)
            server.gate = gate
            if gate:
                cleanup.callback(os.close, gate.fifo)
            cleanup.callback(server.finish)
            if gate:
                cleanup.callback(gate.open)
            if wait:
                server.wait_listening()
            return server

        yield start


@pytest.fixture
def start(tmp_path):
    """start(*flags) returns a listening Server. With gated=True it has a `gate`."""
    with starter(tmp_path) as start:
        yield start


@pytest.fixture(scope="module")
def start_shared(tmp_path_factory):
    """The same, for a fixture whose server lasts through a file of tests."""
    with starter(tmp_path_factory.mktemp("shared")) as start:
        yield start


@pytest.fixture(scope="module", params=["http", "http2"])
def start_each(request, start_shared):
    """The same, once for each version of HTTP."""
    return functools.partial(start_shared, http2=request.param == "http2")


@pytest.fixture(scope="module", params=["http", "https", "http2"])
def transport(request):
    if request.param == "https" and not HAS_TLS:
        pytest.skip("built without OpenSSL")
    return request.param


@pytest.fixture
def serve(start, transport):
    """Like start, but the test runs over each transport."""
    return over(transport, start)


@pytest.fixture(scope="module")
def server(start_shared, transport):
    """A server with default settings that a file's tests share, over each transport."""
    return over(transport, start_shared)()


@pytest.fixture(scope="session")
def installed():
    """The environment in which pkg-config and the loader find the staged `make install`."""
    stage = BUILD / "stage"
    [pkgconfig] = stage.rglob("pkgconfig")
    return environment({"PKG_CONFIG_PATH": pkgconfig, "PKG_CONFIG_SYSROOT_DIR": stage,
                        "LD_LIBRARY_PATH": pkgconfig.parent})


@pytest.fixture
def shell(installed, tmp_path):
    """Runs a user's command, in that environment and in the test's folder."""
    return functools.partial(run_shell, installed, tmp_path)
