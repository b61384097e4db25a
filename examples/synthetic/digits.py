"""Draws printed digits to train on: dark ink on light paper, turned, moved and lit at random.

    python digits.py FOLDER [COUNT [SEED]]

They are all of one typeface, and handwriting is far harder to read.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

SIDE = 24  # with `--view whole`, each pixel is the mean of 10 x 10 of an HM01B0's
DRAWN = 4 * SIDE


def draw_digit(rng: np.random.Generator, digit: str) -> Image.Image:
    ink = Image.new("L", (DRAWN, DRAWN))
    size, boldness = rng.uniform(0.7, 0.95) * DRAWN, int(rng.integers(1, 5))
    ImageDraw.Draw(ink).text(
        (DRAWN / 2, DRAWN / 2), digit, fill=255, anchor="mm", font_size=size, stroke_width=boldness
    )
    shift = rng.uniform(-0.06, 0.06, 2) * DRAWN
    ink = ink.rotate(rng.uniform(-15, 15), Image.Resampling.BILINEAR, translate=tuple(shift))
    cover = np.asarray(ink.reduce(DRAWN // SIDE)) / 255
    paper, darkest = rng.uniform(150, 230), rng.uniform(20, 80)
    seen = paper + (darkest - paper) * cover + rng.normal(0, 6, cover.shape)
    return Image.fromarray(seen.clip(0, 255).astype(np.uint8))


def main(folder: str, count: str = "300", seed: str = "0") -> None:
    rng = np.random.default_rng(int(seed))
    for digit in "0123456789":
        Path(folder, digit).mkdir(parents=True, exist_ok=True)
        for number in range(int(count)):
            draw_digit(rng, digit).save(Path(folder, digit, f"synthetic-{number:03}.png"))


if __name__ == "__main__":
    main(*sys.argv[1:])
