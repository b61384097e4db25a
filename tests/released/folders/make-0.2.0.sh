#!/usr/bin/env bash
# How the folders network, trees, logic and images of 0.2.0 were written. It is a record, and a pattern for the
# next release: a stored folder is never written again. Run it in an empty folder, after
#   mkdir -p release/gatemint && git -C CLONE archive 6f1e6bd | tar -x -C release/gatemint
set -euo pipefail
gatemint() { PYTHONPATH=release python -P -m gatemint.flow "$@"; }

python - <<'PYTHON'
from pathlib import Path

import numpy as np
from PIL import Image

rng = np.random.default_rng(0)
values = rng.normal(size=(120, 3)).round(2)
volts, amps, heat = values.T
for name, labels in {
    "pumps": np.where(heat > 0.5, "dry", np.where(volts + amps > 0, "worn", "ok")),
    "valves": np.where(volts * amps + heat / 2 > 0, "open", "shut"),
}.items():
    lines = [",".join([*map(str, row), label]) for row, label in zip(values, labels)]
    Path(f"{name}.csv").write_text("\n".join(["volts,amps,heat,state", *lines, ""]))
for name, axis in {"across": 0, "down": 1}.items():
    Path("stripes", name).mkdir(parents=True)
    for number in range(12):
        wave = np.sin(rng.uniform(1, 2) * np.indices((16, 16))[axis] + rng.uniform(0, 6))
        pixels = 128 + rng.uniform(30, 80) * wave + rng.normal(0, 8, wave.shape)
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(f"stripes/{name}/{number}.png")
PYTHON

mkdir 0.2.0
gatemint run pumps.csv -o 0.2.0/network --hidden 3 --epochs 40 --tolerance 0.2 --effort 0.3 --board icestick --link spi
gatemint run pumps.csv -o 0.2.0/trees --model trees --trees 3 --depth 2 --effort 0.3 --board none
gatemint run valves.csv -o 0.2.0/logic --hidden 6 --epochs 80 --max-cells 30 --family logic --effort 0.3 --board none
gatemint run stripes -o 0.2.0/images --hidden 2 --epochs 40 --goal smallest --effort 0.3 --board icestick

for folder in 0.2.0/*/; do
    gatemint predict "$folder" > "${folder%/}.csv"
done
# These are most of a folder's size, and `report` draws them again.
rm -r 0.2.0/*/{report.html,plots}
