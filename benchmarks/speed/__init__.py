"""Speed through every interface, beside the peers: `python -m benchmarks.speed`."""

from worker.scorers.bundle import Bundle


def shipped_network() -> str:
    """Return the name of the shipped model that is a C-BiGRU and nothing more."""
    return next(name for name in ("fast", "default") if Bundle.open(name).manifest.kind == "cbigru")
