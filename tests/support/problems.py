"""Seeded tables for the trainers' tests."""

import msgspec
import numpy as np
from gatemint.train import table_from_arrays
from gatemint.train.arrays import encode_array


def blobs(rows=300, *, classes=2, features=3, noise=0.5, seed=0):
    """Classes around a circle of radius 2 in the first two features; the other features are noise."""
    rng = np.random.default_rng(seed)
    labels = np.arange(rows) % classes
    values = rng.normal(scale=noise, size=(rows, features))
    angles = 2 * np.pi * labels / classes
    values[:, :2] += 2 * np.column_stack([np.cos(angles), np.sin(angles)])
    return table_from_arrays(values, labels)


def rings(rows=300, *, classes=2, noise=0.1, seed=0):
    """Circles within circles, which no linear model separates."""
    rng = np.random.default_rng(seed)
    labels = np.arange(rows) % classes
    angles, radii = rng.uniform(0, 2 * np.pi, rows), 1 + labels + rng.normal(scale=noise, size=rows)
    return table_from_arrays(np.column_stack([radii * np.cos(angles), radii * np.sin(angles)]), labels)


def imbalanced(rows=1000, *, seed=0):
    """Overlapping clouds, of which class 1 has one row in twenty."""
    labels = (np.arange(rows) % 20 == 0).astype(int)
    return table_from_arrays(np.random.default_rng(seed).normal(size=(rows, 2)) + labels[:, None], labels)


def saved(value):
    """A model's or a history's every bit, for exact comparison."""
    return msgspec.json.encode(value, enc_hook=encode_array)
