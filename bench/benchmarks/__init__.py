"""One module for each benchmark. Its `BENCHMARK` gives its cases, how one is measured, and its targets.

A module imports an optional package only inside the function that uses it, so that its cases can be listed,
and its stored figures judged, where that package is not installed.
"""
