# amaranth: UnusedElaboratable=no
"""How quickly a link may send a request to a core.

A frame cannot pause, but a filter bank does: at the end of each stretch, to take its logarithms. So a short
queue holds the groups that arrive meanwhile. A bank may also work on a sample for longer than its bits take
to arrive, and then it needs a slower link. Every other core keeps up with any link.
"""

import math

from ...spec.chain import Reference
from ...spec.front.bank.resonators import BankFront
from ..front import FRONT_ENDS
from . import spi, uart
from .frames import GROUP_BITS

RATE_MARGIN = 1.04
"""The host's bytes may be 3% shorter than the board's."""
_MOST_QUEUED = 24  # groups, of eight cells each. They last the largest bank's pause at 1,000,000 baud
_REGROUP_CLOCKS = GROUP_BITS + 3  # to cut a group into bits, and to hand a word over


def longest_pause(reference: Reference) -> int:
    """Returns the most clocks from one sample of a filter bank to the next, or 0 for any other core."""
    return _timing(reference)[1]


def queue_groups(reference: Reference, byte_clocks: int) -> int:
    """Returns the groups that can arrive in the core's longest pause."""
    return math.ceil(RATE_MARGIN * longest_pause(reference) / byte_clocks)


def least_uart_divisor(reference: Reference) -> int:
    """Returns the fewest clocks that a bit on the UART may last."""
    return max(math.ceil(_least_byte_clocks(reference) / uart.BITS_PER_BYTE), uart.MIN_DIVISOR)


def least_spi_divisor(reference: Reference) -> int:
    """Returns the fewest clocks that a period of `sck` may last."""
    return max(math.ceil(_least_byte_clocks(reference) / spi.BITS_PER_BYTE), spi.LEAST_BIT_CLOCKS)


def _least_byte_clocks(reference: Reference) -> float:
    mean, pause = _timing(reference)
    groups = max(sum(field.bits for field in reference.inputs), 1) / GROUP_BITS
    return RATE_MARGIN * max(mean / groups, pause / _MOST_QUEUED)


def _timing(reference: Reference) -> tuple[float, int]:
    """Returns the mean and the most clocks from one sample of a filter bank to the next, or else zeros."""
    front = reference.built
    if not isinstance(front, BankFront):
        return 0, 0
    circuit = FRONT_ENDS[type(front)](front)
    return circuit.clocks / front.samples + _REGROUP_CLOCKS, circuit.transfer_clocks
