"""Small sound cores, and a stranger who plays sound to a core.v in Icarus Verilog, knowing only core.json."""

import json
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from gatemint import flow
from gatemint.spec.chain import Chain
from gatemint.spec.formats import InputFormat
from gatemint.spec.front.bank.resonators import band_near
from gatemint.spec.front.sound import SAMPLE, SoundFront
from gatemint.spec.model import FixedModel, Readout
from gatemint.spec.ops import Dense

from .icarus import simulate
from .sound_files import read_sound


def small_sound_front(window=1024, centres=(0.03, 0.3), trigger="onset"):
    bands = tuple(map(band_near, centres))
    return SoundFront((SAMPLE,), window, bands, 2, True, (), trigger).with_every_feature()


def loudest_feature_chain(front):
    """A class for each band and stretch, whose score is that level."""
    inputs = tuple(
        InputFormat(name, span.bits, False, 0.0, 0)
        for name, span in zip(front.names, front.ranges, strict=True)
    )
    classes = tuple(name for name in front.names if name != "loudest")
    dense = Dense.of(np.eye(len(classes), len(inputs)), np.zeros(len(classes)))
    return Chain(front, FixedModel(inputs, classes, (dense,), Readout("score", 0)))


def chirps(rng, centres, *, length=700, gap=900, noise=2e-4):
    """Tones that die away, each after a gap, in samples whose full scale is 1."""
    time, parts = np.arange(length), []
    for centre in centres:
        tone = np.sin(2 * np.pi * centre * time) * np.exp(-4 * time / length)
        parts += [np.zeros(gap + rng.integers(200)), rng.uniform(0.1, 0.9) * tone]
    sound = np.concatenate(parts)
    return (sound + rng.normal(0, noise, len(sound))).astype(np.float32)


class Result(NamedTuple):
    start: int
    """The first sample of its window."""
    codes: list
    latency: int
    """The clocks since the last sample was taken."""


def play(work, verilog, described, samples, *, pause=0):
    """Every result for `samples`, whose full scale is 1, from reset and followed by a window of silence."""
    (field,), window = described["inputs"], described["front"]["window"]
    limit = 1 << field["bits"] - 1
    codes = np.floor((samples.astype(float) - field["offset"]) * 2 ** field["frac"] + 0.5)
    codes = np.pad(codes.clip(-limit, limit - 1), (0, window))
    results, last = [], None
    for event in simulate(work, verilog, described, codes[:, None], pause=pause):
        if event.kind == "in":
            last = event
        elif event.kind == "out":
            *outputs, padding = event.value
            assert padding == 0
            results.append(Result(last.value + 1 - window, outputs, event.clock - last.clock))
    assert last.value == len(codes) - 1
    return results


def check_stranger(folder, file, work):
    """The core of a run folder with a trigger gives `predict`'s answers for a sound file, which it returns.

    Icarus takes about half a minute for each second of sound.
    """
    described = json.loads((Path(folder) / "core.json").read_text())
    assert (described["front"]["kind"], described["front"]["trigger"]) == ("sound", "onset")
    rate, verilog = described["front"]["sample_rate"], (Path(folder) / "core.v").read_text()
    results = play(Path(tempfile.mkdtemp(dir=work)), verilog, described, read_sound(Path(file), rate))
    wanted = flow.predict(folder, file)
    assert [one.start for one in results] == np.rint(wanted.times * rate).tolist()
    assert all(one.latency == described["latency_cycles"] for one in results)
    for row, one in enumerate(results):
        fields = zip(described["outputs"], one.codes, strict=True)
        values = {f["name"]: code * 2.0 ** -f["frac"] + f.get("offset", 0) for f, code in fields}
        assert values.pop("unknown", 0) == wanted.unknown[row]
        if not wanted.unknown[row]:
            assert values.pop("label", -1) == wanted.indices[row]
            assert values == {name: wanted.outputs[name][row] for name in values}
    return wanted
