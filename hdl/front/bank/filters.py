"""The steps that feed and run the resonators, which add and shift where the specification multiplies."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise, product

from ....spec.front.bank.bands import FRACTION_BITS, ONE, SMOOTHING, Band, Feed
from .steps import Keep, Operand, Step, Word, add, fractions, load, storing, subtract


def code_word(channel: int) -> Word:
    return Word(("code", channel), 1)


def total_word(band: Band) -> Word:
    return Word(("total", band))


def take_sample(channel: int, number: int) -> list[Step]:
    """Returns two steps that leave the difference of a channel's codes. It has this `number` in use."""
    code = code_word(channel)
    return [
        Step(Keep.NOTHING, Operand.SAMPLE, channel=number).into(code),
        subtract(code.earlier).into(_smoothed(channel, 0)),
    ]


def smooth(channel: int) -> list[Step]:
    """Returns the steps that follow `take_sample` with all but the last of the sums of neighbours."""
    words = [_smoothed(channel, times) for times in range(SMOOTHING)]
    return [add(word.earlier).into(following) for word, following in pairwise(words)]


def filter_steps(bands: Sequence[Band]) -> list[Step]:
    """Returns the steps that make the feeds of bands of one rate, and add an output to each one's total."""
    steps, feeds = [], {band.feed for band in bands}
    for channel, halved in sorted({feed[:2] for feed in feeds}):
        plain, steep = (_feed_word(Feed(channel, halved, steep)) for steep in (False, True))
        is_steep = Feed(channel, halved, True) in feeds
        if halved:
            last = _smoothed(channel, SMOOTHING - 1)
            steps += [load(last), add(last.earlier).into(plain)]
        elif is_steep:
            steps += [load(plain)]
        steps += [subtract(plain.earlier).into(steep)] * is_steep
    return steps + [step for band in bands for step in _resonate(band)]


def _smoothed(channel: int, times: int) -> Word:
    return Word(("smoothed", channel, times), 1)


def _feed_word(feed: Feed) -> Word:
    if feed.steep:
        return Word(feed)
    return Word(feed, 2) if feed.halved else _smoothed(feed.channel, 0)


@cache
def _resonate(band: Band) -> list[Step]:
    """Returns the fewest steps that give the band's next output, and add its magnitude to the total.

    A fast resonator weighs its last two outputs. For a slow one those weights are near 2 and 1, and it takes
    fewer steps to weigh the last output and its slope. Both ways round the same sum.
    """
    feed = (add(_feed_word(band.feed)), 0)
    outputs = Word(("outputs", band), band.step)
    output, slope = Word(("output", band)), Word(("slope", band))
    by_outputs = product(_multiples(outputs.earlier, band.first), _multiples(outputs, -band.second))
    by_slope = product(_multiples(output, band.first - band.second - ONE), _multiples(slope, band.second))
    ways = [storing(fractions([*one, *other, feed]), outputs) for one, other in by_outputs]
    ways += [
        [*storing(fractions([*one, *other, feed]), slope), add(output).into(output)]
        for one, other in by_slope
    ]
    total = total_word(band)
    return [*min(ways, key=len), add(total, Keep.MAGNITUDE).into(total)]


def _multiples(word: Word, weight: int) -> list[list[tuple[Step, int]]]:
    """Returns the shortest ways to write `word * weight / ONE` as terms for `fractions`."""

    def ways(rest: int, power: int) -> Iterator[list[tuple[Step, int]]]:
        if not power or not rest:
            yield [(add(word) if rest > 0 else subtract(word), 0)] * abs(rest)
        elif rest % 2 == 0:
            yield from ways(rest // 2, power - 1)
        else:
            for sign, step in (1, add(word)), (-1, subtract(word)):
                yield from ([(step, power), *way] for way in ways((rest - sign) // 2, power - 1))

    found = [*ways(weight, FRACTION_BITS)]
    return [way for way in found if len(way) == min(map(len, found))]
