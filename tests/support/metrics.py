"""Reads /metrics."""


def scrape(server):
    """Each sample's value, by its name and labels as they are written."""
    lines = server.get("/metrics", kind="admin").text.splitlines()
    samples = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
    return {series: float(value) for series, value in samples}


def rejected(server):
    """The reasons that have been counted at least once."""
    prefix = 'tpoold_rejected_total{reason="'
    return {series.removeprefix(prefix).removesuffix('"}'): count
            for series, count in scrape(server).items() if series.startswith(prefix) and count}
