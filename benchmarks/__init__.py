"""Benchmarks. Each module is one command; docs/benchmarks.md lists them."""
