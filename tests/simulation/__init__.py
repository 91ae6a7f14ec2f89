"""The real leader, engine, store and services in small random worlds, each made from one seed.

`python -m tests.simulation --help` tells how to run them.
"""
