"""tpoold's speed and size by the clock, beside its peers. Each subject's rows have a file."""
