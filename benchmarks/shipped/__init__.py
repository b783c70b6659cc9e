"""The shipped models beside their peers, on the test splits: `python -m benchmarks.shipped`."""
