"""Runs a server under callgrind, and reads what each function cost."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from bench.contenders import Contender
from bench.run import Run
from bench.server import Address
from bench.tools import Command
from bench.work import Work


def profiled(contender: Contender, file: Path) -> Contender:
    """`file` is written when the server is asked to stop."""

    def command(run: Run, work: Work, address: Address) -> Command:
        options = f"--callgrind-out-file={file}", "--compress-strings=no", "--vgdb=no"
        return ["valgrind", "--tool=callgrind", *options, *contender.command(run, work, address)]

    return replace(contender, command=command)


def own_instructions(file: Path) -> Counter[str]:
    """For each function, with what was inlined into it and without what it called.

    The functions of a library that have no symbol count as one.
    """
    costs: Counter[str] = Counter()
    function = library = ""
    lines = iter(file.read_text().splitlines())
    for line in lines:
        if line.startswith("ob="):
            library = line.rpartition("/")[2]
        elif line.startswith("fn=0x"):
            function = f"unnamed, in {library}"
        elif line.startswith("fn="):
            function = re.sub(r"'\d+$", "", line.removeprefix("fn="))  # The depth of a recursion.
        elif line.startswith("calls="):
            next(lines)  # The cost of the callee.
        elif cost := re.fullmatch(r"[-+*\d]+ (\d+)", line):
            costs[function] += int(cost[1])
    return costs
