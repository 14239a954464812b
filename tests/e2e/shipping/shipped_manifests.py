"""The files for Kubernetes, Compose and CI fit each other and tpoold. `make check-static` runs this."""

import re

import pytest
import yaml
from harness import ROOT, run_tpoold

SHIP = ROOT / "scripts/ship"
EXIT_SECONDS = 5  # that the master allows its workers after a drain


def load(name):
    return yaml.safe_load((SHIP / name).read_text())


DEPLOYMENT = load("kubernetes/deployment.yaml")["spec"]
POD = DEPLOYMENT["template"]["spec"]
[CONTAINER] = POD["containers"]
IMAGE_ENV = dict(re.findall(r"(TPOOLD_\w+)=(\S+)", (SHIP / "Containerfile").read_text()))
POD_ENV = {entry["name"]: entry.get("value", "pod-1") for entry in CONTAINER["env"]}


def settings(env, *flags):
    done = run_tpoold("--check", *flags, env=IMAGE_ENV | env)
    assert (done.returncode, done.stderr) == (0, "")
    return dict(re.findall(r"^([\w-]+) = (\S+)", done.stdout, re.M))


def number(text, unit):
    return int(text.removesuffix(unit))


def test_the_pods_times_and_memory_fit():
    given = settings(POD_ENV)
    delay, timeout, longest = (number(given[name], "s")
                               for name in ("drain-delay", "drain-timeout", "max-delay"))
    ready = CONTAINER["readinessProbe"]
    assert ready["periodSeconds"] * (ready["failureThreshold"] + 1) < delay
    assert longest < timeout
    assert delay + timeout + EXIT_SECONDS < POD["terminationGracePeriodSeconds"]
    limits = CONTAINER["resources"]["limits"]
    assert int(limits["cpu"]) * number(given["max-buffered"], "M") < number(limits["memory"], "Mi")


def test_ports_and_selectors_match():
    given, service = settings(POD_ENV), load("kubernetes/service.yaml")["spec"]
    ports = {port["name"]: f":{port['containerPort']}" for port in CONTAINER["ports"]}
    assert ports == {"http": given["http"], "echo": given["echo"]}
    assert [port["targetPort"] for port in service["ports"]] == list(ports)
    budget = load("kubernetes/disruption-budget.yaml")["spec"]
    assert (DEPLOYMENT["template"]["metadata"]["labels"] == DEPLOYMENT["selector"]["matchLabels"]
            == service["selector"] == budget["selector"]["matchLabels"])
    assert 0 < budget["maxUnavailable"] < DEPLOYMENT["replicas"]


def test_a_stopping_pod_is_alive_but_not_ready(start):
    server = start(env=POD_ENV | {"TPOOLD_DRAIN_DELAY": "1h", "TPOOLD_WORKERS": "1"})
    ready, alive = (CONTAINER[probe]["httpGet"]["path"] for probe in ("readinessProbe", "livenessProbe"))
    assert server.get(ready).status == 200
    server.process.terminate()
    server.wait_stats(lambda _: server.get(ready).status == 503)
    assert server.get(alive).status == 200
    assert server.stop(2) == 0


def test_compose_waits_for_the_drain():
    [service] = load("compose.yaml")["services"].values()
    timeout = number(settings({}, *service["command"])["drain-timeout"], "s")
    assert timeout + EXIT_SECONDS < number(service["stop_grace_period"], "s")


def test_the_ci_job_gets_its_answer(start):
    job = load("github-actions.yaml")["jobs"]["test"]
    path = job["steps"][0]["run"].partition(":8080")[2]
    assert start(env=job["services"]["backend"]["env"]).get(path).status == 200


@pytest.mark.parametrize("name", ["compose.yaml", "github-actions.yaml", "kubernetes/kustomization.yaml"])
def test_the_tag_is_this_version(name):
    version = run_tpoold("--version").stdout.split()[1]
    assert re.findall(r"(?:tpoold:|newTag: )(\d\S*)", (SHIP / name).read_text()) == [version]
