"""The benchmark: `python -m benchmarks`. Each section is a module whose `measure` yields tables and goals."""
