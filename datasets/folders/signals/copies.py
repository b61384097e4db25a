"""Finding recordings that are copies of one take, with noise or gain added, or overlapping cuts of it.

Honest takes of a periodic motion are much alike too, so likeness is no evidence. Two other things are:

- Copies share their noise: the signs of what a linear predictor fails to foresee in each.
- Where added noise drowns that, copies still form tight clusters, far from the other takes of their class.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ....common.arrays import Floats, Ints

_MOST_TAPS = 32  # of the predictor, which takes two to cancel each tone
_SAMPLES_PER_TAP = 8
_STUDIED = 4096  # samples that fit a predictor, or that whole recordings are compared by
_MOST_CHANNELS = 6
_AGREEMENT = 0.5  # of signs; a real fan's honest takes reach 0.4, and copies with 50% more noise 0.6
_ABOVE_SELF = 0.25  # by which that must pass what a clean period gives a recording with itself
_MOST_PROPOSALS = 4  # for each recording, as one link joins it to its take
_DEVIATIONS = 6.5  # above chance, which one pair in 10**10 reaches
_WORD_BITS = (20, 44)  # signs in a row that propose an overlap; more samples need more to keep chance rare
_NEAR = 0.4  # the greatest distance between copies, as a share of their size
_WAVE_GAP, _SPECTRUM_GAP = 2.5, 1.5  # times further than its copies must every other take be
_CLUSTERED_SHARE, _FEWEST_CLUSTERED = 0.2, 4  # of a class's recordings; fewer may be close by chance
_BLOCK = 256  # recordings that are compared with all others at a time

_Link = tuple[int, int, int]
"""Two recordings, and the sample of the first at which the second starts."""


class Takes(NamedTuple):
    """For each recording, the take that it is from and the sample of that take at which it starts."""

    number: Ints
    start: Ints


def find_takes(recordings: Sequence[Floats], labels: Ints, *, near: bool = True) -> Takes:
    """Returns one take for identical recordings, and with `near` for a class's near copies and overlaps."""
    seen: dict[bytes, int] = {}
    originals = np.array([seen.setdefault(one.tobytes(), n) for n, one in enumerate(recordings)])
    links = [(int(original), n, 0) for n, original in enumerate(originals) if original != n]
    for label in np.unique(labels) if near else ():
        members = np.unique(originals[labels == label]).tolist()
        if len(members) > 1:
            some = [recordings[n][:, :_MOST_CHANNELS] for n in members]
            links += [
                (members[a], members[b], lag) for a, b, lag in (*_sharing_noise(some), *_clustered(some))
            ]
    return _joined(len(recordings), links)


def _joined(count: int, links: Sequence[_Link]) -> Takes:
    number, start = np.arange(count), np.zeros(count, dtype=np.int64)
    for one, other, lag in links:
        if number[one] != number[other]:
            moved = number == number[other]
            start[moved] += start[one] + lag - start[other]
            number[moved] = number[one]
    earliest = np.zeros(count, dtype=np.int64)
    np.minimum.at(earliest, number, start)
    return Takes(number, start - earliest[number])


def _sharing_noise(recordings: Sequence[Floats]) -> Iterator[_Link]:
    taps = int(np.clip(_usual_length(recordings) // _SAMPLES_PER_TAP, 1, _MOST_TAPS))
    grams = [_gram(one, taps) for one in recordings]
    # Its own predictor cancels a recording's tones best, but only a shared one treats two short cuts alike.
    own = [_error_signs(one, _predictor(gram)) for one, gram in zip(recordings, grams, strict=True)]
    usual = _predictor(np.sum(grams, axis=0))
    shared = [_error_signs(one, usual) for one in recordings]
    linked = np.arange(len(recordings))
    for one, other, lag in dict.fromkeys([*_aligned(own), *_sharing_words(own), *_sharing_words(shared)]):
        first, second = recordings[one][max(lag, 0) :], recordings[other][max(-lag, 0) :]
        length, gram = min(len(first), len(second)), grams[one] + grams[other]
        if linked[one] != linked[other] and length > taps and _agree(first[:length], second[:length], gram):
            linked[linked == linked[other]] = linked[one]
            yield one, other, lag


def _gram(values: Floats, taps: int) -> Floats:
    """Returns the products of each channel's neighbouring samples, scaled so that gain does not count."""
    if len(values) <= taps:
        return np.zeros((values.shape[1], taps + 1, taps + 1))
    spans = sliding_window_view((values - values.mean(axis=0))[:_STUDIED].T, taps + 1, axis=1)
    gram = spans.transpose(0, 2, 1) @ spans
    return gram / np.maximum(np.trace(gram, axis1=1, axis2=2), np.finfo(float).tiny)[:, None, None]


def _predictor(gram: Floats) -> Floats:
    """Returns each channel's filter from samples to errors of prediction, by least squares."""
    ridge = 1e-12 * np.eye(gram.shape[1] - 1)
    weights = np.linalg.solve(gram[:, :-1, :-1] + ridge, gram[:, :-1, -1:])[:, :, 0]
    return np.column_stack([-weights, np.ones(len(gram))])


def _error_signs(values: Floats, weights: Floats) -> np.ndarray:
    """Returns the sign of each sample's error of prediction, and 0 where the signal stands still."""
    signs, taps = np.zeros(values.shape, dtype=np.int8), weights.shape[1] - 1
    if len(values) > taps:
        errors = np.column_stack([*map(np.correlate, values.T, weights)])
        signs[taps:] = np.sign(errors - np.median(errors, axis=0)) * (
            np.diff(values, axis=0)[taps - 1 :] != 0
        )
    return signs


def _agree(first: Floats, second: Floats, gram: Floats) -> bool:
    """Whether two stretches share their noise, beyond chance and beyond what a period would explain."""
    weights = _predictor(gram)
    one, other = _error_signs(first, weights), _error_signs(second, weights)
    products = one * other
    count = int(np.count_nonzero(products)) or 1
    agreement = products.sum() / count
    if agreement < max(_AGREEMENT, _DEVIATIONS / np.sqrt(count)):
        return False
    return bool(agreement - max(_self_agreement(one), _self_agreement(other)) >= _ABOVE_SELF)


def _self_agreement(signs: np.ndarray) -> float:
    """Returns how well the signs agree with themselves later on, beyond chance, as a clean period's do."""
    both = np.stack([signs[:_STUDIED], np.abs(signs[:_STUDIED])])
    length = both.shape[1]
    sums, counts = np.fft.irfft(np.abs(np.fft.rfft(both, 2 * length, axis=1)) ** 2, axis=1).sum(axis=2)
    sums, counts = sums[1 : length * 3 // 4], np.maximum(counts[1 : length * 3 // 4], 1)
    beyond_chance = sums > 0.6 * _DEVIATIONS * np.sqrt(counts)
    return float(np.max(sums / counts * beyond_chance, initial=0))


def _aligned(signs: Sequence[np.ndarray]) -> Iterator[_Link]:
    """Yields the pairs of recordings whose signs agree from their first samples on."""
    rows = _unit_rows(_heads(signs))
    for start in range(0, len(rows), _BLOCK):
        # Only earlier recordings are looked at, so that the links of any number of copies reach the first.
        for one, agreements in enumerate(rows[start : start + _BLOCK] @ rows.T, start):
            best = np.argsort(-agreements[:one])[:_MOST_PROPOSALS]
            yield from ((other, one, 0) for other in best[agreements[best] >= _AGREEMENT / 2].tolist())


def _sharing_words(signs: Sequence[np.ndarray]) -> Iterator[_Link]:
    """Yields the pairs in which the same run of signs occurs, at the lag that most such runs show."""
    lengths = np.array([len(one) for one in signs])
    files, starts = np.repeat(np.arange(len(signs)), lengths), np.cumsum(lengths) - lengths
    bits = int(np.clip(2 * np.log2(len(files)) - 8, *_WORD_BITS))
    votes = Counter[_Link]()
    for column in np.concatenate(signs).T if len(files) > bits else ():
        words = np.zeros(len(column) - bits, dtype=np.int64)
        for shift in range(bits):
            words = 2 * words + (column[shift : shift + len(words)] > 0)
        moving = np.convolve(np.abs(column), np.ones(bits), "valid")[:-1] > bits / 2
        places = np.flatnonzero(moving)[np.argsort(words[moving], kind="stable")]
        same = (np.diff(words[places]) == 0) & (np.diff(files[places]) != 0)
        ones, others = places[:-1][same], places[1:][same]
        lags = ones - starts[files[ones]] - (others - starts[files[others]])
        votes.update(zip(files[ones].tolist(), files[others].tolist(), lags.tolist(), strict=True))
    best = {link[:2]: link for link in sorted(votes, key=votes.__getitem__)}
    return iter(sorted(best.values(), key=votes.__getitem__, reverse=True)[: _MOST_PROPOSALS * len(signs)])


def _clustered(recordings: Sequence[Floats]) -> list[_Link]:
    """Returns the pairs that are far closer to each other than to the rest, in waveform and spectrum.

    The spectrum ignores phase, so takes of one motion that only happen to be in step show no gap there.
    """
    heads = _heads(recordings)
    heads -= heads.mean(axis=1, keepdims=True)
    taper = np.hanning(heads.shape[1])[:, None]
    waves, spectra = _unit_rows(heads), _unit_rows(np.abs(np.fft.rfft(heads * taper, axis=1)))
    links, clustered = [], 0
    for start in range(0, len(waves), _BLOCK):
        by_wave, by_spectrum = (_distances(rows[start : start + _BLOCK], rows) for rows in (waves, spectra))
        for one, (apart, unlike) in enumerate(zip(by_wave, by_spectrum, strict=True), start):
            order = np.argsort(apart)
            apart, unlike = apart[order], unlike[order]
            within, beyond = np.maximum.accumulate(unlike), np.minimum.accumulate(unlike[::-1])[::-1]
            gaps = (apart[1:] > _WAVE_GAP * apart[:-1]) & (beyond[1:] > _SPECTRUM_GAP * within[:-1])
            # The first is the recording itself, and a cluster of most of a class would be the class.
            sizes = np.flatnonzero((gaps & (apart[:-1] < _NEAR))[: len(order) * 2 // 5]) + 1
            if len(sizes) and sizes[-1] > 1:
                links += [(one, other, 0) for other in order[: sizes[-1]].tolist()]
                clustered += 1
    return links if clustered >= max(_CLUSTERED_SHARE * len(waves), _FEWEST_CLUSTERED) else []


def _usual_length(recordings: Sequence[np.ndarray]) -> int:
    """Returns a length that nine in ten reach."""
    return min(int(np.quantile([len(one) for one in recordings], 0.1)), _STUDIED)


def _heads(recordings: Sequence[np.ndarray]) -> Floats:
    """Returns the start of each, at one length. The shorter ones go on at their means."""
    length = _usual_length(recordings)
    heads = [one[:length].astype(np.float64) for one in recordings]
    padding = [((0, length - len(one)), (0, 0)) for one in heads]
    return np.stack(
        [np.pad(one, pad, "mean") if pad[0][1] else one for one, pad in zip(heads, padding, strict=True)]
    )


def _unit_rows(values: Floats) -> Floats:
    rows = values.reshape(len(values), -1)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), np.finfo(float).tiny)


def _distances(some: Floats, rows: Floats) -> Floats:
    """Returns the distances between unit rows, at least 0.01: less is only rounding and the taper."""
    return np.sqrt(np.maximum(2 - 2 * some @ rows.T, 1e-4))
