"""Fails unless memory and descriptors stay flat, and clients, counters, record and log agree.

A new worker would hide its predecessor's leak, so two servers take turns: a steady one, whose
workers last the whole run, and a restless one, which is reloaded and has its workers killed.
Of that one, only the master's memory and descriptors are measured.
"""

import argparse
import contextlib
import sys
import time
from collections import Counter

from bench import usage
from bench.run import scratch_directory
from bench.table import markdown
from bench.tools import BenchError
from soak.gauge import MIN_SAMPLES, Gauge, gauges_for
from soak.subject import Subject


def watch(gauges: dict[Subject, list[Gauge]], options: argparse.Namespace) -> None:
    start, rounds = time.monotonic(), 0
    while time.monotonic() - start < options.minutes * 60 or rounds < MIN_SAMPLES:
        for subject, own in gauges.items():
            name = f"{options.seed}.{subject.name}.{rounds}"
            try:
                processes = subject.lasting_processes()
                for gauge in own:
                    gauge.samples.append(sum(map(gauge.measure, processes)))
                subject.round(name)
            except (BenchError, OSError) as error:
                sys.exit(f"soak: in round {name}: {error}")
            used = time.process_time() + sum(usage.cpu_seconds(s.server.pid) for s in gauges)
            time.sleep(max(0, start + used / options.cores - time.monotonic()))
        rounds += 1
        latest = " ".join(f"{gauge.samples[-1]:7.4g}" for own in gauges.values() for gauge in own)
        print(f"{time.monotonic() - start:5.0f} s, {used:4.0f} s of CPU: {latest}", file=sys.stderr)


def work_of(subject: Subject) -> dict[str, int]:
    counters = subject.reader.totals
    refused = sum(count for name, count in counters.items() if name.startswith("rejected"))
    return {
        "connections": counters["accepted"],
        "requests answered": counters["requests"],
        "requests cancelled": counters["cancelled"],
        "refusals": refused,
        "WebSocket messages": counters["messages_in"],
        "datagrams echoed": counters["datagrams echoed"],
        **subject.totals,
    }


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=20, help="default: %(default)s")
    parser.add_argument("--cores", type=float, default=0.3,
                        help="the most CPU to use, on average; default: %(default)s")
    parser.add_argument("--seed", default="1", help="of the clients' choices")
    options = parser.parse_args()
    if options.cores <= 0:
        parser.error("--cores must be above 0")
    return options


def main() -> int:
    options = parse_options()
    with scratch_directory() as folder, contextlib.ExitStack() as stack:
        subjects = [Subject(folder / name, name == "restless", stack)
                    for name in ("steady", "restless")]
        gauges = {subject: gauges_for(subject.name) for subject in subjects}
        watch(gauges, options)

    steady, restless = (Counter(work_of(subject)) for subject in subjects)
    rows = [[name, f"{steady[name]:,}", f"{count:,}"] for name, count in restless.items()]
    print("\n" + markdown(["", "steady", "restless"], rows))
    every = [gauge for own in gauges.values() for gauge in own]
    header = "At rest", "Early", "Late", "May grow by", "Verdict"
    print("\n" + markdown(header, [gauge.row() for gauge in every]))
    return not all(gauge.is_flat() for gauge in every)


if __name__ == "__main__":
    sys.exit(main())
