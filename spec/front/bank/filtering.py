"""Runs a filter bank over many windows at once, a sample at a time."""

from collections.abc import Sequence

import numpy as np

from ....common.arrays import Ints
from .bands import FRACTION_BITS, ONE, SMOOTHING, Band, Feed

_BATCH_STATES = (
    1 << 12
)  # windows times bands: enough to hide the cost of a call, and few enough for the cache
_BATCH_SAMPLES = 1 << 22  # bounds the memory that the feeds take
_RUN = 16  # outputs that are kept, and then summed together


def band_totals(codes: np.ndarray, bands: Sequence[Band], stretches: int, span: int, guard: int) -> Ints:
    """Returns the trimmed sums of the bands' magnitudes, of shape (windows, bands, stretches).

    `codes` has the shape (windows, samples, channels). Shifted up by `guard` bits, they lie within `span`.
    """
    totals = np.zeros((len(codes), len(bands), stretches), dtype=np.int64)
    samples = codes.shape[1]
    for halved in (False, True):
        if not (numbers := [n for n, band in enumerate(bands) if band.halved == halved]):
            continue
        group = [bands[n] for n in numbers]
        ends = np.arange(1, stretches + 1) * (samples // stretches) >> halved
        kinds = sorted({band.feed for band in group})
        batch = max(min(_BATCH_STATES // len(group), _BATCH_SAMPLES // samples), 1)
        for start in range(0, len(codes), batch):
            feeds = _feeds(codes[start : start + batch], kinds, guard)
            sums = _resonate(feeds, [kinds.index(band.feed) for band in group], group, ends.tolist(), span)
            totals[start : start + batch, numbers] = sums.T
    return totals >> np.array([band.trim for band in bands], dtype=np.int64)[:, None]


def _feeds(codes: np.ndarray, kinds: Sequence[Feed], guard: int) -> np.ndarray:
    """Returns feeds of one rate, in the shape (outputs, kinds, windows)."""
    halved = kinds[0].halved
    feeds = np.empty((codes.shape[1] >> halved, len(kinds), len(codes)), dtype=np.int32)
    for channel in {kind.channel for kind in kinds}:
        values = codes[:, :, channel].T.astype(np.int32, order="C") << guard
        values = np.diff(values, axis=0, prepend=values[:1])
        if halved:
            for _ in range(SMOOTHING):
                values[1:] = values[1:] + values[:-1]
            values = values[1::2]
        for place, kind in enumerate(kinds):
            if kind.channel == channel:
                feeds[:, place] = values
                if kind.steep:
                    feeds[1:, place] -= values[:-1]
    return feeds


def _resonate(feeds: np.ndarray, fed: list[int], bands: Sequence[Band], ends: list[int], span: int) -> Ints:
    """Returns the sums of magnitudes up to each of the `ends`, in the shape (stretches, bands, windows).

    It follows each output's step from the one before. That is the same arithmetic with smaller products,
    which most often fit 32 bits.
    """
    weights = np.array([(band.first - band.second - ONE, band.second) for band in bands])
    spare = np.log2(np.gcd(np.gcd(*weights.T), ONE)).astype(np.int64)
    pull, keep = weights.T >> spare
    bounds = np.array([(band.bound(span), band.step_bound(span)) for band in bands])
    largest = (bounds * np.column_stack([np.abs(pull), keep])).sum(axis=1)
    dtype = np.int32 if max(largest.max(), _RUN * bounds[:, 0].max()) < 2**31 else np.int64

    shape = (len(bands), feeds.shape[2])
    pulls, keeps, shifts = (
        np.repeat(one.astype(dtype), shape[1]).reshape(shape) for one in (pull, keep, FRACTION_BITS - spare)
    )
    output, step, product = (np.zeros(shape, dtype=dtype) for _ in range(3))
    sums = np.zeros((len(ends), *shape), dtype=np.int64)
    for total, begin, end in zip(sums, [0, *ends], ends, strict=False):
        for start in range(begin, end, _RUN):
            run = feeds[start : min(start + _RUN, end)].take(fed, axis=1).astype(dtype, copy=False)
            for row in run:  # each row of feeds becomes a row of outputs
                step *= keeps
                step += np.multiply(output, pulls, product)
                step >>= shifts
                step += row
                output = np.add(output, step, row)
            total += np.abs(run).sum(axis=0, dtype=dtype)
    return sums
