"""Timings beside the peers. `python -m benchmarks` runs them; see book/extending.md."""
