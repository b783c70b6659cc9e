"""Speed through every interface, beside the peers: `python -m benchmarks.speed`."""
