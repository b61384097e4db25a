import itertools
import random

import pytest
from gatemint.hdl.ports.frames import FILLER, Frame, FrameDecoder, FrameKind, Identity, payload_groups
from support.cores import sum_model

FRAME = Frame(FrameKind.CLASSIFY, 1234, 0x12345678, 5)


def long_division(groups):
    """The CRC as a remainder of polynomials, with the first 21 bits inverted."""
    bits = 7 * len(groups) + 21
    number = sum(group << 7 * n for n, group in enumerate(reversed(groups))) << 21 ^ 0x1FFFFF << bits - 21
    while number >> 21:
        number ^= 0x302899 << number.bit_length() - 22
    return number


def test_the_bytes_of_a_frame():
    body = [0x52, 0x09, 0x78, 0x2C, 0x51, 0x11, 0x01]
    crc = long_division(body)
    assert FRAME.encode() == bytes([*body, crc >> 14, crc >> 7 & 0x7F, crc & 0x7F | 0x80])
    assert Frame(FrameKind.IDENTIFY, 0).encode()[:2] == b"\x00\x40"


@pytest.mark.parametrize("groups", range(0, 91, 5))
@pytest.mark.parametrize("kind", FrameKind)
def test_frames_survive_any_split(kind, groups):
    rng = random.Random(groups)
    frame = Frame(kind, rng.randrange(8192), rng.randrange(128**groups), groups)
    wire = FILLER + frame.encode() * 2
    cut = rng.randint(0, len(wire))
    reader = FrameDecoder(95)
    assert reader.feed(wire[:cut]) + reader.feed(wire[cut:]) == [frame, frame]
    assert reader.damaged == 0


def test_no_single_fault_makes_another_frame_of_the_right_length():
    wire = FRAME.encode()
    places = range(len(wire))
    faulty = [wire[:n] + wire[n + 1 :] for n in places]
    for n, byte in itertools.product(places, range(256)):
        faulty += [wire[:n] + bytes([byte]) + wire[n + 1 :], wire[:n] + bytes([byte]) + wire[n:]]
    after = Frame(FrameKind.CLASSIFY, 1235, 7, 5)
    for data in faulty:
        frames = FrameDecoder(len(wire)).feed(data + after.encode() * 2)
        assert {frame for frame in frames if frame.groups == 5} <= {FRAME, after}
        assert frames[-1] == after


def test_zeros_and_endless_noise_are_no_frames():
    reader = FrameDecoder(10)
    assert reader.feed(bytes(9) + b"\x80" + bytes(100_000) + FRAME.encode()) == []
    assert reader.damaged == 2


def test_identity_fields_keep_apart():
    identity = Identity(1, 0xFFFFFFF, bytes(range(1, 8)))
    assert Identity.from_word(identity.word) == identity
    assert identity.word < 128**13


@pytest.mark.parametrize(("features", "bits", "groups"), [(4, 7, (4, 2)), (4, 8, (5, 2)), (1, 0, (1, 1))])
def test_payloads_hold_only_the_bits_in_use(features, bits, groups):
    assert payload_groups(sum_model(features=features, bits=bits)) == groups
