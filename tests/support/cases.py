"""Divides a test's cases between `make test` and `make acceptance`."""

import pytest


def slow(*case):
    return pytest.param(*case, marks=pytest.mark.acceptance)


def slow_but(quick, cases):
    return [case if case in quick else slow(*case if isinstance(case, tuple) else [case]) for case in cases]


def seeds(quick, count):
    return slow_but(range(quick), range(count))
