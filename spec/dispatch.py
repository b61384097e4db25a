"""How a back end finds its rule for an operation or a decision, so that none is ever taken for another."""

from collections.abc import Mapping
from typing import Any, TypeVar

from ..common.errors import InputError

Rule = TypeVar("Rule")


def rule_for(op: object, rules: Mapping[Any, Rule], back_end: str) -> Rule:
    """Returns the entry for `op`'s class. `back_end` begins the sentence that refuses any other."""
    if type(op) not in rules:
        raise InputError(f"{back_end} does not support the operation {type(op).__name__}")
    return rules[type(op)]
