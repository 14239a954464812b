"""tpoold's benchmarks. Run a suite with `PYTHONPATH=scripts python3 -m bench.SUITE --help`."""
