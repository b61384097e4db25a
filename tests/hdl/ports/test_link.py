"""The gateware at its pins, spoken to frame by frame with no driver."""

import numpy as np
import pytest
from amaranth.sim import Simulator
from gatemint.hdl.ports.frames import FILLER, Frame, FrameDecoder, FrameKind, Identity
from gatemint.hdl.ports.link import UartLink
from gatemint.spec.packing import Packing
from support.cores import SumCore, simulated_port, sum_model
from support.flow_tools import needs

pytestmark = needs("g++")

MODEL = sum_model()


def word(fields, codes):
    return int.from_bytes(Packing(fields).pack(np.array([codes])).tobytes(), "little")


def pair(sequence, codes=None):
    """A request's bytes, and the reply that it should get."""
    codes = codes or np.random.default_rng(sequence).integers(-128, 128, 4).tolist()
    result = word(MODEL.outputs, MODEL.predict([codes])[0])
    request = Frame(FrameKind.CLASSIFY, sequence, word(MODEL.inputs, codes), 5)
    return request.encode(), Frame(FrameKind.CLASSIFY, sequence, result, 2)


def exchange(port, data, reads=3):
    port.write(data)
    heard = b""
    while port.backlog:
        heard += port.read()
    heard += b"".join(port.read() for _ in range(reads))
    frames = FrameDecoder(18).feed(heard)
    assert b"".join(frame.encode() for frame in frames) == heard
    return frames


@pytest.fixture(scope="module")
def port():
    return simulated_port(SumCore(MODEL))


def test_answers_requests_sent_back_to_back(port):
    requests, replies = zip(*map(pair, [0, 1, 127, 128, 4096, 8191, 5, 5]), strict=True)
    assert exchange(port, b"".join(requests)) == list(replies)


def test_identifies_itself(port):
    (reply,) = exchange(port, Frame(FrameKind.IDENTIFY, 77).encode())
    assert (reply.kind, reply.sequence, reply.groups) == (FrameKind.IDENTIFY, 77, 13)
    assert Identity.from_word(reply.word) == Identity(1, 10 * 64, MODEL.fingerprint[:7])


@pytest.mark.parametrize(
    "frame",
    [Frame(FrameKind.CLASSIFY, 1, 0, groups) for groups in (0, 4, 6, 5 + 16, 5 + 32)]
    + [Frame(FrameKind.IDENTIFY, 1, 0, 5)],
    ids=repr,
)
def test_a_sound_frame_of_the_wrong_length_is_ignored(port, frame):
    request, reply = pair(2)
    assert exchange(port, frame.encode() + request) == [reply]


def test_no_lost_extra_or_corrupted_byte_yields_an_answer(port):
    (request, reply), (second, second_reply), (third, third_reply) = map(pair, (10, 11, 12))
    for n in range(len(request)):
        faults = [request[:n] + request[n + 1 :]]
        for mask in (1, 2, 4, 8, 16, 32, 64, 128, 255, 0x5A):
            byte = bytes([request[n] ^ mask])
            faults += [request[:n] + byte + request[n + 1 :], request[:n] + byte + request[n:]]
        for damaged in faults:
            expected = [reply] * (damaged[1:] == request and damaged[0] >= 128)  # only a lone byte before it
            expected += [second_reply] * (damaged[-1] >= 128)  # else the two frames run together
            assert exchange(port, damaged + second + third, reads=1) == [*expected, third_reply]


def test_recovers_from_noise_after_one_filler(port):
    noise = np.random.default_rng(0).bytes(5000)
    request, reply = pair(3)
    assert exchange(port, noise + FILLER + request) == [reply]


def test_requests_that_come_too_early_are_dropped_and_never_mixed():
    port = simulated_port(SumCore(MODEL, latency=5000))
    requests, replies = zip(*map(pair, range(60)), strict=True)
    frames = exchange(port, b"".join(requests), reads=8)
    assert 10 < len(frames) < 20
    assert all(frame == replies[frame.sequence] for frame in frames)


def test_the_label_is_that_of_the_last_result():
    link, labels = UartLink(SumCore(MODEL), divisor=6), []

    async def testbench(ctx):
        identify = Frame(FrameKind.IDENTIFY, 0).encode()
        for data in (pair(0, [9, 0, 0, 0])[0], pair(1, [-9, 0, 0, 0])[0], pair(2, [1, 1, 1, 1])[0], identify):
            for byte in data + FILLER:
                for level in (0, *(byte >> n & 1 for n in range(8)), 1):
                    ctx.set(link.rx, level)
                    await ctx.tick().repeat(6)
            labels.append(ctx.get(link.leds))

    simulator = Simulator(link)
    simulator.add_clock(1e-6)
    simulator.add_testbench(testbench)
    simulator.run()
    assert labels == [1, 0, 1, 1]
