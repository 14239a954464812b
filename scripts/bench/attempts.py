"""Lets a command go on past a measurement that fails, and sums up at its end."""

import contextlib
import sys
import time
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, field

from bench.tools import BenchError


@dataclass
class Attempts:
    failures: list[str] = field(default_factory=list)

    @contextlib.contextmanager
    def at(self, name: str) -> Iterator[None]:
        """An error ends the block, and nothing more."""
        try:
            yield
        except Exception as error:
            if not isinstance(error, (BenchError, OSError)):
                traceback.print_exc()  # The fault is the benchmark's own.
            self.failures.append(f"{name} failed: {' '.join(str(error).split())}")
            print(self.failures[-1], file=sys.stderr)


@contextlib.contextmanager
def summed_up() -> Iterator[Attempts]:
    """Prints how long the block took. If any attempt failed, says which and exits with 1."""
    start = time.monotonic()
    attempts = Attempts()
    yield attempts
    minutes, seconds = divmod(round(time.monotonic() - start), 60)
    print(f"\nThat took {f'{minutes} min ' if minutes else ''}{seconds} s.", flush=True)
    if attempts.failures:
        sys.exit("\n".join(attempts.failures))
