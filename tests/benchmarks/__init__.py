"""Benchmarks beside peers. They are not part of the test run."""
