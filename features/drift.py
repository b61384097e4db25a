"""How features differ between recordings of one class.

The windows of a recording are much more alike than those of two, so a model that has seen only a few
recordings trusts details that the next one changes. Copies that drift as recordings do prevent that.
"""

from typing import NamedTuple

import numpy as np

from ..common.arrays import Floats, Ints


class Drift(NamedTuple):
    steps: Floats
    """Differences between the mean features of two recordings of a class. All classes share them."""
    recordings: Ints
    """How many each class has."""

    @classmethod
    def of(cls, values: np.ndarray, files: Ints, file_labels: Ints) -> "Drift":
        """From the training windows, given the file of each and the class of each file."""
        seen, places, sizes = np.unique(files, return_inverse=True, return_counts=True)
        sums = np.zeros((len(seen), values.shape[1]))
        np.add.at(sums, places, values)
        order = np.argsort(file_labels[seen], kind="stable")
        labels, means = file_labels[seen][order], (sums / sizes[:, None])[order]
        steps = np.diff(means, axis=0)[np.diff(labels) == 0]
        return cls(steps, np.bincount(labels, minlength=file_labels.max() + 1))

    def draw(self, labels: Ints, rng: np.random.Generator) -> Floats:
        """A move for a window of each of these classes.

        A new recording strays further from the mean of n others than they do themselves, by 1/n of a step's
        variance. So the moves fade where recordings are many.
        """
        if not len(self.steps):
            return np.zeros((len(labels), self.steps.shape[1]))
        reach = rng.standard_normal(len(labels)) / np.sqrt(np.maximum(self.recordings[labels], 1))
        return reach[:, None] * self.steps[rng.integers(len(self.steps), size=len(labels))]
