"""Speed beside the fastest installable peers. `python -m benchmarks DATA [NAME...]`."""
