"""Accuracy and speed of nextview beside its peers. Run `python -m benchmarks --help`."""
