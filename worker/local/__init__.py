"""Brokers and workers on loopback, for `demo`, `dev`, the tests and the benchmarks."""
