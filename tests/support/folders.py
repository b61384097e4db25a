"""Small folders of images and of recordings, with classes that a front end can tell apart."""

import numpy as np
from PIL import Image


def texture(rng, grain, size=(40, 32)):
    """Noise whose specks are `grain` pixels across."""
    specks = rng.normal(rng.uniform(100, 150), 30, (size[1] // grain, size[0] // grain))
    return np.kron(specks, np.ones((grain, grain))).clip(0, 255).astype(np.uint8)


def write_images(folder, count=15, seed=0, size=(40, 32)):
    rng = np.random.default_rng(seed)
    for name, grain in {"coarse": 4, "fine": 1}.items():
        (folder / name).mkdir(parents=True)
        for number in range(count):
            Image.fromarray(texture(rng, grain, size)).save(folder / name / f"{number:02}.png")
    return folder


def write_bars(folder, count=15, seed=0, size=(40, 32)):
    """Dark bars on light paper. Only their places tell the classes apart, which no Haar feature sees."""
    rng, rows = np.random.default_rng(seed), np.indices(size[::-1])[0]
    for name, phase in {"high": 0, "low": 1}.items():
        (folder / name).mkdir(parents=True)
        for number in range(count):
            pixels = rng.normal(np.where(rows // 4 % 2 == phase, 60, 190) * rng.uniform(0.9, 1.1), 25)
            Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / name / f"{number:02}.png")
    return folder


def write_recordings(folder, count=6, seed=0, samples=200):
    rng = np.random.default_rng(seed)
    for name, shake in {"calm": 8, "rough": 40}.items():
        (folder / name).mkdir(parents=True)
        for number in range(count):
            values = np.rint(rng.normal((0, 0, 256), shake * rng.uniform(0.7, 1.4), (samples, 3)))
            np.savetxt(folder / name / f"{number}.csv", values, "%d", ",", header="x,y,z", comments="")
    return folder
