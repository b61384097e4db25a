import pytest
from amaranth.sim import Simulator
from gatemint.common.errors import InputError
from gatemint.hdl.ports.uart import MIN_DIVISOR, Receiver, Transmitter, baud_divisor
from support.cases import slow

DATA = [0x00, 0xFF, 0x55, 0xAA, 0x80, 0x01, 0x7F, 0x00, 0x00, 0x3C]


def bits_of(data):
    return [bit for byte in data for bit in (0, *(byte >> n & 1 for n in range(8)), 1)]


def receive(divisor, levels, clocks_each):
    """The bytes that a receiver makes of `levels`, which change at any moment between clock edges."""
    receiver, received = Receiver(divisor=divisor), []

    async def drive(ctx):
        await ctx.delay(3.3e-6)
        for level in [*levels, *[1] * round(12 * divisor / clocks_each)]:
            ctx.set(receiver.rx, level)
            await ctx.delay(clocks_each * 1e-6)

    async def listen(ctx):
        async for _, _, valid, byte in ctx.tick().sample(receiver.o.valid, receiver.o.payload):
            if valid:
                received.append(byte)

    simulator = Simulator(receiver)
    simulator.add_clock(1e-6)
    simulator.add_testbench(drive)
    simulator.add_testbench(listen, background=True)
    simulator.run()
    return received


@pytest.mark.parametrize("divisor", [MIN_DIVISOR, 7, slow(12), slow(27)])
@pytest.mark.parametrize("error", [-0.03, -0.013, 0, 0.017, 0.03])
def test_receives_bytes_back_to_back_despite_baud_error(divisor, error):
    assert receive(divisor, bits_of(DATA * 2), divisor / (1 + error)) == DATA * 2


def test_far_too_much_baud_error_is_misheard():
    assert receive(12, bits_of(DATA), 12 / 1.1) != DATA


def test_a_glitch_and_a_break_make_no_byte():
    assert receive(12, [0, 0, 0, 1], 1) == []
    assert receive(12, [0] * 10 + [1] * 12 + bits_of([0x42]), 12)[-1:] == [0x42]
    assert 0 not in receive(12, [0] * 10, 12)


def test_transmits_with_no_gap():
    transmitter, levels = Transmitter(divisor=7), []

    async def send(ctx):
        ctx.set(transmitter.i.valid, 1)
        for byte in DATA:
            ctx.set(transmitter.i.payload, byte)
            await ctx.tick().until(transmitter.i.ready)
        ctx.set(transmitter.i.valid, 0)
        await ctx.tick().repeat(100)

    async def listen(ctx):
        async for _, _, level in ctx.tick().sample(transmitter.tx):
            levels.append(level)

    simulator = Simulator(transmitter)
    simulator.add_clock(1e-6)
    simulator.add_testbench(send)
    simulator.add_testbench(listen, background=True)
    simulator.run()
    expected = [1] + [bit for bit in bits_of(DATA) for _ in range(7)]
    assert levels == expected + [1] * (len(levels) - len(expected))


@pytest.mark.parametrize(
    ("clock", "baud", "divisor"),
    [(12e6, 1_000_000, 12), (25e6, 1_000_000, 25), (27e6, 3_000_000, 9), (12e6, 115_200, 104)],
)
def test_divisors(clock, baud, divisor):
    assert baud_divisor(clock, baud) == divisor


@pytest.mark.parametrize(("clock", "baud"), [(12e6, 3_000_000), (25e6, 2_000_000), (12e6, 10**9)])
def test_a_rate_that_the_clock_cannot_make_is_refused_with_some_that_it_can(clock, baud):
    with pytest.raises(InputError, match=rf"cannot make {baud} baud.*115200.*1000000"):
        baud_divisor(clock, baud)


@pytest.mark.parametrize("baud", [0, -9600])
def test_a_rate_must_be_positive(baud):
    with pytest.raises(InputError, match="above 0"):
        baud_divisor(12e6, baud)
