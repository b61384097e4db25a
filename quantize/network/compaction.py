"""Removes the neurons and the inputs that cannot affect a dense network's scores."""

import msgspec
import numpy as np

from ...spec.model import FixedModel
from ...spec.ops import Dense, Op, Relu, Requantize


def compact(model: FixedModel) -> tuple[FixedModel, list[list[int]]]:
    """Returns a model with the same outputs, and the neurons (one or more) that each hidden layer kept."""
    ops: list[Op] = []
    kept: list[list[int]] = []
    read = np.ones(len(model.ranges[-1]), dtype=bool)  # which of an operation's results later ones read
    for op, given in reversed(list(zip(model.ops, model.ranges, strict=False))):
        used = np.flatnonzero(read).tolist() or [0]
        if isinstance(op, Dense):
            weights, bias = np.array(op.weights)[used] * read.any(), np.array(op.bias)[used] * read.any()
            low, high = np.array(given).T
            bias += weights[:, low == high] @ low[low == high]  # constants fold into the bias
            weights[:, low == high] = 0
            read = weights.any(axis=0)
            columns = slice(None) if op is model.ops[0] else np.flatnonzero(read).tolist() or [0]
            ops.append(Dense.of(weights[:, columns], bias))
        elif isinstance(op, Requantize):
            ops.append(Requantize(tuple(op.shifts[n] for n in used)))
            kept.insert(0, used)
        else:
            assert isinstance(op, Relu), op
            ops.append(op)
    inputs = tuple(
        field if wanted else msgspec.structs.replace(field, bits=0, signed=False)
        for field, wanted in zip(model.inputs, read, strict=True)
    )
    return msgspec.structs.replace(model, inputs=inputs, ops=tuple(reversed(ops))), kept
