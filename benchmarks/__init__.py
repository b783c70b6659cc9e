"""Measurements of speed, memory, delivery and quality. Run as `python -m benchmarks.NAME`."""
