"""Synthetic recordings of a vibration."""

import numpy as np


def motion(rng, hz=30, samples=64, size=0.3, noise=0.02):
    """Three axes in g, at 800 samples a second, to four decimals."""
    swing = size * np.sin(2 * np.pi * (hz * np.arange(samples) / 800 + rng.random()))
    return np.round(rng.normal((0, 0, 1), noise, (samples, 3)) + np.outer(swing, [1, 0.3, 0.1]), 4)


def write_table(path, values, header="", fmt="%.17g", separator=","):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, values, fmt, separator, header=header, comments="")
    return values
