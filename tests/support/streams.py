"""Streams frames or windows through a core with a front end, clock by clock in Amaranth's simulator."""

import numpy as np
from amaranth import Cat
from amaranth.sim import Simulator
from gatemint.spec.chain import pack_transfers


def transfers_of(chain, codes):
    """A (word, mark) for each transfer of each result."""
    marks = chain.front.marks.tolist()
    words = (
        [int.from_bytes(word.tobytes(), "little") for word in one] for one in pack_transfers(chain, codes)
    )
    return [list(zip(one, marks, strict=True)) for one in words]


def stream(core, transfers, *, pause=0.0, seed=0):
    """The clock of each transfer, and the clock and the codes of each result."""
    rng, sent, results = np.random.default_rng(seed), [], []

    async def bench(ctx):
        clock, quiet, offered = 0, 0, False
        while quiet < 2 * core.latency_cycles + 20:
            offered = offered or (len(sent) < len(transfers) and rng.random() >= pause)
            word, mark = transfers[len(sent)] if offered else (rng.integers(256), rng.integers(4))
            take = rng.random() >= pause
            ctx.set(
                Cat(core.i.valid, core.o.ready, core.first, core.last), offered | take << 1 | int(mark) << 2
            )
            ctx.set(core.i.payload, int(word))
            *_, ready, valid, payload = await ctx.tick().sample(core.i.ready, core.o.valid, core.o.payload)
            if offered and ready:
                sent.append(clock)
                offered = False
            if valid and take:
                word = np.frombuffer(payload.to_bytes(core.output_packing.size, "little"), dtype=np.uint8)
                results.append((clock, core.output_packing.unpack(word[None])[0].tolist()))
            clock, quiet = clock + 1, quiet + (len(sent) == len(transfers))
            assert clock < 20 * core.interval_cycles * (len(transfers) // core.chain.samples + 2)

    simulator = Simulator(core)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    return sent, results


def check_chain(core, codes, pause=0.0):
    """Checks the results, and with no `pause` their timing. Returns the clock of each transfer."""
    chain = core.chain
    sent, results = stream(core, [one for each in transfers_of(chain, codes) for one in each], pause=pause)
    assert [codes for _, codes in results] == chain.predict(codes).tolist()
    if not pause:
        clocks = [clock for clock, _ in results]
        assert set(np.subtract(clocks, sent[chain.samples - 1 :: chain.samples])) == {core.latency_cycles}
        assert set(np.diff(clocks)) == {core.interval_cycles}
    return sent


FAULTS = {
    "cut in a line": lambda frame: frame[:29],
    "cut after the region": lambda frame: frame[:-3],
    "a line too few": lambda frame: frame[:-8],
    "a line too many": lambda frame: frame + frame[-8:],
    "a short line": lambda frame: frame[:11] + frame[12:],
    "a long line": lambda frame: frame[:11] + frame[10:],
    "a short last line": lambda frame: frame[:-2] + frame[-1:],
    "a long last line": lambda frame: frame[:-1] + frame[-2:],
    "no ends of lines": lambda frame: [(word, mark & 1) for word, mark in frame],
    "one pixel": lambda frame: [(7, 3)],
}
"""Ways to spoil the transfers of a frame that is 8 pixels wide."""
