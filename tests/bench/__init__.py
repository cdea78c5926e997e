"""Benchmarks of the gateway beside its peers: `python -m tests.bench --help`.

To add a data set, a workload or a contestant, extend datasets.py, workloads.py
or contestants.py. Peak memory comes from /proc, so this runs on Linux.
"""
