import itertools

import msgspec
import numpy as np
import pytest
from gatemint.common.errors import InputError
from gatemint.spec.formats import InputFormat, OutputFormat, Range
from gatemint.spec.model import FixedModel, Readout
from gatemint.spec.ops import Dense, Lookup, Relu, Requantize, Square
from gatemint.spec.packing import Packing
from support.models import random_codes
from support.odd_models import any_model


def in_python_integers(op, values):
    match op:
        case Dense():
            return [
                b + sum(w * x for w, x in zip(row, values, strict=True))
                for row, b in zip(op.weights, op.bias, strict=True)
            ]
        case Relu():
            return [max(x, 0) for x in values]
        case Requantize():
            return [x // 2**shift for x, shift in zip(values, op.shifts, strict=True)]
        case Square():
            return values + [x * x for x in values]
        case Lookup():
            return [op.entries[min(max(x - op.first, 0), len(op.entries) - 1)] for x in values]


@pytest.mark.parametrize("seed", range(40))
def test_the_reference_is_exact_and_stays_within_its_ranges(seed):
    model = any_model(seed)
    codes = random_codes(model, 40, seed)
    for values, outputs in zip(codes.tolist(), model.predict(codes).tolist(), strict=True):
        for op, ranges in zip(model.ops, model.ranges[1:], strict=True):
            values = in_python_integers(op, values)
            assert all(low <= x <= high for x, (low, high) in zip(values, ranges, strict=True))
        assert outputs[0] == (values[0] >= 0 if len(values) == 1 else values.index(max(values)))
        for op in model.readout.ops if model.readout else ():
            values = in_python_integers(op, values)
        assert outputs[1:] == (values if model.readout else [])
    assert msgspec.json.decode(msgspec.json.encode(model), type=FixedModel) == model


def wide(*weights, bias=0):
    inputs = tuple(InputFormat(f"x{n}", 32, True, 0.0, 0) for n in range(len(weights)))
    return FixedModel(inputs, ("a", "b"), (Dense((weights,), (bias,)),), Readout("score", 0))


def test_sums_are_exact_up_to_64_bits_and_refused_past_them():
    assert wide(1 - 2**32, bias=2**31 - 1).predict([[-(2**31)]]).tolist() == [[1, 2**63 - 1]]
    for weights, bias in [((1 - 2**32,), 2**31), ((2**31, -(2**31)), 0), ((1,), 2**70)]:
        with pytest.raises(InputError, match="limit is 64"):
            wide(*weights, bias=bias)


@pytest.mark.parametrize("codes", [[[2**31]], [[0.5]], [[1, 2]], [1]])
def test_codes_outside_the_fields_are_refused(codes):
    with pytest.raises(InputError):
        wide(1).predict(codes)


def test_encoding_rounds_half_up_and_counts_what_it_clamps():
    codes, clamped = InputFormat("x", 4, True, 10.0, 1).encode(
        np.array([10.25, 9.75, 9.7, 13.5, 13.75, -1e308])
    )
    assert (codes.tolist(), clamped) == ([1, 0, -1, 7, 7, -8], 2)


def test_a_range_takes_the_fewest_bits():
    for low, high in itertools.combinations_with_replacement(range(-20, 21), 2):
        fields = (Range.of_field(bits, low < 0) for bits in itertools.count())
        assert Range.of_field(Range(low, high).bits, low < 0) == next(
            f for f in fields if f.low <= low and high <= f.high
        )


def test_fields_pack_from_bit_0_across_any_boundary():
    sizes = [(3, True), (0, False), (64, True), (63, False), (1, False), (17, True)]
    packing = Packing([OutputFormat("y", bits, signed, 0) for bits, signed in sizes])
    codes = np.array(list(itertools.product(*(Range.of_field(*size) for size in sizes))))
    assert (packing.lsbs, packing.size) == ((0, 3, 3, 67, 130, 131), 19)
    for row, word in zip(codes.tolist(), packing.pack(codes), strict=True):
        fields = zip(row, sizes, packing.lsbs, strict=True)
        assert int.from_bytes(word, "little") == sum(x % 2**bits << lsb for x, (bits, _), lsb in fields)
    assert np.array_equal(packing.unpack(packing.pack(codes)), codes)
