"""Fits the Gaussian mixture behind the embedded sample to the real banknote table.

`python bench/fit_sample.py` scores the fit; with `--write` it also replaces the stored mixture, which changes
every result on the sample.
"""

import argparse
from pathlib import Path

import msgspec
import numpy as np
from gatemint.datasets.banknote import load_banknote
from gatemint.datasets.sample import RESOURCE, Component, Mixture, draw
from gatemint.datasets.table import Table
from gatemint.train.options import TrainOptions
from gatemint.train.trainer import train_model
from sklearn.mixture import GaussianMixture

COMPONENTS = 6  # for each class; the information criterion gains little beyond it
CREDIT = "Fitted to Lohweg, Banknote Authentication, UCI, DOI 10.24432/C55P57, CC BY 4.0"


def fit_mixture(table: Table) -> Mixture:
    components = []
    for label in range(len(table.classes)):
        rows = table.values[table.labels == label]
        fitted = GaussianMixture(COMPONENTS, n_init=10, random_state=0).fit(rows)
        counts = np.bincount(fitted.predict(rows), minlength=COMPONENTS)
        for count, mean, covariance in zip(counts, fitted.means_, fitted.covariances_, strict=True):
            factor = np.linalg.cholesky(covariance)
            components.append(Component(label, int(count), mean.round(4).tolist(), factor.round(4).tolist()))
    return Mixture(CREDIT, tuple(components))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="replace the stored mixture")
    arguments = parser.parse_args()
    real = load_banknote()
    mixture = fit_mixture(real)
    for seed in range(5):
        training = train_model(draw(mixture), TrainOptions(seed=seed))
        accuracy = (training.model.predict(real.values) == real.labels).mean()
        print(f"seed {seed}: an MLP trained on the sample scores {accuracy:.2%} on the real rows")
    if arguments.write:
        path = Path(__file__).parent.parent / "datasets" / "resources" / RESOURCE
        path.write_bytes(msgspec.json.format(msgspec.json.encode(mixture), indent=0) + b"\n")


if __name__ == "__main__":
    main()
